package mcad

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// policy says whom a newcomer may evict.
type policy struct {
	preemption bool
	// hardParentBlocks serves the fault hard-parent-blocks-reclaim.
	hardParentBlocks bool
}

// admit returns the tree with the claim seated and its victims gone, or nil. It leaves t as it is.
func (t *tree) admit(c claim, leaf string, p policy) *tree {
	if seated := t.seatLowest(c, leaf, p); seated != nil || !p.preemption {
		return seated
	}
	// Victims go from the top of the path down, and on each node the oldest first, whatever their priorities.
	rest := t.clone()
	for _, name := range slices.Backward(t.reach(leaf)) {
		for _, s := range t.seats {
			if s.node != name || s.priority >= c.priority {
				continue
			}
			rest.remove(s.id)
			if seated := rest.seatLowest(c, leaf, p); seated != nil {
				return seated
			}
		}
	}
	return nil
}

// seatLowest tries each node within reach. There the claim displaces only lower priorities,
// and above it any borrower, since quota that it owns comes before quota that others borrow.
func (t *tree) seatLowest(c claim, leaf string, p policy) *tree {
	for _, name := range t.reach(leaf) {
		trial := t.clone()
		fits := trial.makeRoom(name, c.demand, p, func(s seat) bool { return s.priority < c.priority })
		for _, ancestor := range t.upFrom(name)[1:] {
			blocked := p.hardParentBlocks && t.nodes[ancestor].hard && t.nodes[ancestor].parent != ""
			fits = fits && trial.makeRoom(ancestor, c.demand, p, func(seat) bool { return !blocked })
		}
		if fits {
			trial.seats = append(trial.seats, seat{c, leaf, name})
			return trial
		}
	}
	return nil
}

// makeRoom pushes a node's seats up, the oldest first, until the demand fits. Pushed off a ceiling, they are evicted.
func (t *tree) makeRoom(name string, demand amounts, p policy, mayPush func(seat) bool) bool {
	for !t.hasRoom(name, demand) {
		i := slices.IndexFunc(t.seats, func(s seat) bool { return s.node == name && mayPush(s) })
		if i < 0 || t.isCeiling(name) && !p.preemption {
			return false
		}
		pushed := t.seats[i]
		if t.remove(pushed.id); !t.isCeiling(name) {
			pushed.node = t.nodes[name].parent
			t.seats = append(t.seats, pushed)
		}
	}
	return true
}

// admit returns the forest with the claim seated in every tree, and who must go for it. It leaves f as it is,
// and returns nil if a tree refuses or there is none.
func (f forest) admit(c claim, labels map[string]string, p policy) (after forest, victims []types.UID) {
	if len(f) == 0 {
		return nil, nil
	}
	after = forest{}
	for name, t := range f {
		after[name] = t.clone()
	}
	for _, name := range f.names() {
		before := after[name]
		if after[name] = before.admit(c, labels[name], p); after[name] == nil {
			return nil, nil
		}
		for _, s := range before.seats {
			if after[name].indexOf(s.id) < 0 {
				victims = append(victims, s.id)
				after.release(s.id)
			}
		}
	}
	return after, victims
}
