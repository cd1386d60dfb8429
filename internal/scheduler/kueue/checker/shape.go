package checker

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// shape describes a pod by its flavors and devices. Kueue gives a pod one flavor from each resource group that covers one of its requests.
type shape struct {
	// rows has one row for each flavor. They all belong to one LocalQueue, and to different resource groups.
	rows    []*row
	devices []corev1.ResourceName
}

// alone returns the shape of a pod that asks only for resources of this row.
func (r *row) alone() shape { return shape{rows: []*row{r}} }

// with returns the shape plus a row and some devices. It returns false if the shape already has a different flavor from that row's resource group.
func (s shape) with(r *row, devices ...corev1.ResourceName) (shape, bool) {
	grown := shape{rows: s.rows, devices: lists.Unique(slices.Concat(s.devices, devices))}
	if i := slices.IndexFunc(s.rows, func(other *row) bool { return other.Group == r.Group }); i >= 0 {
		return grown, s.rows[i] == r
	}
	grown.rows = append(slices.Clip(s.rows), r)
	return grown, true
}

// rowOf returns the row whose quota a request is charged to, or nil if the queue does not cover the resource. If none of the shape's own rows covers the
// resource, it returns the row of the queue's first flavor that does.
func (s shape) rowOf(name corev1.ResourceName) *row {
	covers := func(r *row) bool { return r.covers(name) }
	return cmp.Or(lists.Find(s.rows, covers), lists.Find(s.rows[0].siblings, covers))
}

func (s shape) flavors() (flavors []*flavor) {
	for _, r := range s.rows {
		if r.flavor != nil {
			flavors = append(flavors, r.flavor)
		}
	}
	return flavors
}

func (s shape) hasTopology() bool { return slices.ContainsFunc(s.rows, (*row).hasTopology) }

func (s shape) isOffNodes() bool {
	return slices.ContainsFunc(s.rows, func(r *row) bool { return r.whyNotScheduled != "" })
}

func (s shape) eligible() *nodeSet { return s.rows[0].nodes.eligibleFor(s) }

// selects reports whether a node has the labels of all the shape's flavors, and of their topologies.
func (s shape) selects(nodeLabels map[string]string) bool {
	return !slices.ContainsFunc(s.flavors(), func(f *flavor) bool {
		return !f.selects(nodeLabels) || len(f.levels) > 0 && !sets.KeySet(nodeLabels).HasAll(f.levels...)
	})
}

// conflict returns two of its flavors that give one node label different values, or nil.
func (s shape) conflict() (a, b *flavor) {
	flavors := s.flavors()
	for i, a := range flavors {
		for _, b := range flavors[i+1:] {
			if labels.Conflicts(a.spec.NodeLabels, b.spec.NodeLabels) {
				return a, b
			}
		}
	}
	return nil, nil
}

// mixesTopology reports whether the shape has a topology-aware flavor together with another flavor. Kueue admits no such pod.
func (s shape) mixesTopology() bool { return len(s.rows) > 1 && s.hasTopology() }

// hasQuota reports whether the queue can get some of each resource that the pod asks for.
func (s shape) hasQuota() bool {
	return !slices.ContainsFunc(slices.Concat(capacity.Basics, s.devices), func(name corev1.ResourceName) bool {
		owner := s.rowOf(name)
		return owner != nil && owner.maxQuota[name] == 0 && !owner.policy.ignores(name)
	})
}

// shouldRun reports whether such a pod should run, according to the files and the nodes.
func (s shape) shouldRun() bool {
	a, _ := s.conflict()
	return a == nil && !s.mixesTopology() && s.hasQuota() && (s.isOffNodes() || len(s.eligible().nodes) > 0)
}

// tolerations returns what a team would write in its pods: the profile's tolerations, and one for each of the flavors' nodeTaints. A toleration without a key
// is replaced by one for each taint on the nodes, because it would also tolerate every marker taint.
func (s shape) tolerations() (tolerations []corev1.Toleration) {
	nodes := s.rows[0].nodes
	given := slices.Clone(nodes.profile.Tolerations)
	for _, f := range s.flavors() {
		given = append(given, slices.DeleteFunc(slices.Clone(f.spec.Tolerations), func(t corev1.Toleration) bool { return t.Key != "" })...)
		for _, taint := range f.spec.NodeTaints {
			given = append(given, corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	for _, toleration := range given {
		keys := []string{toleration.Key}
		if toleration.Key == "" {
			keys = nodes.taintKeys
		}
		for _, toleration.Key = range keys {
			tolerations = append(tolerations, toleration)
		}
	}
	return tolerations
}

// allTolerations is like tolerations, but includes the tolerations that Kueue and the API server add to the pod.
func (s shape) allTolerations() []corev1.Toleration {
	tolerations := append(s.tolerations(), lists.FlatMap(s.flavors(), func(f *flavor) []corev1.Toleration { return f.spec.Tolerations })...)
	// For a topology-aware flavor Kueue chooses the nodes before the pod exists, so the API server's tolerations come too late.
	if s.rows[0].nodes.toleratesDevices && !s.hasTopology() {
		for _, name := range s.devices {
			if !capacity.IsBytes(name) {
				tolerations = append(tolerations, corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
			}
		}
	}
	return tolerations
}

// minRequests returns the requests of a small pod of this shape. It includes CPU and memory, as a real pod does, unless the queue would never admit them.
func (s shape) minRequests() capacity.Amounts {
	first, requests := s.rows[0], capacity.Amounts{}
	for _, name := range slices.Concat(capacity.Basics, s.devices) {
		switch owner := s.rowOf(name); {
		case owner != nil && name == corev1.ResourceCPU:
			requests[name] = cmp.Or(min(capacity.SmallAmount(name), owner.maxQuota[name]), capacity.SmallAmount(name))
		case owner != nil, first.policy.allowsUncovered(name), len(first.Resources) == 0:
			requests[name] = capacity.SmallAmount(name)
		default:
			continue
		}
		requests[name] = max(requests[name], first.rules.podMin[name])
	}
	return requests
}

// withBasics returns each way to add flavors for CPU and memory to the shape, in the order in which Kueue tries them.
func (s shape) withBasics() []shape {
	all := []shape{s}
	for _, name := range capacity.Basics {
		var next []shape
		for _, each := range all {
			if owner := each.rowOf(name); owner == nil || slices.Contains(each.rows, owner) || owner.policy.ignores(name) {
				next = append(next, each)
				continue
			}
			for _, sibling := range s.rows[0].siblings {
				if grown, _ := each.with(sibling); sibling.covers(name) {
					next = append(next, grown)
				}
			}
		}
		all = next
	}
	return all
}

// deviceNames returns the devices for which the row has quota. If it has no quota at all, it returns every device, so that Kueue explains its refusal.
func (r *row) deviceNames() []corev1.ResourceName {
	own := slices.DeleteFunc(capacity.Names(r.maxQuota), func(name corev1.ResourceName) bool {
		return !capacity.IsDevice(name) || r.quotaOnly.Has(name) || r.maxQuota[name] == 0 && r.hasQuota()
	})
	return append(own, slices.DeleteFunc(r.replacedDevices(), r.covers)...)
}

// replacedDevices returns the devices that a row's pods request to use its transformed quotas. It returns those that the row's nodes have and that fit the
// row's quota. If no device qualifies, it still returns one, so that the small Job shows why it cannot run.
func (r *row) replacedDevices() (names []corev1.ResourceName) {
	for _, output := range capacity.Names(capacity.WithoutZeros(capacity.Only(r.maxQuota, r.quotaOnly.Has))) {
		charges := r.policy.replacedBy(output)
		usable := capacity.Names(capacity.Only(charges, func(name corev1.ResourceName) bool {
			return r.nodes.sizeOf(r.flavor)[name] > 0 && charges[name] <= r.maxQuota[output]
		}))
		if len(usable) == 0 && len(charges) > 0 {
			usable = capacity.Names(charges)[:1]
		}
		names = append(names, usable...)
	}
	return lists.Unique(names)
}

// findShapes chooses the shapes for each resource of the row that nodes supply.
func (r *row) findShapes() {
	r.shapes = map[corev1.ResourceName][]shape{}
	for name := range r.nominal {
		if !capacity.IsDevice(name) && !r.quotaOnly.Has(name) {
			r.shapes[name] = r.shapesWith()
		}
	}
	for _, name := range r.deviceNames() {
		r.shapes[name] = r.shapesWith(name)
	}
}

// shapesWith returns the shapes that request the given devices and should run. If there is none, it returns the shape that is most likely to run.
func (r *row) shapesWith(devices ...corev1.ResourceName) []shape {
	base, _ := r.alone().with(r, devices...)
	direct := base.withBasics()
	if found := lists.Filter(direct, shape.shouldRun); len(found) > 0 {
		return found
	}
	// Try adding another device. GPU nodes often accept only pods that request a GPU, so a pod needs a GPU to use their network cards, huge pages or CPU.
	var withOtherDevice []shape
	for _, sibling := range r.siblings {
		for _, otherDevice := range sibling.deviceNames() {
			if grown, isPossible := base.with(sibling, otherDevice); isPossible {
				withOtherDevice = append(withOtherDevice, grown.withBasics()...)
			}
		}
	}
	if found := lists.Filter(withOtherDevice, shape.shouldRun); len(found) > 0 {
		return found
	}
	return []shape{direct[max(slices.IndexFunc(direct, shape.hasQuota), 0)]}
}

// allShapesFor returns every shape that uses a resource of the row. For CPU and memory, that includes other rows' device pods that take them from this row.
func (r *row) allShapesFor(name corev1.ResourceName) []shape {
	shapes := slices.Clone(r.shapes[name])
	for _, sibling := range r.siblings {
		for _, device := range sibling.deviceNames() {
			for _, s := range sibling.shapes[device] {
				if !capacity.IsDevice(name) && slices.Contains(s.rows, r) {
					shapes = append(shapes, s)
				}
			}
		}
	}
	return shapes
}

// nodesFor returns the nodes on which the row can use a resource.
func (r *row) nodesFor(name corev1.ResourceName) (nodes []capacity.Node) {
	var nodeSets []*nodeSet
	for _, s := range r.allShapesFor(name) {
		if found := s.eligible(); !slices.Contains(nodeSets, found) {
			for _, node := range found.nodes {
				if !slices.ContainsFunc(nodeSets, func(earlier *nodeSet) bool { return earlier.hostnames.Has(hostnameOf(node)) }) {
					nodes = append(nodes, node)
				}
			}
			nodeSets = append(nodeSets, found)
		}
	}
	return nodes
}

func (r *row) findRoom() {
	r.room = capacity.Amounts{}
	if r.whyNotScheduled != "" || r.flavor == nil {
		return
	}
	for name := range r.shapes {
		r.room[name] = lists.Sum(r.nodesFor(name), func(node capacity.Node) int64 { return capacity.WholeUnits(name, node.Free[name]) })
	}
}
