package mcad

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// loadTrees adds new and changed QuotaSubtrees to the forest.
func (c *controller) loadTrees(w *sim.World) {
	if !c.quota {
		return
	}
	for _, subtree := range sim.List[quotaSubtree](w) {
		if c.loaded[subtree.UID] == subtree.ResourceVersion {
			continue
		}
		c.loaded[subtree.UID] = subtree.ResourceVersion
		c.forest.add(subtree)
		if t := c.forest[subtree.Labels[treeLabel]]; t != nil && t.roots() > 1 {
			w.Refuse(subtree, severalRoots)
		}
	}
}

// syncUsage makes each tree hold an allocation for exactly the AppWrappers that hold quota.
// This is how running AppWrappers get charged after a restart, or to a new tree.
func (c *controller) syncUsage(w *sim.World) {
	wrappers := sim.List[appWrapper](w)
	maps.DeleteFunc(c.memories, func(id types.UID, _ *memory) bool { return w.Object(id) == nil })
	wrappers = slices.DeleteFunc(wrappers, func(aw *appWrapper) bool { return !c.holdsQuota(w, aw) })
	for _, name := range c.forest.names() {
		t := c.forest[name]
		t.allocations = slices.DeleteFunc(t.allocations, func(a allocation) bool {
			return !slices.ContainsFunc(wrappers, func(aw *appWrapper) bool { return aw.UID == a.id })
		})
		t.moveBorrowersDown()
		for _, aw := range wrappers {
			if t.indexOf(aw.UID) < 0 {
				c.charge(w, name, aw)
			}
			if i := t.indexOf(aw.UID); i >= 0 && w.HasFault(evictOverQuota) && !t.hasQuota(t.allocations[i].node, amounts{}) {
				t.remove(aw.UID)
				requeue(w, aw)
			}
		}
	}
}

// holdsQuota reports whether an AppWrapper counts against the quota. Without a fault, it does from admission to completion.
func (c *controller) holdsQuota(w *sim.World, aw *appWrapper) bool {
	switch m := c.memoryOf(w, aw); {
	case aw.Status.State == completed && m.completedBeforeStartUp:
		return w.HasFault(chargeCompleted)
	case aw.Status.State == completed:
		return w.HasFault(completedKeepsQuota)
	case w.HasFault(forgetUsage) && m.inherited:
		return false
	case w.HasFault(waiterLosesCharge) && aw.Status.CanRun && !m.inherited && aw.Status.has(backoff):
		return !w.Reached(m.admittedAt.Add(c.backoff))
	}
	return aw.Status.CanRun
}

// charge allocates a running AppWrapper in the named tree.
func (c *controller) charge(w *sim.World, name string, aw *appWrapper) {
	t, leaf, m := c.forest[name], leafIn(name, aw.Labels), c.memoryOf(w, aw)
	switch known := slices.Contains(m.treesAtAdmission, name); {
	case w.HasFault(lateTreeChargesNothing) && !known:
		// The fault skips the charge.
	case w.HasFault(restartHidesBorrowers) && known && m.inherited && t.pathOf(leaf) != nil:
		t.allocations = append(t.allocations, allocation{requestOf(w, aw), leaf, leaf})
	default:
		t.charge(requestOf(w, aw), leaf)
	}
}

func requestOf(w *sim.World, aw *appWrapper) request {
	if w.HasFault(ignorePriority) {
		return request{id: aw.UID, demand: aw.demand()}
	}
	return request{aw.UID, aw.demand(), aw.Spec.Priority}
}
