package checker

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// podSet is a number of identical pods.
type podSet struct {
	shape    shape
	count    int64
	requests capacity.Amounts
	// hostnames restricts the pods to these nodes. If it is empty, they may run on any.
	hostnames []string
}

// probe is work that measures a row. It is submitted either as one Job for each pod set, or as Workloads, which have no pods.
type probe struct {
	row      *row
	sets     []podSet
	priority int32
	// objects are its Jobs or Workloads while they exist.
	objects []*kube.Object
	// admitted and pendingReason are Kueue's decision. They are set only if the probe is submitted as Workloads.
	admitted      bool
	pendingReason string
}

// total sums the requests of all its pods.
func (p *probe) total() capacity.Amounts {
	total := capacity.Amounts{}
	for _, set := range p.sets {
		total.Add(set.requests, set.count)
	}
	return total
}

// charged returns what Kueue counts against quota for the set: its requests, their transformations, and the number of pods.
func (s podSet) charged() capacity.Amounts {
	policy, charged := s.shape.rows[0].policy, capacity.Amounts{corev1.ResourcePods: s.count}
	charged.Add(capacity.Only(s.requests, func(name corev1.ResourceName) bool { return !policy.ignores(name) }), s.count)
	charged.Add(policy.implied(s.requests), s.count)
	return charged
}

// charges returns what the probe uses of each quota.
func (p *probe) charges() map[*kueue.Quota]int64 {
	charges := map[*kueue.Quota]int64{}
	for _, set := range p.sets {
		for name, amount := range set.charged() {
			if owner := set.shape.rowOf(name); owner != nil && amount > 0 {
				charges[owner.quota(name)] += amount
			}
		}
	}
	return charges
}

// smallProbe returns a probe with one small pod. As in a team's Job, the namespace's defaults fill in the other resources.
func (r *row) smallProbe(s shape) *probe {
	set := podSet{shape: s, count: 1, requests: s.minRequests()}
	if name := corev1.ResourceEphemeralStorage; r.maxQuota[name] > 0 && !r.quotaOnly.Has(name) {
		set.requests[name] = max(min(capacity.SmallAmount(name), r.maxQuota[name]), r.rules.podMin[name])
	}
	for name := range r.rules.withoutDefault {
		set.requests[name] = max(set.requests[name], 0)
	}
	return &probe{row: r, sets: []podSet{set}}
}

// quotaProbe returns a probe that requests exactly the given amounts, in order to use up quota.
func (r *row) quotaProbe(amounts capacity.Amounts) *probe {
	return r.probeOf(amounts, func(corev1.ResourceName) shape { return r.alone() }, false)
}

// realisticProbe requests the given amounts as a team's Jobs would: each pod has CPU, memory and one kind of device.
func (r *row) realisticProbe(amounts capacity.Amounts) *probe {
	return r.probeOf(amounts, r.shapeFor, true)
}

// shapeFor returns the preferred shape for a pod that requests a resource of the row.
func (r *row) shapeFor(name corev1.ResourceName) shape {
	if shapes := r.shapes[name]; len(shapes) > 0 {
		return shapes[0]
	}
	return r.shapesWith()[0]
}

// probeOf builds a probe for the given amounts. Each device gets its own pods, and the other resources are spread over them.
// If isRealistic is set, a pod gets the minimum of CPU and memory even if the amounts have none.
func (r *row) probeOf(amounts capacity.Amounts, shapeFor func(corev1.ResourceName) shape, isRealistic bool) *probe {
	amounts = capacity.WithoutZeros(amounts)
	pods := amounts[corev1.ResourcePods]
	delete(amounts, corev1.ResourcePods)
	p := &probe{row: r}
	parts := r.splitByDevice(amounts)
	for _, device := range slices.Sorted(maps.Keys(parts)) {
		s := shapeFor(device)
		for _, set := range divide(parts[device], r.largestPod(parts[device])) {
			set.shape = s
			if isRealistic {
				maps.Copy(set.requests, capacity.Only(s.minRequests(), func(name corev1.ResourceName) bool { return amounts[name] == 0 }))
			}
			r.rules.addMinimums(set.requests)
			p.sets, pods = append(p.sets, set), pods-set.count
		}
	}
	p.subtractImplied(amounts)
	if pods > 0 {
		set := podSet{shape: r.alone(), count: pods, requests: capacity.Amounts{}}
		// For a topology-aware flavor, Kueue never admits a pod that has no requests.
		if r.hasTopology() {
			set.requests[corev1.ResourceCPU] = 0
		}
		r.rules.addMinimums(set.requests)
		p.sets = append(p.sets, set)
	}
	return p
}

// subtractImplied lowers the probe's requests by what the transformations add, so that it is charged no more than the given amounts.
func (p *probe) subtractImplied(amounts capacity.Amounts) {
	excess := capacity.Amounts{}
	for _, set := range p.sets {
		excess.Add(p.row.policy.implied(set.requests), set.count)
	}
	for _, set := range p.sets {
		for name := range amounts {
			if cut := min(capacity.DivideUp(excess[name], set.count), set.requests[name]); cut > 0 {
				set.requests[name] -= cut
				excess[name] -= cut * set.count
			}
		}
	}
}

// splitByDevice splits the amounts into one part for each device. If there is no device, the only part has the key "".
// A device that pods can get only together with another device goes into the other's part.
func (r *row) splitByDevice(amounts capacity.Amounts) map[corev1.ResourceName]capacity.Amounts {
	parts := map[corev1.ResourceName]capacity.Amounts{}
	isOwnPart := func(name corev1.ResourceName) bool { return capacity.IsDevice(name) && !r.quotaOnly.Has(name) }
	for name, amount := range capacity.Only(amounts, isOwnPart) {
		owner := name
		for _, otherDevice := range r.shapeFor(name).devices {
			if amounts[otherDevice] > 0 && !r.needsOtherDevice(otherDevice) {
				owner = otherDevice
			}
		}
		parts[owner] = capacity.Sum(parts[owner], capacity.Amounts{name: amount})
	}
	if len(parts) == 0 && len(amounts) > 0 {
		parts[""] = capacity.Amounts{}
	}
	count := int64(len(parts))
	for i, device := range slices.Sorted(maps.Keys(parts)) {
		for name, amount := range amounts {
			if !isOwnPart(name) {
				parts[device][name] = (amount + int64(i)) / count
			}
		}
	}
	return parts
}

// largestPod returns the largest requests that the namespace allows for one pod.
// For a topology-aware flavor, pods must also pack well. They get one CPU, GiB or device each, or more if a node's limit on pods requires it.
func (r *row) largestPod(amounts capacity.Amounts) capacity.Amounts {
	const maxPodsPerNode = 100
	largest := capacity.Sum(r.rules.podMax)
	for name := range amounts {
		if r.hasTopology() && !r.quotaOnly.Has(name) {
			size := max(capacity.RoundStep(name), capacity.UnitOf(name))
			for _, node := range r.shapeFor(name).eligible().nodes {
				for node.Free[name]/size > min(max(node.Free[corev1.ResourcePods], 1), maxPodsPerNode) {
					size *= 2
				}
			}
			lower(largest, name, size)
		}
	}
	return largest
}

// divide spreads amounts evenly over as few pods as their largest size allows. The pods differ by at most one unit of each resource.
func divide(amounts, largest capacity.Amounts) (sets []podSet) {
	pods := int64(1)
	for name, amount := range amounts {
		if limit, isLimited := largest[name]; isLimited {
			pods = max(pods, capacity.DivideUp(amount/capacity.UnitOf(name), max(limit/capacity.UnitOf(name), 1)))
		}
	}
	// A resource may not divide evenly. Its border is then the remainder, and each pod with an index below the border gets one extra unit.
	borders := []int64{0, pods}
	for name, amount := range amounts {
		borders = append(borders, amount/capacity.UnitOf(name)%pods)
	}
	borders = lists.Unique(borders)
	for i, from := range borders[:len(borders)-1] {
		set := podSet{count: borders[i+1] - from, requests: capacity.Amounts{}}
		for name, amount := range amounts {
			units := amount / capacity.UnitOf(name)
			set.requests[name] = units / pods * capacity.UnitOf(name)
			if from < units%pods {
				set.requests[name] += capacity.UnitOf(name)
			}
		}
		set.requests = capacity.WithoutZeros(set.requests)
		sets = append(sets, set)
	}
	return sets
}
