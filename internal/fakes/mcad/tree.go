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

// request is an AppWrapper's request for quota. It is the same in every tree.
type request struct {
	id       types.UID
	demand   amounts
	priority int32
}

// allocation is a request that one tree has granted. It counts against its node and that node's ancestors.
// If the node is not its leaf, the allocation is borrowing.
type allocation struct {
	request
	leaf, node string
}

// tree is one quota tree and its allocations, the oldest first.
type tree struct {
	nodes       map[string]node
	allocations []allocation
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

// pathOf returns a leaf and its ancestors. It returns nil if the node is not a leaf, or is not connected to a root.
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

// isCeiling reports whether a node is a root or has a hard limit. The nodes below it cannot borrow from those above it.
func (t *tree) isCeiling(name string) bool { return t.nodes[name].hard || t.nodes[name].parent == "" }

// eligibleNodes returns the nodes on which a leaf's requests may be allocated: from the leaf up to the first ceiling.
func (t *tree) eligibleNodes(leaf string) []string {
	path := t.pathOf(leaf)
	return path[:slices.IndexFunc(path, t.isCeiling)+1]
}

func (t *tree) usage(name string) (total amounts) {
	for _, a := range t.allocations {
		if slices.Contains(t.upFrom(a.node), name) {
			total = total.plus(a.demand, 1)
		}
	}
	return total
}

func (t *tree) hasQuota(name string, demand amounts) bool {
	return t.usage(name).plus(demand, 1).within(t.nodes[name].quota)
}

func (t *tree) indexOf(id types.UID) int {
	return slices.IndexFunc(t.allocations, func(a allocation) bool { return a.id == id })
}

func (t *tree) clone() *tree { return &tree{t.nodes, slices.Clone(t.allocations)} }

func (t *tree) remove(id types.UID) {
	t.allocations = slices.DeleteFunc(t.allocations, func(a allocation) bool { return a.id == id })
}

// charge allocates the request of an AppWrapper that is already running. It evicts nothing, and exceeds the ceiling's quota if necessary.
func (t *tree) charge(r request, leaf string) {
	eligible := t.eligibleNodes(leaf)
	for i, name := range eligible {
		if i == len(eligible)-1 || t.hasQuota(name, r.demand) {
			t.allocations = append(t.allocations, allocation{r, leaf, name})
			return
		}
	}
}

// moveBorrowersDown moves each borrower towards its leaf, as far as the free quota allows.
func (t *tree) moveBorrowersDown() {
	for i := range t.allocations {
		a := &t.allocations[i]
		path := t.pathOf(a.leaf)
		for at := slices.Index(path, a.node); at > 0 && t.hasQuota(path[at-1], a.demand); at-- {
			a.node = path[at-1]
		}
	}
}
