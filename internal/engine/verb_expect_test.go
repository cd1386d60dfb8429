package engine

import (
	"testing"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestExpect(t *testing.T) {
	const running = "{expect: {POD, status: {phase: Running}}, timeout: 9s}"
	runRows(t, map[string]row{
		"waits for a change": {prepare: withPhases("Pending", "Running"), steps: running},
		"sees a state that does not last": {
			prepare: func(f *fakeSandbox) {
				withPhases("Pending")(f)
				f.later = []func(){func() {
					f.setPhase("Running")()
					f.setPhase("Succeeded")()
				}}
			},
			steps: running,
		},
		"a wrong field": {prepare: withPhases("Pending"), steps: running, failure: "not true within 9s\n  Pod seatrial-run-1/p\n    status.phase"},
		"no object":     {steps: running, failure: "there is no Pod of this scenario"},
		"too many": {
			prepare: addPods("a", "b", "c", "d", "e", "f"), steps: "{expect: {POD}, count: 1}",
			failure: "Pod seatrial-run-1/e matches\n  and 1 more",
		},
		"at least":            {prepare: addPods("a", "b"), steps: "{expect: {POD}, count: {min: 1}}"},
		"not at least":        {prepare: addPods("a"), steps: "{expect: {POD}, count: {min: 2}}", failure: "want at least 2 to match, got 1 of 1"},
		"at most":             {prepare: addPods("a", "b"), steps: "{hold: {POD}, count: {max: 2}}"},
		"not at most":         {prepare: addPods("a", "b"), steps: "{hold: {POD}, count: {max: 1}}", failure: "want at most 1 to match, got 2 of 2"},
		"at most, of nothing": {steps: "{hold: {POD}, count: {max: 1}}", mistake: "a count of at most 1 proved nothing"},
		"at most, of unknown ones": {
			prepare: addPods("a", "b"), steps: "{hold: {POD}, check: self.spec.a == 1, count: {max: 1}}", failure: "the check cannot be worked out",
		},
		"too few":       {prepare: addPods("a"), steps: "{expect: {POD}, count: 2}", failure: "want 2 to match, got 1 of 1"},
		"a false check": {prepare: addPods("a"), steps: "{expect: {POD}, check: has(self.spec)}", failure: "the check is false: has(self.spec)"},
		"a broken check is not a count of 0": {
			prepare: addPods("a"), steps: "{expect: {POD}, count: 0, check: self.spec.hostPID}", failure: "the check cannot be worked out",
		},
		"an abort": {
			prepare: withPhases("Pending", "Failed", "Running"), steps: "{expect: {POD, status: {phase: Running}}, abort: {POD, status: {phase: Failed}}}",
			failure: "aborted: Pod p matches the pattern at s/scenario.yaml:2",
		},
		"none of what never was":      {steps: "{expect: {POD}, count: 0}", mistake: "count: 0 proved nothing, because there never was a Pod"},
		"none of what must never be":  {steps: "{expect: {POD}, count: 0, neverExists: true}"},
		"the objects that were saved": {prepare: addPods("a"), steps: "{expect: {POD}, save: pods}\n{expect: {POD}, same: pods}"},
		"others than those that were saved": {
			prepare: addPods("a"), failure: "not the objects saved as pods: gone: Pod a; new: Pod b",
			steps: "{expect: {POD}, save: pods}\ndelete: {POD}\napply: {POD, metadata: {name: b}}\n{expect: {POD}, same: pods}",
		},
		"a moment that unordered watches made up": {
			prepare: func(f *fakeSandbox) {
				withPhases("Pending")(f)
				f.add(kube.Job, testNamespace, "j")
				f.unordered = true
				f.later = []func(){func() {
					f.setPhase("Running")()
					f.beforeSync = func(kube.Scope) { f.setPhase("Failed")() }
				}}
			},
			steps: "expect: [{POD, status: {phase: Running}}, {JOB}]", failure: "not true within 2m0s",
		},
	})
}
