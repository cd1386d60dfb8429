package mcad

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

type node struct {
	parent string
	quota  amounts
	hard   bool
}

// claim is what an AppWrapper asks of every tree.
type claim struct {
	id       types.UID
	demand   amounts
	priority int32
}

// seat is a claim in one tree. It counts at its node and all above, and borrows if that is not its leaf.
type seat struct {
	claim
	leaf, node string
}

// tree is one quota tree and its ledger. The seats are in the order in which they were taken.
type tree struct {
	nodes map[string]node
	seats []seat
}

// upFrom returns a node and its ancestors, or nil if they do not lead to a root.
func (t *tree) upFrom(name string) (path []string) {
	for name != "" {
		n, known := t.nodes[name]
		if !known || slices.Contains(path, name) {
			return nil
		}
		path, name = append(path, name), n.parent
	}
	return path
}

// pathOf is upFrom for a leaf, and nil for anything else.
func (t *tree) pathOf(leaf string) []string {
	for _, n := range t.nodes {
		if n.parent == leaf {
			return nil
		}
	}
	return t.upFrom(leaf)
}

func (t *tree) complete() bool {
	for name := range t.nodes {
		if t.upFrom(name) == nil {
			return false
		}
	}
	return true
}

func (t *tree) roots() (count int) {
	for _, n := range t.nodes {
		if n.parent == "" {
			count++
		}
	}
	return count
}

// isCeiling reports whether no seat may climb past a node.
func (t *tree) isCeiling(name string) bool { return t.nodes[name].hard || t.nodes[name].parent == "" }

// reach returns the nodes on which a leaf's work may be seated, the lowest first.
func (t *tree) reach(leaf string) []string {
	path := t.pathOf(leaf)
	return path[:slices.IndexFunc(path, t.isCeiling)+1]
}

func (t *tree) usage(name string) (total amounts) {
	for _, s := range t.seats {
		if slices.Contains(t.upFrom(s.node), name) {
			total = total.plus(s.demand, 1)
		}
	}
	return total
}

func (t *tree) hasRoom(name string, demand amounts) bool {
	return t.usage(name).plus(demand, 1).within(t.nodes[name].quota)
}

func (t *tree) indexOf(id types.UID) int {
	return slices.IndexFunc(t.seats, func(s seat) bool { return s.id == id })
}

func (t *tree) clone() *tree { return &tree{t.nodes, slices.Clone(t.seats)} }

func (t *tree) remove(id types.UID) {
	t.seats = slices.DeleteFunc(t.seats, func(s seat) bool { return s.id == id })
}

// charge seats work that already runs, so it cannot be refused and displaces nobody.
func (t *tree) charge(c claim, leaf string) {
	reach := t.reach(leaf)
	for i, name := range reach {
		if i == len(reach)-1 || t.hasRoom(name, c.demand) {
			t.seats = append(t.seats, seat{c, leaf, name})
			return
		}
	}
}

// settle moves borrowers down as far as there is room.
func (t *tree) settle() {
	for i := range t.seats {
		s := &t.seats[i]
		path := t.pathOf(s.leaf)
		for at := slices.Index(path, s.node); at > 0 && t.hasRoom(path[at-1], s.demand); at-- {
			s.node = path[at-1]
		}
	}
}
