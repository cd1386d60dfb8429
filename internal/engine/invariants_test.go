package engine

import (
	"testing"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestInvariants(t *testing.T) {
	const (
		onePod    = `invariants: [{name: one pod, check: "size(objects('v1', 'Pod')) <= 1"}]`
		podPerJob = `invariants: ["size(objects('v1', 'Pod')) <= size(objects('batch/v1', 'Job'))"]`
	)
	// The pod is seen first. Its Job, if it has one, is seen only after a fresh read.
	podBeforeJob := func(jobExists bool) func(*fakeSandbox) {
		return func(f *fakeSandbox) {
			f.unordered = true
			f.later = []func(){func() {
				f.add(kube.Pod, testNamespace, "p")
				f.beforeSync = func(kube.Scope) {
					f.beforeSync = nil
					if jobExists {
						f.add(kube.Job, testNamespace, "j")
					}
				}
			}}
		}
	}
	runRows(t, map[string]row{
		"holds": {header: onePod, steps: "apply: {POD, metadata: {name: a}}"},
		"breaks": {
			header: onePod, prepare: addPods("a"), steps: "apply: {POD, metadata: {name: b}}",
			failure: "the invariant at s/scenario.yaml:3 is broken: one pod\n  over Pod a, Pod b",
		},
		"sees nothing":                 {header: onePod, steps: "CHECK", mistake: "the invariant proved nothing, because it never saw a Pod"},
		"fresh reads refute a breach":  {header: podPerJob, prepare: podBeforeJob(true), steps: "expect: {POD}"},
		"fresh reads confirm a breach": {header: podPerJob, prepare: podBeforeJob(false), steps: "expect: {POD}", failure: "is broken"},
	})
}
