package check

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// podSet is some pods that are alike.
type podSet struct {
	shape    shape
	count    int64
	requests capacity.Amounts
	// hosts, if there are any, are the only nodes that they may run on.
	hosts []string
}

// probe is some work of one row. It is submitted as a Job for each pod set, or as a Workload without pods.
type probe struct {
	row      *row
	sets     []podSet
	priority int32
	// objects are what was submitted.
	objects []*kube.Object
	// admitted and refusal are Kueue's verdict on it as a Workload.
	admitted bool
	refusal  string
}

func (p *probe) total() capacity.Amounts {
	total := capacity.Amounts{}
	for _, set := range p.sets {
		total.Add(set.requests, set.count)
	}
	return total
}

// charged is what Kueue counts for the set: its requests, their transformations, and its pods.
func (s podSet) charged() capacity.Amounts {
	policy, charged := s.shape.rows[0].policy, capacity.Amounts{corev1.ResourcePods: s.count}
	charged.Add(only(s.requests, func(name corev1.ResourceName) bool { return !policy.ignores(name) }), s.count)
	charged.Add(policy.implied(s.requests), s.count)
	return charged
}

// charges returns what the probe takes from each account.
func (p *probe) charges() map[*account]int64 {
	charges := map[*account]int64{}
	for _, set := range p.sets {
		for name, amount := range set.charged() {
			if owner := set.shape.rowOf(name); owner != nil && amount > 0 {
				charges[owner.account(name)] += amount
			}
		}
	}
	return charges
}

// smallProbe is one small pod. It leaves the resources that it does not name to the namespace's defaults, as a team's Job would.
func (r *row) smallProbe(s shape) *probe {
	set := podSet{shape: s, count: 1, requests: s.small()}
	if name := corev1.ResourceEphemeralStorage; r.most[name] > 0 && !r.counted.Has(name) {
		set.requests[name] = max(min(smallAmount(name), r.most[name]), r.rules.least[name])
	}
	for name := range r.rules.unfilled {
		set.requests[name] = max(set.requests[name], 0)
	}
	return &probe{row: r, sets: []podSet{set}}
}

// exactProbe asks for some amounts of the row and nothing else, in order to take quota.
func (r *row) exactProbe(amounts capacity.Amounts) *probe {
	return r.probeOf(amounts, func(corev1.ResourceName) shape { return r.alone() }, false)
}

// wholeProbe asks for some amounts of the row as a team's Jobs would: each pod has CPU, memory and one kind of device.
func (r *row) wholeProbe(amounts capacity.Amounts) *probe {
	return r.probeOf(amounts, r.shapeFor, true)
}

// shapeFor returns the usual kind of pod that asks for a resource of the row.
func (r *row) shapeFor(name corev1.ResourceName) shape {
	if shapes := r.shapes[name]; len(shapes) > 0 {
		return shapes[0]
	}
	return r.shapesWith()[0]
}

// probeOf gives each device its own pods, and spreads the other amounts over them.
func (r *row) probeOf(amounts capacity.Amounts, shapeFor func(corev1.ResourceName) shape, isWhole bool) *probe {
	amounts = withoutZeros(amounts)
	pods := amounts[corev1.ResourcePods]
	delete(amounts, corev1.ResourcePods)
	p := &probe{row: r}
	parts := r.splitByDevice(amounts)
	for _, device := range slices.Sorted(maps.Keys(parts)) {
		s := shapeFor(device)
		for _, set := range divide(parts[device], r.largestPod(parts[device])) {
			set.shape = s
			if isWhole {
				maps.Copy(set.requests, only(s.small(), func(name corev1.ResourceName) bool { return amounts[name] == 0 }))
			}
			r.rules.addMinimums(set.requests)
			p.sets, pods = append(p.sets, set), pods-set.count
		}
	}
	p.leaveOutImplied(amounts)
	if pods > 0 {
		set := podSet{shape: r.alone(), count: pods, requests: capacity.Amounts{}}
		// Under a topology, Kueue tries a pod without any request again and again, and never admits it.
		if r.hasTopology() {
			set.requests[corev1.ResourceCPU] = 0
		}
		r.rules.addMinimums(set.requests)
		p.sets = append(p.sets, set)
	}
	return p
}

// leaveOutImplied lowers what is asked for by name by what the transformations charge anyway, so that the probe takes no more than some amounts.
func (p *probe) leaveOutImplied(amounts capacity.Amounts) {
	excess := capacity.Amounts{}
	for _, set := range p.sets {
		excess.Add(p.row.policy.implied(set.requests), set.count)
	}
	for _, set := range p.sets {
		for name := range amounts {
			if cut := min(divideUp(excess[name], set.count), set.requests[name]); cut > 0 {
				set.requests[name] -= cut
				excess[name] -= cut * set.count
			}
		}
	}
}

// splitByDevice returns a part of the amounts for each device among them. Without a device there is one part, under the name "".
// A device that only a pod with another one reaches goes into that one's part.
func (r *row) splitByDevice(amounts capacity.Amounts) map[corev1.ResourceName]capacity.Amounts {
	parts := map[corev1.ResourceName]capacity.Amounts{}
	isOwnPart := func(name corev1.ResourceName) bool { return isDevice(name) && !r.counted.Has(name) }
	for name, amount := range only(amounts, isOwnPart) {
		owner := name
		for _, carrier := range r.shapeFor(name).devices {
			if amounts[carrier] > 0 && !r.needsCarrier(carrier) {
				owner = carrier
			}
		}
		parts[owner] = sum(parts[owner], capacity.Amounts{name: amount})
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

// largestPod is what the namespace allows. Under a topology it is also small enough to pack well on the nodes.
// That is one CPU, GiB or device, unless a node would then need more pods than it can have.
func (r *row) largestPod(amounts capacity.Amounts) capacity.Amounts {
	const podsOfNode = 100
	largest := sum(r.rules.most)
	for name := range amounts {
		if r.hasTopology() && !r.counted.Has(name) {
			size := max(roundStep(name), unitOf(name))
			for _, node := range r.shapeFor(name).reach().nodes {
				for node.Free[name]/size > min(max(node.Free[corev1.ResourcePods], 1), podsOfNode) {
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
			pods = max(pods, divideUp(amount/unitOf(name), max(limit/unitOf(name), 1)))
		}
	}
	// For each resource, the pods before its border get one unit more.
	borders := []int64{0, pods}
	for name, amount := range amounts {
		borders = append(borders, amount/unitOf(name)%pods)
	}
	borders = slices.Compact(slices.Sorted(slices.Values(borders)))
	for i, from := range borders[:len(borders)-1] {
		set := podSet{count: borders[i+1] - from, requests: capacity.Amounts{}}
		for name, amount := range amounts {
			units := amount / unitOf(name)
			set.requests[name] = units / pods * unitOf(name)
			if from < units%pods {
				set.requests[name] += unitOf(name)
			}
		}
		set.requests = withoutZeros(set.requests)
		sets = append(sets, set)
	}
	return sets
}
