package check

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// packer turns a layout into Jobs whose pods are whole, and that their namespaces allow.
type packer struct {
	sets []*podSet
	free map[string]capacity.Amounts
	used ledger
	// yielded is what was taken from each row's pods, so that another pod gets its little CPU or memory. That quota is in use all the same.
	yielded map[*row]capacity.Amounts
}

// pack returns a probe for each row that leads some pods.
func (l *layout) pack() (probes []*probe, yielded map[*row]capacity.Amounts) {
	p := &packer{free: l.free, used: ledger{}, yielded: map[*row]capacity.Amounts{}}
	for _, each := range l.promises {
		for _, pod := range l.pods[each.row.local] {
			for _, set := range divide(withoutZeros(pod.requests), each.row.rules.most) {
				set.shape, set.hosts = pod.shape, pod.hosts
				p.sets = append(p.sets, &set)
				p.used.book(&probe{sets: []podSet{set}}, 1)
			}
		}
		delete(l.pods, each.row.local)
	}
	for _, set := range p.sets {
		p.complete(set)
	}
	ofRow := map[*row]*probe{}
	for _, set := range p.sets {
		r := set.shape.rows[0]
		if ofRow[r] == nil {
			ofRow[r] = &probe{row: r}
			probes = append(probes, ofRow[r])
		}
		ofRow[r].sets = append(ofRow[r].sets, *set)
	}
	for _, each := range probes {
		each.sets = joinAlike(each.sets, l.sizes)
	}
	return probes, p.yielded
}

// complete raises a set to the least that a real pod asks for. What it cannot get it goes without, unless its namespace insists.
func (p *packer) complete(set *podSet) {
	rules, least := set.shape.rows[0].rules, set.shape.small()
	rules.addMinimums(least)
	for _, name := range resourcesOf(least) {
		missing := least[name] - set.requests[name]
		if missing > 0 && p.makeRoom(set, name, missing*set.count) || set.requests[name] < rules.least[name] {
			p.resize(set, name, missing)
		}
	}
	rules.addMinimums(set.requests)
}

// makeRoom finds the quota and the room on its host for some more of a resource, and reports whether it did.
// It takes from the row's own larger pods first. Only a row without any such quota borrows, from whichever pods use the quota in full.
func (p *packer) makeRoom(set *podSet, name corev1.ResourceName, amount int64) bool {
	hasRoom := func() bool { return p.free[set.hosts[0]][name] >= amount }
	owner := set.shape.rowOf(name)
	isLimited := owner != nil && !owner.isNoLimit(name, owner.most[name])
	if isDevice(name) {
		return !isLimited && hasRoom()
	}
	if isLimited {
		own := owner.account(name)
		before := p.used[own]
		p.shave(name, func() int64 { return amount - (before - p.used[own]) }, func(other *podSet) bool { return other != set && other.shape.rowOf(name) == owner })
		p.yield(owner, name, -min(before-p.used[own], amount))
		p.shave(name, func() int64 { return amount - p.used.available(own) }, func(other *podSet) bool {
			lender := other.shape.rowOf(name)
			return lender != nil && lender.flavor == owner.flavor && lender != owner && lender.queue.root() == owner.queue.root()
		})
		if p.used.available(own) < amount {
			return false
		}
	}
	p.shave(name, func() int64 { return amount - p.free[set.hosts[0]][name] }, func(other *podSet) bool { return other != set && other.hosts[0] == set.hosts[0] })
	return hasRoom()
}

// shave takes from some pods until nothing is missing. It leaves each the least that it needs.
func (p *packer) shave(name corev1.ResourceName, missing func() int64, mayGive func(*podSet) bool) {
	for _, set := range p.sets {
		if missing() <= 0 {
			return
		}
		if set.requests[name] == 0 || !mayGive(set) {
			continue
		}
		least := max(smallAmount(name), set.shape.rows[0].rules.least[name])
		if cut := min(divideUp(missing(), set.count), set.requests[name]-least); cut > 0 {
			p.resize(set, name, -cut)
			p.yield(set.shape.rowOf(name), name, cut*set.count)
		}
	}
}

func (p *packer) yield(r *row, name corev1.ResourceName, amount int64) {
	p.yielded[r] = sum(p.yielded[r], capacity.Amounts{name: amount})
}

// resize changes the request of each pod of a set.
func (p *packer) resize(set *podSet, name corev1.ResourceName, change int64) {
	p.used.book(&probe{sets: []podSet{*set}}, -1)
	set.requests[name] += change
	p.used.book(&probe{sets: []podSet{*set}}, 1)
	p.free[set.hosts[0]][name] -= change * set.count
}

// joinAlike makes one Job of pods that are alike, where no node can take two of them. Fewer Jobs take less time.
func joinAlike(all []podSet, sizes map[string]capacity.Amounts) (joined []podSet) {
	fillsItsNode := func(set podSet) bool {
		return len(set.hosts) > 0 && set.count == int64(len(set.hosts)) && sizes[set.hosts[0]].Lacks(sum(set.requests, set.requests)) != ""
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
		joined[i].hosts = slices.Concat(joined[i].hosts, set.hosts)
	}
	return joined
}
