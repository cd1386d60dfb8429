package expr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

var vars = Vars{"id": "r1", "params": map[string]any{"n": int64(2), "namespace": "p"}}.WithNamespace("ns")

func TestRender(t *testing.T) {
	for template, want := range map[string]any{
		"plain":                       "plain",
		"${{ params.n * 2 }}":         int64(4),
		"${{ id }}-${{ params.n }}":   "r1-2",
		"x${{ 0.85 }}":                "x0.85",
		"${{ {'a': {'b': [true]}} }}": map[string]any{"a": map[string]any{"b": []any{true}}},
		"${{ '}}' }}":                 "}}",
		"${{ '${{' }} id }}":          "${{ id }}",
		"${{ null }}":                 nil,
		"${{ json([1]) }}":            "[1]",
		"${{ sum([milli('1'), milli('500m'), milli(2)]) + sum([]) }}": int64(3500),
		"${{ namespace + ' namespace ' + params.namespace }}":         "ns namespace p",
	} {
		got, err := Render(template, vars)
		require.NoError(t, err, template)
		assert.Equal(t, want, got, template)
	}
}

func TestFits(t *testing.T) {
	const rooms = "[{'cpu': 1000, 'memory': 3000}, {'cpu': 500, 'memory': 1000}]"
	for requests, want := range map[string]bool{
		"[{'cpu': 1}, {'cpu': '500m'}]":        true,
		"[{'cpu': '600m'}, {'cpu': '600m'}]":   false,
		"[{'memory': '1k'}, {'memory': '3k'}]": true,
		"[{'memory': '2k'}, {'memory': '2k'}]": false,
		"[{'example.com/gpu': 1}]":             false,
	} {
		got, err := Render("${{ fits("+rooms+", "+requests+") }}", vars)
		require.NoError(t, err)
		assert.Equal(t, want, got, requests)
	}
}

func TestRenderRefuses(t *testing.T) {
	for want, document := range map[string]any{
		"in the middle of a text":  "x${{ [1] }}",
		"no such key":              "${{ params.missing }}",
		`both become "r1"`:         map[string]any{"${{ id }}": 1, "r1": 2},
		"where text belongs":       map[string]any{"${{ 1 }}": 1},
		"is not a quantity":        "${{ milli('lots') }}",
		"more than the limit of 5": "${{ lists.range(3000).map(a, lists.range(3000)).size() }}",
	} {
		_, err := Render(document, vars)
		assert.ErrorContains(t, err, want)
	}
}

func TestAValueNeverChangesTheDocument(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"${{ id }}", "}}", "\n", ": ", "'", "é", "1"})).Draw(t, "text"), "")
		got, err := Render(map[string]any{"whole": "${{ id }}", "part": []any{"<${{ id }}>"}}, Vars{"id": text})
		require.NoError(t, err)
		require.Equal(t, map[string]any{"whole": text, "part": []any{"<" + text + ">"}}, got)
	})
}

func TestReferences(t *testing.T) {
	for source, want := range map[string]string{
		"has(self.a.b)":                          "self.a.b",
		"self.?a['b'].orValue(1) == 1":           "self.a.b",
		"self.l.exists(x, x.b == 1)":             "self.l.[].b",
		"self.l.filter(x, true)[0].b":            "self.l.[].b",
		"cel.bind(s, self.a, s.b)":               "self.a.b",
		"objects('v1', id).all(o, o.b)":          "@objects.[].b",
		"!('b' in self.a)":                       "self.a.b",
		"self.?a.orValue({}).?b.hasValue()":      "self.a.b",
		"self.?l.orValue([]).all(x, x.b)":        "self.l.[].b",
		"self.l.map(x, x.a).all(y, y.b)":         "self.l.[].a.b",
		"self.l.map(x, x.m.map(y, y.a))[0][0].b": "self.l.[].m.[].a.b",
		"self.l.map(x, 1).all(y, y > 0)":         "self.l.[]",
	} {
		e, err := Compile(source)
		require.NoError(t, err)
		references, err := e.References()
		require.NoError(t, err)
		last := references[len(references)-1]
		assert.Equal(t, want, last.Root+"."+strings.Join(last.Path, "."), source)
	}
}

func TestAFailingValueIsNotAnAbsentOne(t *testing.T) {
	vars := Vars{"with": map[string]any{"late": Failing(assert.AnError), "early": "a"}}
	for _, template := range []string{"${{ with.late }}", "${{ with.?late.orValue('default') }}"} {
		_, err := Render(template, vars)
		assert.ErrorContains(t, err, assert.AnError.Error(), template)
	}
	got, err := Render("${{ with.early }}", vars)
	require.NoError(t, err)
	assert.Equal(t, "a", got)
}
