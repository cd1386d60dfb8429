package mcad

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// forest holds the quota trees by name. An AppWrapper's label of that name picks its leaf.
type forest map[string]*tree

func (f forest) names() []string { return slices.Sorted(maps.Keys(f)) }

// unlabelled returns the trees in which the labels pick nothing.
func (f forest) unlabelled(labels map[string]string) []string {
	return slices.DeleteFunc(f.names(), func(name string) bool { _, picks := labels[name]; return picks })
}

func leafIn(tree string, labels map[string]string) string {
	if leaf, picks := labels[tree]; picks {
		return leaf
	}
	return defaultLeaf
}

func (f forest) release(id types.UID) {
	for _, t := range f {
		if t.indexOf(id) >= 0 {
			t.remove(id)
			t.settle()
		}
	}
}

// add puts a subtree's nodes into the tree that it names. Nothing takes a node away again.
func (f forest) add(subtree *quotaSubtree) {
	name := subtree.Labels[treeLabel]
	if name == "" {
		return
	}
	if f[name] == nil {
		f[name] = &tree{nodes: map[string]node{}}
	}
	t := f[name]
	for _, c := range subtree.Spec.Children {
		t.nodes[c.Name] = node{subtree.Spec.Parent, amountsOf(capacity.Of(c.Quotas.Requests)), c.Quotas.HardLimit}
	}
	// A seat that the new shape does not allow is given up, to be charged afresh.
	t.seats = slices.DeleteFunc(t.seats, func(s seat) bool { return !slices.Contains(t.reach(s.leaf), s.node) })
}
