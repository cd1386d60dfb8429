package engine

import "testing"

func TestPatch(t *testing.T) {
	runRows(t, map[string]row{
		"changes the spec and the status of all that it selects": {
			prepare: addPods("a", "b"),
			steps: `patch: {POD, spec: {nodeName: node}, status: {phase: Failed}}
				{expect: {POD, spec: {nodeName: node}, status: {phase: Failed}}, count: 2}`,
		},
		"sets labels on a named object": {
			prepare: addPods("a", "b"),
			steps: `patch: {POD, metadata: {name: a, labels: {role: head}}}
				{expect: {POD, metadata: {labels: {role: head}}}, count: 1}`,
		},
		"no object": {steps: "patch: {POD, spec: {nodeName: node}}\nCHECK", failure: "there is no Pod of this scenario that matches"},
		"no change": {steps: "patch: {POD, metadata: {labels: {a: b}}}\nCHECK", mistake: "this patch changes nothing"},
		"someone else's object": {
			prepare: func(f *fakeSandbox) { f.add(queueKind, "", "q") },
			steps:   "patch: {QUEUE, metadata: {name: q}, spec: {a: b}}\nCHECK", mistake: "Queue q is not this scenario's, so it stays as it is",
		},
		"a denial by admission": {
			prepare: failCall("patch a", errDenied), failure: "denied the request: too big",
			steps: "apply: {MAP, metadata: {name: a}}\npatch: {MAP, data: {a: b}}\nCHECK",
		},
	})
}
