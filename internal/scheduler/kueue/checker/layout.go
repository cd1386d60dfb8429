package checker

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// layout is a plan of pods that use up the guarantees, and of the node on which each pod runs.
type layout struct {
	guarantees []*guarantee
	// spread is how many times the number of devices in a pod is halved, so that the pods land on more nodes.
	spread int
	// sizes is what each node had free at the start, and free is what it has left. Both are by hostname.
	sizes, free map[string]capacity.Amounts
	// pods has the planned pods of each LocalQueue. Each set is one pod on one node.
	pods map[*localQueue][]*podSet
	// planned is how much of each guarantee the pods request.
	planned map[*guarantee]capacity.Amounts
}

// bestLayout returns the layout with the smallest shortfall. It first packs the devices on few nodes, which needs the fewest pods. Some nodes accept only pods
// that request a device. If the guarantees need those nodes' other resources too, it spreads the devices over more nodes.
func bestLayout(guarantees []*guarantee, nodes []capacity.Node) *layout {
	const maxHalvings = 4
	best := newLayout(guarantees, nodes, 0)
	for spread := 1; spread <= maxHalvings && best.mayGainBySpreading(); spread++ {
		if next := newLayout(guarantees, nodes, spread); next.shortfall() < best.shortfall() {
			best = next
		}
	}
	return best
}

// onNodes returns the part of a guarantee that needs room on the given nodes.
func (g *guarantee) onNodes() capacity.Amounts {
	return capacity.Only(g.requested, func(name corev1.ResourceName) bool {
		_, isOnNodes := g.row.room[name]
		return isOnNodes && g.requested[name] > 0
	})
}

// shortfall sums the missing fraction of each resource of each guarantee.
func (l *layout) shortfall() (missing float64) {
	for _, g := range l.guarantees {
		wanted := g.onNodes()
		for _, name := range capacity.Names(wanted) {
			missing += float64(wanted[name]-l.planned[g][name]) / float64(wanted[name])
		}
	}
	return missing
}

// mayGainBySpreading reports whether a guarantee lacks a resource that is still free on one of its eligible nodes.
func (l *layout) mayGainBySpreading() bool {
	return slices.ContainsFunc(l.guarantees, func(g *guarantee) bool {
		name := l.planned[g].Lacks(g.onNodes())
		return name != "" && slices.ContainsFunc(g.row.nodesFor(name), func(node capacity.Node) bool { return l.free[hostnameOf(node)][name] >= capacity.UnitOf(name) })
	})
}

func newLayout(guarantees []*guarantee, nodes []capacity.Node, spread int) *layout {
	l := &layout{
		guarantees: guarantees, spread: spread, sizes: map[string]capacity.Amounts{}, free: map[string]capacity.Amounts{},
		pods: map[*localQueue][]*podSet{}, planned: map[*guarantee]capacity.Amounts{},
	}
	for _, node := range nodes {
		l.sizes[hostnameOf(node)], l.free[hostnameOf(node)] = node.Free, capacity.Sum(l.free[hostnameOf(node)], node.Free)
	}
	// Place the devices first, so that the other resources can be added to their pods.
	ranks := map[corev1.ResourceName]int{}
	for _, g := range guarantees {
		l.planned[g] = capacity.Amounts{}
		for name := range g.onNodes() {
			switch {
			case !capacity.IsDevice(name):
				ranks[name] = 2
			case g.row.needsOtherDevice(name):
				ranks[name] = 1
			default:
				ranks[name] = max(ranks[name], 0)
			}
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(ranks), func(a, b corev1.ResourceName) int { return cmp.Or(ranks[a]-ranks[b], cmp.Compare(a, b)) }) {
		l.place(name)
	}
	return l
}

// needsOtherDevice reports whether a pod that requests the named device must also request another device in order to run on its nodes.
func (r *row) needsOtherDevice(name corev1.ResourceName) bool {
	return len(r.shapeFor(name).devices) > 1
}

// place assigns one resource to nodes. If not all guarantees fit, it serves the queues' own quotas first, starting with the smallest.
func (l *layout) place(name corev1.ResourceName) {
	guarantees := slices.DeleteFunc(slices.Clone(l.guarantees), func(g *guarantee) bool { return g.onNodes()[name] == 0 })
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(guarantees, func(a, b *guarantee) int {
		return cmp.Or(rank[a.isOwn]-rank[b.isOwn], cmp.Compare(a.requested[name], b.requested[name]))
	})
	if capacity.IsBasic(name) {
		for _, g := range guarantees {
			l.reserve(g, name)
		}
	}
	unit, free := capacity.UnitOf(name), map[string]int64{}
	for hostname, amounts := range l.free {
		free[hostname] = amounts[name] / unit
	}
	demands := make([]demand, len(guarantees))
	for i, g := range guarantees {
		demands[i] = l.demandOf(g, name, free)
	}
	for i, got := range assign(demands, free) {
		for _, hostname := range slices.Sorted(maps.Keys(got)) {
			if got[hostname] > 0 {
				l.give(guarantees[i], l.podFor(guarantees[i].row, name, hostname), name, got[hostname]*unit)
			}
		}
	}
}

// reserve gives each planned pod the minimum of CPU or memory that a real pod requests.
func (l *layout) reserve(g *guarantee, name corev1.ResourceName) {
	for _, pod := range l.pods[g.row.local] {
		if pod.shape.rowOf(name) == g.row {
			l.give(g, pod, name, max(min(pod.shape.minRequests()[name]-pod.requests[name], g.requested[name]-l.planned[g][name], l.free[pod.hostnames[0]][name]), 0))
		}
	}
}

// give adds an amount of a guarantee to a planned pod.
func (l *layout) give(g *guarantee, pod *podSet, name corev1.ResourceName, amount int64) {
	pod.requests[name] += amount
	l.planned[g][name] += amount
	l.free[pod.hostnames[0]][name] -= amount
}

// demandOf returns a guarantee's demand for a resource. The demand prefers nodes with a planned pod that can take the resource, and is split evenly over them.
func (l *layout) demandOf(g *guarantee, name corev1.ResourceName, free map[string]int64) demand {
	r := g.row
	d := demand{amount: (g.requested[name] - l.planned[g][name]) / capacity.UnitOf(name)}
	seen := map[string]bool{}
	add := func(hostname string) {
		if !seen[hostname] {
			seen[hostname], d.nodes = true, append(d.nodes, hostname)
		}
	}
	for _, pod := range l.pods[r.local] {
		if _, canJoin := r.join(pod, name); canJoin {
			add(pod.hostnames[0])
		}
	}
	if len(d.nodes) > 0 {
		d.perNode = capacity.DivideUp(d.amount, int64(len(d.nodes)))
	}
	for _, s := range r.newShapesFor(name) {
		for _, node := range s.eligible().nodes {
			add(hostnameOf(node))
		}
	}
	if capacity.IsDevice(name) && d.perNode == 0 && l.spread > 0 {
		for _, hostname := range d.nodes {
			d.perNode = max(d.perNode, free[hostname]>>l.spread, 1)
		}
	}
	return d
}

// join returns the shape that a pod would have if it also asked for a resource of the row. Devices share a pod only if one needs the other.
func (r *row) join(pod *podSet, name corev1.ResourceName) (_ shape, canJoin bool) {
	grown, canJoin := pod.shape.with(r)
	if capacity.IsDevice(name) {
		grown, canJoin = pod.shape.with(r, name)
		canJoin = canJoin && (len(grown.devices) == len(pod.shape.devices) || r.needsOtherDevice(name))
	}
	isSame := len(grown.rows) == len(pod.shape.rows) && len(grown.devices) == len(pod.shape.devices)
	return grown, canJoin && (isSame || grown.shouldRun() && grown.eligible().hostnames.Has(pod.hostnames[0]))
}

// newShapesFor returns the shapes that a new pod for a resource may have. A shape may need another device only if that device's quota is unlimited.
func (r *row) newShapesFor(name corev1.ResourceName) []shape {
	return slices.DeleteFunc(r.allShapesFor(name), func(s shape) bool {
		return slices.ContainsFunc(s.devices, func(device corev1.ResourceName) bool {
			owner := s.rowOf(device)
			return device != name && owner != nil && !owner.isUnlimited(device, owner.maxQuota[device])
		})
	})
}

// podFor returns a pod on the node to which a resource of the row can be added. If there is none, it adds a pod.
func (l *layout) podFor(r *row, name corev1.ResourceName, hostname string) *podSet {
	for _, pod := range l.pods[r.local] {
		if pod.hostnames[0] != hostname {
			continue
		}
		if grown, canJoin := r.join(pod, name); canJoin {
			pod.shape = grown
			return pod
		}
	}
	shapes := r.newShapesFor(name)
	pod := &podSet{
		shape: shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.eligible().hostnames.Has(hostname) })],
		count: 1, requests: capacity.Amounts{}, hostnames: []string{hostname},
	}
	l.pods[r.local] = append(l.pods[r.local], pod)
	return pod
}

// pinnedProbe is like realisticProbe, but applies pinToNodes to the probe. Nothing else may be running on the cluster.
func (r *row) pinnedProbe(amounts capacity.Amounts) *probe {
	p := r.realisticProbe(amounts)
	pinToNodes([]*probe{p}, []capacity.Amounts{amounts})
	return p
}

// pinToNodes replaces the pods of probes on topology-aware flavors by pods that are sized for particular nodes. Kueue admits such a probe only if it can place
// each pod, and pods of one size would leave gaps on the nodes. Nothing but these probes may be running on the cluster.
func pinToNodes(probes []*probe, amounts []capacity.Amounts) {
	var guarantees []*guarantee
	for i, p := range probes {
		if p.row.hasTopology() && p.row.whyNotScheduled == "" {
			guarantees = append(guarantees, &guarantee{owner: p.row.queue, row: p.row, requested: amounts[i]})
		}
	}
	if len(guarantees) == 0 {
		return
	}
	l := bestLayout(guarantees, guarantees[0].row.nodes.all)
	packed, _ := l.pack()
	for _, pinned := range packed {
		i := slices.IndexFunc(probes, func(p *probe) bool { return p.row == pinned.row })
		if own := guarantees[slices.IndexFunc(guarantees, func(g *guarantee) bool { return g.row == pinned.row })]; l.planned[own].Lacks(own.onNodes()) != "" {
			continue
		}
		rest := capacity.Only(amounts[i], pinned.row.quotaOnly.Has)
		for _, set := range pinned.sets {
			rest.Add(capacity.Only(set.charged(), func(name corev1.ResourceName) bool { return rest[name] > 0 }), -1)
		}
		probes[i].sets = append(pinned.sets, pinned.row.quotaProbe(rest).sets...)
	}
}
