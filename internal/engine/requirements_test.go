package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

func requirementsFor(t *testing.T, r row, files ...string) Requirements {
	t.Helper()
	f := newFakeSandbox(t)
	f.errors["enter"] = hook.Skip("not here")
	r.steps += "\nCHECK"
	result := f.play(r.text(), files...)
	require.Equal(t, report.Skipped, result.Status, result.Reason)
	return f.requirements
}

func TestClaims(t *testing.T) {
	queue := func(name string) kube.Claim { return kube.Claim{Group: "example.com", Kind: "Queue", Name: name} }
	usesTeam := kube.Claim{Kind: "Namespace", Name: "team", Shared: true}
	const free = "values: {known: q, free: '${{ string(cluster.free.cpu) }}'}"
	for name, tc := range map[string]struct {
		header, steps string
		want          []kube.Claim
	}{
		"the scenario's namespace": {steps: `apply: [{POD, metadata: {name: a}}, {POD, metadata: {name: b, namespace: "${{ namespace }}-2"}}]`},
		"a name with the id":       {steps: `{apply: {QUEUE, metadata: {name: "${{ id }}-${{ index }}"}}, repeat: 200}`},
		"a generated name":         {steps: "apply: {QUEUE, metadata: {generateName: q-}}"},
		"a step that is left out":  {steps: "{apply: {QUEUE, metadata: {name: q}}, when: has(params.never)}"},
		"a step that only reads":   {steps: "expect: {QUEUE, metadata: {name: q}}"},
		"an unknown name with the id": {
			header: free, steps: `apply: [{QUEUE, metadata: {name: "${{ id }}${{ values.free }}"}}, {QUEUE, metadata: {name: "${{ namespace }}${{ values.free }}"}}]`,
		},
		"an unknown name that may lack the id": {
			steps: `apply: {QUEUE, metadata: {name: "${{ size(nodes) > 1 ? 'q' : id }}"}}`, want: []kube.Claim{queue("")},
		},
		"a kind that acts on its neighbours": {
			steps: `apply: {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: "${{ id }}", namespace: team}}`,
			want:  []kube.Claim{{Kind: "Namespace", Name: "team"}},
		},
		"a cluster-wide name": {steps: "apply: {QUEUE, metadata: {name: q, namespace: ignored}}", want: []kube.Claim{queue("q")}},
		"a rejected name":     {steps: "{reject: {QUEUE, metadata: {name: q}}, message: bad}", want: []kube.Claim{queue("q")}},
		"another namespace": {
			steps: "apply: {POD, metadata: {name: p, namespace: team}}", want: []kube.Claim{usesTeam, {Kind: "Pod", Namespace: "team", Name: "p"}},
		},
		"a unique name in another namespace": {steps: `apply: {POD, metadata: {name: "${{ id }}", namespace: team}}`, want: []kube.Claim{usesTeam}},
		"a kind that is not served yet": {
			steps: "apply: {apiVersion: example.com/v1, kind: New, metadata: {name: a}}", want: []kube.Claim{{Group: "example.com", Kind: "New", Name: "a"}},
		},
		"a repeat":       {steps: `{apply: {QUEUE, metadata: {name: "q${{ index }}"}}, repeat: 2}`, want: []kube.Claim{queue("q0"), queue("q1")}},
		"too many names": {steps: `{apply: {QUEUE, metadata: {name: "q${{ index }}"}}, repeat: 101}`, want: []kube.Claim{queue("")}},
		"an unknown repeat": {
			steps: `{apply: {QUEUE, metadata: {name: "q${{ index }}"}}, repeat: "${{ size(nodes) }}"}`, want: []kube.Claim{queue("")},
		},
		"a known value beside an unknown one": {
			header: free, want: []kube.Claim{queue("q")},
			steps: `{apply: {QUEUE, metadata: {name: "${{ with.name }}"}, spec: "${{ with.spec }}"}, with: {name: "${{ values.known }}", spec: "${{ values.free }}"}}`,
		},
		"an unknown value has no default": {
			header: free, steps: `apply: {QUEUE, metadata: {name: "${{ values.?free.orValue('q') }}"}}`, want: []kube.Claim{queue("")},
		},
		"a case with an expression": {
			header: `cases: [{name: a, queue: "${{ 'q' + '1' }}"}]`, steps: `apply: {QUEUE, metadata: "${{ {'name': case.queue} }}"}`, want: []kube.Claim{queue("q1")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			requirements := requirementsFor(t, row{header: tc.header, steps: tc.steps})
			assert.Equal(t, tc.want, requirements.Claims)
			assert.False(t, requirements.Exclusive)
		})
	}
}

func TestRequirements(t *testing.T) {
	const stop = "[{stop: queue, when: with.stops}]"
	for name, tc := range map[string]struct {
		header, steps string
		want          Requirements
	}{
		"real controllers": {header: "real: true", steps: "CHECK", want: Requirements{Real: true}},
		"exclusive":        {header: "exclusive: true", steps: "CHECK", want: Requirements{Exclusive: true}},
		"a cordon":         {steps: "node: {name: a, cordon: true}", want: Requirements{Disruption: "changes a node"}},
		"a failed node":    {steps: "node: {name: a, failed: true}", want: Requirements{Disruption: "changes a node", FailsNode: true}},
		"a restart after use": {
			header: "needs: [ledger]", steps: "CHECK", want: Requirements{Disruption: "ends with a restart of ledger"},
		},
		"another release": {
			header: needsQueue, steps: "{restart: queue, with: {release: old}}\nstop: queue",
			want: Requirements{Disruption: "restarts queue", Releases: map[string][]string{"queue": {"old"}}},
		},
		"an included step that is left out": {header: needsQueue, steps: "{include: stop.yaml, with: {stops: '${{ has(params.never) }}'}}"},
		"an included step that may run": {
			header: needsQueue, steps: `{include: stop.yaml, with: {stops: "${{ has(cluster.free.cpu) }}"}}`,
			want: Requirements{Disruption: "stops queue"},
		},
		"a case that depends on the nodes": {
			header: `cases: [{name: a, mode: "${{ size(nodes) > 1 ? 'drain' : 'gentle' }}"}]`,
			steps:  "{node: {name: a, cordon: true}, when: case.mode == 'drain'}", want: Requirements{Disruption: "changes a node"},
		},
		"a value that depends on the nodes": {
			header: `values: {many: "${{ size(nodes) > 1 }}"}`,
			steps:  `{node: {name: a, cordon: true}, when: "values.?many.orValue(false)"}`, want: Requirements{Disruption: "changes a node"},
		},
		"a key that is an expression": {
			header: `cases: [{name: a, "${{ size(nodes) > 1 ? 'drain' : 'gentle' }}": true}, {name: b, drain: true}]`,
			steps:  "{node: {name: a, cordon: true}, when: has(case.drain)}", want: Requirements{Disruption: "changes a node"},
		},
		"a saved object": {
			steps: "{expect: {POD}, save: pods}\n{node: {name: a, cordon: true}, when: has(saved.pods)}", want: Requirements{Disruption: "changes a node"},
		},
		"a new node": {steps: "apply: {apiVersion: v1, kind: Node, metadata: {name: a}}", want: Requirements{Disruption: "adds a node"}},
		"a kind that is not known": {
			steps: `apply: {apiVersion: v1, kind: "${{ nodes[0].name }}", metadata: {name: a}}`, want: Requirements{Exclusive: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := requirementsFor(t, row{header: tc.header, steps: tc.steps}, "stop.yaml", stop)
			assert.Equal(t, tc.want.Real, got.Real)
			assert.Equal(t, tc.want.Exclusive, got.Exclusive)
			assert.Equal(t, tc.want.Disruption, got.Disruption)
			assert.Equal(t, tc.want.FailsNode, got.FailsNode)
			assert.Equal(t, tc.want.Releases["queue"], got.Releases["queue"])
		})
	}
}
