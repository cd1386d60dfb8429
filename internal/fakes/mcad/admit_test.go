package mcad

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func cpus(n int64) amounts { return amounts{n} }

func soft(parent string, cpu int64) node { return node{parent, cpus(cpu), false} }

func hard(parent string, cpu int64) node { return node{parent, cpus(cpu), true} }

// work is a request on a leaf.
type work struct {
	id       types.UID
	leaf     string
	cpu      int64
	priority int32
}

func (w work) request() request { return request{w.id, cpus(w.cpu), w.priority} }

type nodeByID = map[types.UID]string

func allocationsOf(t *tree) nodeByID {
	if t == nil {
		return nil
	}
	allocations := nodeByID{}
	for _, a := range t.allocations {
		allocations[a.id] = a.node
	}
	return allocations
}

func TestAdmit(t *testing.T) {
	flat := map[string]node{"root": soft("", 10), "small": soft("root", 2), "large": soft("root", 8)}
	hardLeaf := map[string]node{"root": soft("", 10), "gold": hard("root", 6)}
	grouped := map[string]node{"root": hard("", 20), "group": hard("root", 10), "small": soft("group", 2), "large": soft("group", 8)}
	broken := map[string]node{"root": soft("", 10), "orphan": soft("gone", 5), "a": soft("b", 5), "b": soft("a", 5), "looped": soft("a", 5)}
	preempt := policy{preemption: true}
	for name, tc := range map[string]struct {
		nodes  map[string]node
		policy policy
		// The last entry is the one under test.
		works []work
		want  nodeByID
	}{
		"uses its leaf's whole quota": {flat, policy{}, []work{{"a", "large", 8, 0}}, nodeByID{"a": "large"}},
		"borrows as a whole":          {flat, policy{}, []work{{"a", "small", 3, 0}}, nodeByID{"a": "root"}},
		"the root is a limit":         {flat, preempt, []work{{"a", "small", 11, 0}}, nil},
		"a hard leaf is a limit":      {hardLeaf, preempt, []work{{"a", "gold", 7, 0}}, nil},
		"a hard parent is a limit":    {grouped, preempt, []work{{"a", "small", 11, 0}}, nil},
		"an unknown node":             {flat, preempt, []work{{"a", "silver", 1, 0}}, nil},
		"an inner node":               {flat, preempt, []work{{"a", "root", 1, 0}}, nil},
		"no label":                    {flat, preempt, []work{{"a", "", 1, 0}}, nil},
		"a leaf without its parent":   {broken, preempt, []work{{"a", "orphan", 1, 0}}, nil},
		"a leaf under a cycle":        {broken, preempt, []work{{"a", "looped", 1, 0}}, nil},

		"reclaim ignores priority":    {flat, preempt, []work{{"b", "small", 6, 5}, {"o", "large", 6, 0}}, nodeByID{"o": "large"}},
		"reclaim needs preemption":    {flat, policy{}, []work{{"b", "small", 6, 0}, {"o", "large", 6, 0}}, nil},
		"a borrower does not reclaim": {flat, preempt, []work{{"b", "small", 6, 0}, {"r", "small", 6, 0}}, nil},
		"reclaim takes the oldest, and no more than it needs": {
			flat, preempt, []work{{"old", "small", 4, 9}, {"new", "small", 4, 0}, {"o", "large", 6, 0}}, nodeByID{"new": "root", "o": "large"},
		},
		"reclaim under a hard parent":                  {grouped, preempt, []work{{"b", "small", 6, 0}, {"o", "large", 6, 0}}, nodeByID{"o": "large"}},
		"the fault blocks reclaim under a hard parent": {grouped, policy{true, true}, []work{{"b", "small", 6, 0}, {"o", "large", 6, 0}}, nil},

		"higher priority evicts":    {hardLeaf, preempt, []work{{"low", "gold", 4, 1}, {"high", "gold", 4, 2}}, nodeByID{"high": "gold"}},
		"equal priority waits":      {hardLeaf, preempt, []work{{"a", "gold", 4, 1}, {"b", "gold", 4, 1}}, nil},
		"priority needs preemption": {hardLeaf, policy{}, []work{{"low", "gold", 4, 1}, {"high", "gold", 4, 2}}, nil},
		"the oldest goes, not the lowest": {
			hardLeaf, preempt, []work{{"old", "gold", 3, 2}, {"lowest", "gold", 3, 1}, {"high", "gold", 3, 5}}, nodeByID{"lowest": "gold", "high": "gold"},
		},
		"lower priority is made a borrower where quota is free": {
			flat, preempt, []work{{"low", "small", 2, 0}, {"high", "small", 2, 1}}, nodeByID{"low": "root", "high": "small"},
		},
		"a borrower evicts lower priority on its own leaf": {
			flat, preempt, []work{{"low", "small", 2, 0}, {"high", "small", 9, 1}}, nodeByID{"high": "root"},
		},
		"priority does not reach another leaf": {flat, preempt, []work{{"low", "large", 8, 0}, {"high", "small", 3, 9}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			quotaTree := &tree{nodes: tc.nodes}
			for _, w := range tc.works {
				require.NotNil(t, quotaTree, "work before %s was refused", w.id)
				quotaTree = quotaTree.admit(w.request(), w.leaf, tc.policy)
			}
			assert.Equal(t, tc.want, allocationsOf(quotaTree))
		})
	}
}

func TestAnOmittedResourceIsZero(t *testing.T) {
	quotaTree := &tree{nodes: map[string]node{"root": soft("", 10), "gold": soft("root", 10)}}
	assert.Nil(t, quotaTree.admit(request{id: "a", demand: amounts{1, 1}}, "gold", policy{}))
}

func TestAForestAdmitsInAllTreesOrNone(t *testing.T) {
	nodes := map[string]node{"root": soft("", 10), "a": hard("root", 4), "b": hard("root", 4)}
	p := policy{preemption: true}
	f, _ := forest{"x": {nodes: nodes}, "y": {nodes: nodes}}.admit(request{"low", cpus(4), 0}, map[string]string{"x": "a", "y": "a"}, p)
	require.NotNil(t, f)

	refused, _ := f.admit(request{"equal", cpus(4), 0}, map[string]string{"x": "b", "y": "a"}, p)
	assert.Nil(t, refused)

	after, victims := f.admit(request{"high", cpus(4), 1}, map[string]string{"x": "b", "y": "a"}, p)
	assert.Equal(t, []types.UID{"low"}, victims)
	assert.Equal(t, nodeByID{"high": "b"}, allocationsOf(after["x"]), "a victim of one tree leaves all")

	none, _ := forest{}.admit(request{id: "a"}, nil, p)
	assert.Nil(t, none, "without a tree nothing is admitted")
}

func drawTree(t *rapid.T) *tree {
	nodes, names := map[string]node{}, []string{""}
	for i := range rapid.IntRange(1, 6).Draw(t, "nodes") {
		parent := rapid.SampledFrom(names[min(i, 1):]).Draw(t, "parent")
		names = append(names, fmt.Sprint("n", i))
		nodes[names[i+1]] = node{parent, amounts{rapid.Int64Range(0, 12).Draw(t, "cpu"), rapid.Int64Range(2, 6).Draw(t, "memory")}, rapid.Bool().Draw(t, "hard")}
	}
	return &tree{nodes: nodes}
}

func drawLeaf(t *rapid.T, from *tree) string {
	leaves := slices.DeleteFunc(slices.Sorted(maps.Keys(from.nodes)), func(name string) bool { return from.pathOf(name) == nil })
	return rapid.SampledFrom(leaves).Draw(t, "leaf")
}

func drawRequest(t *rapid.T, number int) request {
	demand := amounts{rapid.Int64Range(1, 5).Draw(t, "cpu"), rapid.Int64Range(0, 2).Draw(t, "memory")}
	return request{types.UID(fmt.Sprint(number)), demand, rapid.Int32Range(0, 2).Draw(t, "priority")}
}

// requireWithinLimits sums the usage by leaf, so that it does not depend on the node that each allocation is on.
func requireWithinLimits(t *rapid.T, quotaTree *tree) {
	for name, n := range quotaTree.nodes {
		var below amounts
		for _, a := range quotaTree.allocations {
			if slices.Contains(quotaTree.upFrom(a.leaf), name) {
				below = below.plus(a.demand, 1)
			}
		}
		require.True(t, !n.hard && n.parent != "" || below.within(n.quota), "the work under %s exceeds its limit", name)
		require.True(t, quotaTree.usage(name).within(n.quota), "%s is overdrawn", name)
	}
}

func TestAdmissionInvariants(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		f, p := forest{"x": drawTree(t)}, policy{preemption: rapid.Bool().Draw(t, "preemption")}
		if rapid.Bool().Draw(t, "two trees") {
			f["y"] = drawTree(t)
		}
		for number := range 20 {
			if allocations := f["x"].allocations; len(allocations) > 0 && rapid.IntRange(0, 3).Draw(t, "action") == 0 {
				f.release(rapid.SampledFrom(allocations).Draw(t, "released").id)
			}
			r, labels, before := drawRequest(t, number), map[string]string{}, map[string]nodeByID{}
			for _, name := range f.names() {
				labels[name], before[name] = drawLeaf(t, f[name]), allocationsOf(f[name])
			}
			after, victims := f.admit(r, labels, p)
			for name, quotaTree := range f {
				require.Equal(t, before[name], allocationsOf(quotaTree), "admit changed its receiver")
			}
			require.True(t, p.preemption || len(victims) == 0, "an eviction without preemption")
			for _, victim := range victims {
				require.True(t, slices.ContainsFunc(f.names(), func(name string) bool {
					a := f[name].allocations[f[name].indexOf(victim)]
					return a.node != a.leaf || a.priority < r.priority
				}), "%s neither borrowed nor had a lower priority", victim)
			}
			if after == nil {
				continue
			}
			for name, quotaTree := range after {
				requireWithinLimits(t, quotaTree)
				require.ElementsMatch(t, append(slices.Collect(maps.Keys(before[name])), r.id), slices.Concat(slices.Collect(maps.Keys(allocationsOf(quotaTree))), victims))
			}
			f = after
		}
	})
}

func TestWorkThatFitsOnEveryNodeMovesNoOtherWork(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		quotaTree := drawTree(t)
		for number := range 10 {
			r, leaf := drawRequest(t, number), drawLeaf(t, quotaTree)
			after := quotaTree.admit(r, leaf, policy{preemption: true})
			if !slices.ContainsFunc(quotaTree.pathOf(leaf), func(name string) bool { return !quotaTree.hasQuota(name, r.demand) }) {
				want := allocationsOf(quotaTree)
				want[r.id] = leaf
				require.Equal(t, want, allocationsOf(after))
			}
			if after != nil {
				quotaTree = after
			}
		}
	})
}
