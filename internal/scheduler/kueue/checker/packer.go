package checker

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// packer turns a layout into Jobs whose pods have CPU and memory, and are within their namespaces' limits.
type packer struct {
	sets []*podSet
	free map[string]capacity.Amounts
	used kueue.Usage
	// donated is the amount taken from each row's pods to give other pods their minimum requests. It still counts as used by the row.
	donated map[*row]capacity.Amounts
}

// pack groups the planned pods into probes, by the first row of their shape.
func (l *layout) pack() (probes []*probe, donated map[*row]capacity.Amounts) {
	p := &packer{free: l.free, used: kueue.Usage{}, donated: map[*row]capacity.Amounts{}}
	for _, each := range l.guarantees {
		for _, pod := range l.pods[each.row.local] {
			for _, set := range divide(capacity.WithoutZeros(pod.requests), each.row.rules.podMax) {
				set.shape, set.hostnames = pod.shape, pod.hostnames
				p.sets = append(p.sets, &set)
				p.count(set, 1)
			}
		}
		delete(l.pods, each.row.local)
	}
	for _, set := range p.sets {
		p.raiseToMinimum(set)
	}
	for _, sets := range lists.Group(p.sets, func(a, b *podSet) bool { return a.shape.rows[0] == b.shape.rows[0] }) {
		copies := lists.Map(sets, func(set *podSet) podSet { return *set })
		probes = append(probes, &probe{row: sets[0].shape.rows[0], sets: joinAlike(copies, l.sizes)})
	}
	return probes, p.donated
}

// raiseToMinimum raises a set's requests to those of a small pod. It skips a resource that is not available, unless the namespace requires it.
func (p *packer) raiseToMinimum(set *podSet) {
	rules, least := set.shape.rows[0].rules, set.shape.minRequests()
	rules.addMinimums(least)
	for _, name := range capacity.Names(least) {
		missing := least[name] - set.requests[name]
		if missing > 0 && p.makeRoom(set, name, missing*set.count) || set.requests[name] < rules.podMin[name] {
			p.resize(set, name, missing)
		}
	}
	rules.addMinimums(set.requests)
}

// makeRoom frees quota and room on the set's node for an additional amount, and reports whether it succeeded.
// It first shrinks other pods of the same row. If that is not enough, it shrinks pods of other queues in the cohort tree, and borrows from them.
func (p *packer) makeRoom(set *podSet, name corev1.ResourceName, amount int64) bool {
	hasRoom := func() bool { return p.free[set.hostnames[0]][name] >= amount }
	owner := set.shape.rowOf(name)
	isLimited := owner != nil && !owner.isUnlimited(name, owner.maxQuota[name])
	if capacity.IsDevice(name) {
		return !isLimited && hasRoom()
	}
	if isLimited {
		own := owner.quota(name)
		before := p.used[own]
		p.shrink(name, func() int64 { return amount - (before - p.used[own]) }, func(other *podSet) bool { return other != set && other.shape.rowOf(name) == owner })
		p.donate(owner, name, -min(before-p.used[own], amount))
		p.shrink(name, func() int64 { return amount - p.used.Available(own) }, func(other *podSet) bool {
			lender := other.shape.rowOf(name)
			return lender != nil && lender.flavor == owner.flavor && lender != owner && lender.queue.Root() == owner.queue.Root()
		})
		if p.used.Available(own) < amount {
			return false
		}
	}
	p.shrink(name, func() int64 { return amount - p.free[set.hostnames[0]][name] }, func(other *podSet) bool { return other != set && other.hostnames[0] == set.hostnames[0] })
	return hasRoom()
}

// shrink lowers the requests of the pods that mayGive allows until missing returns zero. Each pod keeps its minimum.
func (p *packer) shrink(name corev1.ResourceName, missing func() int64, mayGive func(*podSet) bool) {
	for _, set := range p.sets {
		if missing() <= 0 {
			return
		}
		if set.requests[name] == 0 || !mayGive(set) {
			continue
		}
		least := max(capacity.SmallAmount(name), set.shape.rows[0].rules.podMin[name])
		if cut := min(capacity.DivideUp(missing(), set.count), set.requests[name]-least); cut > 0 {
			p.resize(set, name, -cut)
			p.donate(set.shape.rowOf(name), name, cut*set.count)
		}
	}
}

func (p *packer) donate(r *row, name corev1.ResourceName, amount int64) {
	p.donated[r] = capacity.Sum(p.donated[r], capacity.Amounts{name: amount})
}

// count adds a set's charges to the quota in use. If times is -1, it subtracts them.
func (p *packer) count(set podSet, times int64) { (&probe{sets: []podSet{set}}).addTo(p.used, times) }

// resize changes the request of each pod of a set.
func (p *packer) resize(set *podSet, name corev1.ResourceName, change int64) {
	p.count(*set, -1)
	set.requests[name] += change
	p.count(*set, 1)
	p.free[set.hostnames[0]][name] -= change * set.count
}

// joinAlike merges identical pods into one set if no node can hold two of them. This saves Jobs, and so time.
func joinAlike(all []podSet, sizes map[string]capacity.Amounts) (joined []podSet) {
	fillsItsNode := func(set podSet) bool {
		return len(set.hostnames) > 0 && set.count == int64(len(set.hostnames)) && sizes[set.hostnames[0]].Lacks(capacity.Sum(set.requests, set.requests)) != ""
	}
	for _, set := range all {
		i := slices.IndexFunc(joined, func(other podSet) bool {
			return maps.Equal(set.requests, other.requests) && slices.Equal(set.shape.rows, other.shape.rows) && fillsItsNode(other)
		})
		if i < 0 || !fillsItsNode(set) {
			joined = append(joined, set)
			continue
		}
		joined[i].count++
		joined[i].hostnames = slices.Concat(joined[i].hostnames, set.hostnames)
	}
	return joined
}
