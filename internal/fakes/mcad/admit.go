package mcad

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// policy says which AppWrappers a new one may evict.
type policy struct {
	preemption bool
	// hardParentBlocks is set by the fault hard-parent-blocks-reclaim.
	hardParentBlocks bool
}

// admit returns a copy of the tree with the request allocated and its victims removed, or nil if the request does not fit.
func (t *tree) admit(r request, leaf string, p policy) *tree {
	if allocated := t.allocateLowest(r, leaf, p); allocated != nil || !p.preemption {
		return allocated
	}
	// Evict allocations of lower priority one at a time until the request fits. Start at the highest node that the leaf can borrow from.
	// On each node, evict the oldest first, even if a newer one has a still lower priority.
	rest := t.clone()
	for _, name := range slices.Backward(t.eligibleNodes(leaf)) {
		for _, a := range t.allocations {
			if a.node != name || a.priority >= r.priority {
				continue
			}
			rest.remove(a.id)
			if allocated := rest.allocateLowest(r, leaf, p); allocated != nil {
				return allocated
			}
		}
	}
	return nil
}

// allocateLowest allocates the request on the lowest eligible node where it fits, and returns the new tree or nil.
// On that node the request displaces only lower priorities. On the nodes above it displaces any borrower,
// because owned quota comes before borrowed quota.
func (t *tree) allocateLowest(r request, leaf string, p policy) *tree {
	for _, name := range t.eligibleNodes(leaf) {
		trial := t.clone()
		fits := trial.freeQuota(name, r.demand, p, func(a allocation) bool { return a.priority < r.priority })
		for _, ancestor := range t.upFrom(name)[1:] {
			blocked := p.hardParentBlocks && t.nodes[ancestor].hard && t.nodes[ancestor].parent != ""
			fits = fits && trial.freeQuota(ancestor, r.demand, p, func(allocation) bool { return !blocked })
		}
		if fits {
			trial.allocations = append(trial.allocations, allocation{r, leaf, name})
			return trial
		}
	}
	return nil
}

// freeQuota moves a node's allocations to its parent, the oldest first, and reports whether the demand then fits.
// An allocation on the root or on a node with a hard limit cannot move up, so it is evicted instead.
func (t *tree) freeQuota(name string, demand amounts, p policy, mayMove func(allocation) bool) bool {
	for !t.hasQuota(name, demand) {
		i := slices.IndexFunc(t.allocations, func(a allocation) bool { return a.node == name && mayMove(a) })
		if i < 0 || t.isCeiling(name) && !p.preemption {
			return false
		}
		moved := t.allocations[i]
		t.remove(moved.id)
		if !t.isCeiling(name) {
			moved.node = t.nodes[name].parent
			t.allocations = append(t.allocations, moved)
		}
	}
	return true
}

// admit returns a copy of the forest with the request allocated in every tree, and the AppWrappers to evict for it.
// It returns nil if the request does not fit in some tree, or if there is no tree.
func (f forest) admit(r request, labels map[string]string, p policy) (after forest, victims []types.UID) {
	if len(f) == 0 {
		return nil, nil
	}
	after = forest{}
	for name, t := range f {
		after[name] = t.clone()
	}
	for _, name := range f.names() {
		before := after[name]
		after[name] = before.admit(r, labels[name], p)
		if after[name] == nil {
			return nil, nil
		}
		for _, a := range before.allocations {
			if after[name].indexOf(a.id) < 0 {
				victims = append(victims, a.id)
				after.release(a.id)
			}
		}
	}
	return after, victims
}
