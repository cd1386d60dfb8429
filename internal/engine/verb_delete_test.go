package engine

import (
	"testing"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestDelete(t *testing.T) {
	const held = "apply: {POD, metadata: {name: a, finalizers: [example.com/hold]}}\n"
	const teardown = "delete Namespace seatrial-run-1"
	pods := []string{"delete Pod", teardown}
	runRows(t, map[string]row{
		"takes the oldest up to the limit": {
			prepare: addPods("c", "b", "a"), steps: "{delete: {POD}, limit: 2}\nCHECK",
			verify: wantCalls(pods, "delete Pod seatrial-run-1/c", "delete Pod seatrial-run-1/b", teardown, "delete Pod seatrial-run-1/a"),
		},
		"takes only what matches": {
			prepare: addPods("a"),
			steps:   "apply: {POD, metadata: {name: b}, spec: {nodeName: node}}\ndelete: {POD, spec: {nodeName: node}}\nCHECK",
			verify:  wantCalls(pods, "delete Pod seatrial-run-1/b", teardown, "delete Pod seatrial-run-1/a"),
		},
		"need not wait": {steps: held + "{delete: {POD}, wait: false}\nexpect: {POD}"},
		"a finalizer": {
			steps: held + "{delete: {POD}, timeout: 5s}\nCHECK", failure: "not gone within 5s:\n  Pod seatrial-run-1/a, with the finalizers [example.com/hold]",
		},
		"no object":    {steps: "delete: {POD, metadata: {name: a}}\nCHECK", failure: "there is no Pod named a that matches"},
		"a limit of 0": {prepare: addPods("a"), steps: "{delete: {POD}, limit: '${{ 0 }}'}\nCHECK", mistake: "a limit of 0 deletes nothing"},
		"someone else's object": {
			prepare: func(f *fakeSandbox) { f.add(kube.Pod, "team", "a") }, verify: wantCalls(pods, teardown),
			steps: "delete: {POD, metadata: {name: a, namespace: team}}\nCHECK", mistake: "Pod team/a is not this scenario's",
		},
	})
}
