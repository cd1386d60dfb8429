package match

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

var sized = &Schema{Open: true, Fields: map[string]*Schema{
	"cpu":    {Quantity: true},
	"status": {Open: true, Fields: map[string]*Schema{"cpu": {Quantity: true}}},
	"spec":   {Type: "object", Fields: map[string]*Schema{"count": {Type: "integer"}, "fancy": {Refusal: "not modelled"}}},
}}

func TestDiff(t *testing.T) {
	for _, tc := range []struct{ name, pattern, object, want string }{
		{"only given fields", "a: 1", "{a: 1, b: 2}", "[]"},
		{"each wrong field", "{a: 1, b: {c: x}}", "{a: 2}", `[a: want 1, got 2 b.c: want "x", got nothing]`},
		{"a string does not match a number", "a: '1'", "a: 1", `[a: want "1", got 1]`},
		{"a quantity", "cpu: 0.5", "cpu: 500m", "[]"},
		{"text that looks like a quantity", "other: '0.5'", "other: 500m", `[other: want "0.5", got "500m"]`},
		{"zero under status", "status: {a: 0, b: false, c: '', cpu: '0', d: {e: 0}}", "{}", "[]"},
		{"zero elsewhere", "spec: {status: {a: 0}}", "{}", "[spec.status.a: want 0, got nothing]"},
		{"null is absent", "{a: null, b: null}", "a: 0", "[a: want nothing, got 0]"},
		{"an empty map matches an absent one", "{spec: {nodeSelector: {}}, status: {}}", "{}", "[]"},
		{"an empty map does not match a string", "a: {}", "a: x", `[a: want {}, got "x"]`},
		{"an empty container state must exist", "status: {state: {running: {}}}", "status: {state: {waiting: {}}}", "[status.state.running: want {}, got nothing]"},
		{"an emptyDir must exist", "v: {emptyDir: {}}", "v: {hostPath: {}}", "[v.emptyDir: want {}, got nothing]"},
		{"an empty label selector must exist", "spec: {podSelector: {}}", "spec: {}", "[spec.podSelector: want {}, got nothing]"},
		{"kubectl's null timestamp", "metadata: {creationTimestamp: null}", "metadata: {creationTimestamp: now}", "[]"},
		{"a volume that admission adds", "spec: {volumes: []}", "spec: {volumes: [{name: kube-api-access-x}]}", "[]"},
		{"any other volume", "spec: {volumes: []}", "spec: {volumes: [{name: v}]}", `[spec.volumes: want [], got [{"name":"v"}]]`},
		{"scalars in order", "a: [1, 2]", "a: [2, 1]", "[a: want [1,2], got [2,1]]"},
		{"an empty list", "{a: [], b: []}", "a: [1]", "[a: want [], got [1]]"},
		{"maps in any order", "a: [{k: 2}, {k: 1}]", "a: [{k: 1}, {k: 3}, {k: 2}]", "[]"},
		{"each entry needs its own match", "a: [{k: 1}, {k: 1}]", "a: [{k: 1}]", `[a: want an entry {"k":1}, got only {"k":1}]`},
		{"a greedy choice is undone", "a: [{k: 1}, {k: 1, l: 2}]", "a: [{k: 1, l: 2}, {k: 1}]", "[]"},
		{"the entry of the same name is reported", "a: [{name: b, k: 1}]", "a: [{name: a, k: 1}, {name: b, k: 2}]", "[a[name=b].k: want 1, got 2]"},
		{
			"a stale condition", "status: {conditions: [{type: Ready}]}", "{metadata: {generation: 2}, status: {conditions: [{type: Ready, observedGeneration: 1}]}}",
			"[status.conditions[type=Ready].observedGeneration: want 2, got 1 (stale)]",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, fmt.Sprint(Diff(testkit.Fields(t, tc.pattern), testkit.Fields(t, tc.object), sized)))
		})
	}
}

func TestCheck(t *testing.T) {
	for pattern, want := range map[string]string{
		"spec: {cuont: null}": `spec.cuont: no such field; did you mean "count"?`,
		"spec: {count: '1'}":  `spec.count: the field is of type integer, and "1" is not`,
		"spec: {fancy: null}": "spec.fancy: not modelled",
		"cpu: lots":           `cpu: "lots" is not a quantity`,
	} {
		assert.EqualError(t, sized.Check(testkit.Fields(t, pattern)), want)
	}
	assert.NoError(t, sized.Check(testkit.Fields(t, "{spec: {count: 1}, anything: {goes: 1}}")))
}

func documents(depth int) *rapid.Generator[map[string]any] {
	values := []*rapid.Generator[any]{rapid.Int64Range(1, 3).AsAny(), rapid.SampledFrom([]string{"a", "b"}).AsAny()}
	if depth > 0 {
		values = append(values, documents(depth-1).AsAny(), rapid.SliceOfN(documents(depth-1).AsAny(), 1, 4).AsAny())
	}
	return rapid.MapOfN(rapid.SampledFrom([]string{"k", "l", "name", "status"}), rapid.OneOf(values...), 1, 3)
}

// partOf returns a copy of value with random fields and entries dropped, and lists shuffled. It appends each map of the copy to made.
func partOf(t *rapid.T, value any, made *[]map[string]any) any {
	switch v := value.(type) {
	case map[string]any:
		part := map[string]any{}
		for _, key := range []string{"k", "l", "name", "status"} {
			if v[key] != nil && rapid.Bool().Draw(t, "keep") {
				part[key] = partOf(t, v[key], made)
			}
		}
		*made = append(*made, part)
		return part
	case []any:
		part := rapid.Permutation(v).Draw(t, "order")[:rapid.IntRange(1, len(v)).Draw(t, "length")]
		for i := range part {
			part[i] = partOf(t, part[i], made)
		}
		return part
	}
	return value
}

func TestAnyPartMatchesUntilOneValueIsWrong(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var made []map[string]any
		object := documents(3).Draw(t, "object")
		pattern := partOf(t, object, &made).(map[string]any)
		require.Empty(t, Diff(pattern, object, nil))
		rapid.SampledFrom(made).Draw(t, "where")["k"] = "wrong"
		require.NotEmpty(t, Diff(pattern, object, nil))
	})
}
