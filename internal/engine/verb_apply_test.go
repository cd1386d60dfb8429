package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

func TestApply(t *testing.T) {
	runRows(t, map[string]row{
		"labels what it creates in the scenario's namespace": {
			steps: `apply: {MAP, metadata: {name: a}}
				expect: {MAP, metadata: {name: a, namespace: seatrial-run-1, labels: {seatrial.test/run: run, seatrial.test/scenario: run-1}}}`,
		},
		"removes what a second manifest lacks": {
			steps: `apply: {MAP, metadata: {name: a}, data: {old: "1"}}
				apply: {MAP, metadata: {name: a}, data: {new: "2"}}
				{expect: {MAP}, check: "self.data == {'new': '2'}"}`,
		},
		"creates again what was deleted": {
			steps: `apply: {MAP, metadata: {name: a}}
				delete: {MAP}
				apply: {MAP, metadata: {name: a}}
				expect: {MAP}`,
		},
		"repeats with generated names": {
			steps: `{apply: {MAP, metadata: {generateName: a-}}, repeat: 3}
				{expect: {MAP}, count: 3}`,
		},
		"places pods as the profile says": {
			prepare: func(f *fakeSandbox) { f.options.Profile.NodeSelector = map[string]string{"pool": "test"} },
			steps: `apply: {JOB, metadata: {name: j}, spec: {template: {spec: {containers: []}}}}
				expect: {JOB, spec: {template: {spec: {nodeSelector: {pool: test}}}}}`,
		},
		"waits for a new namespace": {
			steps:  "apply: {NAMESPACE, metadata: {name: team}}\nCHECK",
			verify: wantCalls([]string{"await namespace"}, "await namespace "+testNamespace, "await namespace team"),
		},
		"a repeat of one name": {
			steps: "{apply: {MAP, metadata: {name: a}}, repeat: 2}\nCHECK", mistake: "repeat writes ConfigMap seatrial-run-1/a again",
		},
		"someone else's object": {
			prepare: func(f *fakeSandbox) { f.add(queueKind, "", "q") },
			steps:   "apply: {QUEUE, metadata: {name: q}}\nCHECK", mistake: "Queue q: it exists already, and this scenario did not create it",
			verify: func(t *testing.T, f *fakeSandbox, _ report.Scenario) { assert.NotNil(t, f.get(queueKind, "", "q")) },
		},
		"a denial by admission": {
			prepare: failCall("create a", errDenied), steps: "apply: {MAP, metadata: {name: a}}\nCHECK", failure: "denied the request: too big",
		},
		"an unknown kind": {
			steps: "apply: {apiVersion: v1, kind: Pot, metadata: {name: a}}\nCHECK", mistake: "the cluster has no kind Pot in v1",
		},
		"a kind of a component that is not needed": {
			prepare: func(f *fakeSandbox) { f.options.Components.Components[0].FakeKinds = []kube.Kind{queueKind} },
			steps:   "apply: {QUEUE, metadata: {name: q}}\nCHECK", mistake: "Queue belongs to queue, which is not in the scenario's needs",
		},
		"an account that does not exist": {
			steps: "{apply: {MAP, metadata: {name: a}}, as: nobody}\nCHECK", mistake: `as: serviceaccounts "nobody" not found`,
		},
	})
}
