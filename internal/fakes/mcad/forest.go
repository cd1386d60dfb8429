package mcad

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// forest holds the quota trees by name. An AppWrapper picks its leaf in a tree with a label whose key is the tree's name.
type forest map[string]*tree

func (f forest) names() []string { return slices.Sorted(maps.Keys(f)) }

// unlabelled returns the names of the trees for which there is no label.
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
			t.moveBorrowersDown()
		}
	}
}

// add puts a subtree's nodes into the tree that it names. Nodes are never removed.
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
	// Drop the allocations that the changed tree does not allow. syncUsage charges their AppWrappers again.
	t.allocations = slices.DeleteFunc(t.allocations, func(a allocation) bool { return !slices.Contains(t.eligibleNodes(a.leaf), a.node) })
}
