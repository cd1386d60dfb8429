package expr

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/match"
)

func TestFieldsAreFollowedThroughFunctions(t *testing.T) {
	for _, item := range []string{
		"self.l.sortBy(x, x.a)[0]", "self.l.first().value()", "self.l.last().orValue({})", "self.l.reverse().slice(0, 1).distinct()[0]",
		"(true ? self.l : [])[0]", "([] + self.l)[0]", "[self.l].flatten()[0]", "[[self.l]].flatten(2)[0]", "{'k': self.l}.k[0]", "{id: self.l}[id][0]",
		"cel.bind(l, self.l, l[0])", "dyn(self.l[0])", "self.?l.optMap(l, l[0]).value()", "optional.of(self.l[0]).value()",
		"self.l.transformList(i, x, x)[0]", "self.l.transformMap(i, x, x)[0]", "self.l.transformMapEntry(i, x, {'k': x}).k", "[?self.l[?0]][0]",
	} {
		e, err := Compile("has(" + item + ".b)")
		require.NoError(t, err)
		references, err := e.References()
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(references, func(r Reference) bool { return match.ShowPath(r.Path) == "l[].b" }), "%s: %v", item, references)
	}
}

func TestComparisons(t *testing.T) {
	for source, want := range map[string]string{
		"self.a == 'x' && true":                "a [x] negative=false",
		"id + '-a' != self.a":                  "a [r1-a] negative=true",
		"!(self.a in ['x', 'y'])":              "a [x y] negative=true",
		"self.l.exists(x, x.a == params.n)":    "l[].a [2] negative=false",
		"size(self.l.filter(x, x.a == 1)) < 2": "l[].a [1] negative=true",
		"self.l.all(i, x, x.a != 'x')":         "l[].a [x] negative=true",
		"cel.bind(v, 'x', self.a != v)":        "a [x] negative=true",
		"!condition(self, 'Ready')":            "status.conditions[].type [Ready] negative=true",
		"self.?a.orValue('none') != 'none'":    "a [] negative=true",
		"!has(self.labels.a)":                  "labels[] [a] negative=true",
	} {
		e, err := Compile(source)
		require.NoError(t, err)
		usage, err := e.Usage()
		require.NoError(t, err)
		last := usage.Comparisons[len(usage.Comparisons)-1]
		assert.Equal(t, want, fmt.Sprintf("%s %v negative=%t", match.ShowPath(last.Fields[0].Path), last.Values(vars), last.Negative), source)
	}
}

// grown returns a template that binds x to first, rebinds it to step the given number of times, and then evaluates use.
func grown(first, step string, times int, use string) string {
	return "${{ cel.bind(x, " + first + ", " + strings.Repeat("cel.bind(x, "+step+", ", times) + use + strings.Repeat(")", times+1) + " }}"
}

func TestExpansionIsRefused(t *testing.T) {
	const wide = "[x, x, x, x, x, x, x, x, x, x]"
	megabyte := func(use string) string { return grown("'0123456789abcdef'", "x + x", 16, use) }
	nested := func(use string) string { return grown("json(lists.range(999))", wide, 10, use) }
	for name, document := range map[string]any{
		"text that doubles":   grown("dyn('0123456789')", "dyn(x) + dyn(x)", 30, "x"),
		"a list that doubles": grown("[1]", "x + x", 35, "x.reverse()"),
		"shared lists":        nested("x"),
		"json":                nested("json(x)"),
		"format":              nested("'%s'.format([x])"),
		"flatten":             nested("x.flatten(10)"),
		"equality":            nested("x == x"),
		"replace":             megabyte("x.replace('', x)"),
		"join":                megabyte("lists.range(9999).map(i, '').join(x)"),
		"sum":                 megabyte("sum(lists.range(9999).map(i, x))"),
		"many copies":         megabyte("lists.range(9999).map(i, dyn(x).upperAscii()).size()"),
		"pairs":               "${{ lists.range(99999).distinct() }}",
		"one long text":       strings.Repeat(megabyte("x"), 99),
		"a long document":     slices.Repeat([]any{megabyte("x")}, 9999),
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Render(document, vars)
			runtime.ReadMemStats(&after)
			assert.ErrorContains(t, err, "more than the limit of")
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(400<<20))
		})
	}
}

func TestGuardedFunctionsStillWork(t *testing.T) {
	got, err := Render(`${{ ['a,b'.split(',').join('-').replace('-', '+'), '%d'.format([sum([[1], [2]].flatten().distinct())]), json.encode(1 in [1]),
		string(sets.contains([1, 2], [1]) && [1] != [2] && 1 == dyn(1.0))] }}`, vars)
	require.NoError(t, err)
	assert.Equal(t, []any{"a+b", "3", "true", "true"}, got)
}
