package check

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// layout spreads promises over the nodes, as whole pods.
type layout struct {
	promises []*promise
	// spread is how many times the pods of devices are halved, so that they reach more nodes.
	spread int
	// sizes has what was free on each host at first.
	sizes, free map[string]capacity.Amounts
	// pods has, for each LocalQueue, sets of one pod on one host.
	pods map[*localQueue][]*podSet
	// planned is what each promise has in the pods.
	planned map[*promise]capacity.Amounts
}

// bestLayout first packs the devices, which takes the fewest pods.
// If that leaves out some resource that only a device's pods can reach, it spreads the devices over more nodes.
func bestLayout(promises []*promise, nodes []capacity.Node) *layout {
	const mostHalvings = 4
	best := newLayout(promises, nodes, 0)
	for spread := 1; spread <= mostHalvings && best.mayGainBySpreading(); spread++ {
		if next := newLayout(promises, nodes, spread); next.shortfall() < best.shortfall() {
			best = next
		}
	}
	return best
}

// onNodes is the part of a promise that needs room on the given nodes.
func (p *promise) onNodes() capacity.Amounts {
	return only(p.asked, func(name corev1.ResourceName) bool {
		_, isOnNodes := p.row.room[name]
		return isOnNodes && p.asked[name] > 0
	})
}

// shortfall sums the part that is missing of each resource of each promise.
func (l *layout) shortfall() (missing float64) {
	for _, p := range l.promises {
		wanted := p.onNodes()
		for _, name := range resourcesOf(wanted) {
			missing += float64(wanted[name]-l.planned[p][name]) / float64(wanted[name])
		}
	}
	return missing
}

// mayGainBySpreading reports whether a promise lacks a resource that is still free on nodes which it could reach.
func (l *layout) mayGainBySpreading() bool {
	return slices.ContainsFunc(l.promises, func(p *promise) bool {
		name := l.planned[p].Lacks(p.onNodes())
		return name != "" && slices.ContainsFunc(p.row.reachFor(name), func(node capacity.Node) bool { return l.free[hostOf(node)][name] >= unitOf(name) })
	})
}

func newLayout(promises []*promise, nodes []capacity.Node, spread int) *layout {
	l := &layout{
		promises: promises, spread: spread, sizes: map[string]capacity.Amounts{}, free: map[string]capacity.Amounts{},
		pods: map[*localQueue][]*podSet{}, planned: map[*promise]capacity.Amounts{},
	}
	for _, node := range nodes {
		l.sizes[hostOf(node)], l.free[hostOf(node)] = node.Free, sum(l.free[hostOf(node)], node.Free)
	}
	// Devices come first, so that what goes with them can join their pods.
	ranks := map[corev1.ResourceName]int{}
	for _, p := range promises {
		l.planned[p] = capacity.Amounts{}
		for name := range p.onNodes() {
			switch {
			case !isDevice(name):
				ranks[name] = 2
			case p.row.needsCarrier(name):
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

// needsCarrier reports whether a device lies only on nodes that a pod reaches through another device.
func (r *row) needsCarrier(name corev1.ResourceName) bool { return len(r.shapeFor(name).devices) > 1 }

// place gives out one resource. Where the promises do not all fit, the queues' own quotas come first, and of those the smaller ones.
func (l *layout) place(name corev1.ResourceName) {
	promises := slices.DeleteFunc(slices.Clone(l.promises), func(p *promise) bool { return p.onNodes()[name] == 0 })
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(promises, func(a, b *promise) int {
		return cmp.Or(rank[a.isOwn]-rank[b.isOwn], cmp.Compare(a.asked[name], b.asked[name]))
	})
	if isBasic(name) {
		for _, p := range promises {
			l.reserve(p, name)
		}
	}
	unit, free := unitOf(name), map[string]int64{}
	for host, amounts := range l.free {
		free[host] = amounts[name] / unit
	}
	demands := make([]demand, len(promises))
	for i, p := range promises {
		demands[i] = l.demandOf(p, name, free)
	}
	for i, got := range assign(demands, free) {
		for _, host := range slices.Sorted(maps.Keys(got)) {
			if got[host] > 0 {
				l.give(promises[i], l.podFor(promises[i].row, name, host), name, got[host]*unit)
			}
		}
	}
}

// reserve gives each pod that is already planned the little CPU or memory without which it is no real pod.
func (l *layout) reserve(p *promise, name corev1.ResourceName) {
	for _, pod := range l.pods[p.row.local] {
		if pod.shape.rowOf(name) == p.row {
			l.give(p, pod, name, max(min(pod.shape.small()[name]-pod.requests[name], p.asked[name]-l.planned[p][name], l.free[pod.hosts[0]][name]), 0))
		}
	}
}

func (l *layout) give(p *promise, pod *podSet, name corev1.ResourceName, amount int64) {
	pod.requests[name] += amount
	l.planned[p][name] += amount
	l.free[pod.hosts[0]][name] -= amount
}

// demandOf prefers the hosts of the pods that the resource can join, and would like to be even among them.
func (l *layout) demandOf(p *promise, name corev1.ResourceName, free map[string]int64) demand {
	r := p.row
	d := demand{amount: (p.asked[name] - l.planned[p][name]) / unitOf(name)}
	seen := map[string]bool{}
	add := func(host string) {
		if !seen[host] {
			seen[host], d.nodes = true, append(d.nodes, host)
		}
	}
	for _, pod := range l.pods[r.local] {
		if _, canJoin := r.join(pod, name); canJoin {
			add(pod.hosts[0])
		}
	}
	if len(d.nodes) > 0 {
		d.perNode = divideUp(d.amount, int64(len(d.nodes)))
	}
	for _, s := range r.newShapesFor(name) {
		for _, node := range s.reach().nodes {
			add(hostOf(node))
		}
	}
	if isDevice(name) && d.perNode == 0 && l.spread > 0 {
		for _, host := range d.nodes {
			d.perNode = max(d.perNode, free[host]>>l.spread, 1)
		}
	}
	return d
}

// join returns the shape that a pod would have if it also asked for a resource of the row. Devices share a pod only if one needs the other.
func (r *row) join(pod *podSet, name corev1.ResourceName) (_ shape, canJoin bool) {
	grown, canJoin := pod.shape.with(r)
	if isDevice(name) {
		grown, canJoin = pod.shape.with(r, name)
		canJoin = canJoin && (len(grown.devices) == len(pod.shape.devices) || r.needsCarrier(name))
	}
	isSame := len(grown.rows) == len(pod.shape.rows) && len(grown.devices) == len(pod.shape.devices)
	return grown, canJoin && (isSame || grown.isPromising() && grown.reach().hosts.Has(pod.hosts[0]))
}

// newShapesFor returns the kinds of pod that can be added for a resource. They need no other device, unless its quota is no limit.
func (r *row) newShapesFor(name corev1.ResourceName) []shape {
	return slices.DeleteFunc(r.allShapesFor(name), func(s shape) bool {
		return slices.ContainsFunc(s.devices, func(device corev1.ResourceName) bool {
			owner := s.rowOf(device)
			return device != name && owner != nil && !owner.isNoLimit(device, owner.most[device])
		})
	})
}

// podFor returns the pod on a host that takes a resource of the row. It adds one if none can be joined.
func (l *layout) podFor(r *row, name corev1.ResourceName, host string) *podSet {
	for _, pod := range l.pods[r.local] {
		if pod.hosts[0] != host {
			continue
		}
		if grown, canJoin := r.join(pod, name); canJoin {
			pod.shape = grown
			return pod
		}
	}
	shapes := r.newShapesFor(name)
	pod := &podSet{
		shape: shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.reach().hosts.Has(host) })],
		count: 1, requests: capacity.Amounts{}, hosts: []string{host},
	}
	l.pods[r.local] = append(l.pods[r.local], pod)
	return pod
}
