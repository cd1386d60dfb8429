package check

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// shape is a kind of pod that a team submits. Kueue gives it a flavor from each resource group that it asks something of.
type shape struct {
	// rows belong to one LocalQueue, and each to another resource group.
	rows    []*row
	devices []corev1.ResourceName
}

// alone is the shape of a pod that asks only for resources of this row.
func (r *row) alone() shape { return shape{rows: []*row{r}} }

// with adds a row and some devices. It reports false if the shape has another flavor of that row's group.
func (s shape) with(r *row, devices ...corev1.ResourceName) (shape, bool) {
	grown := shape{rows: s.rows, devices: slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.devices, devices))))}
	if i := slices.IndexFunc(s.rows, func(other *row) bool { return other.group == r.group }); i >= 0 {
		return grown, s.rows[i] == r
	}
	grown.rows = append(slices.Clip(s.rows), r)
	return grown, true
}

// rowOf returns the row whose quota a request is charged to, or nil if the queue does not cover the resource.
// Outside of its own rows a pod gets the first flavor.
func (s shape) rowOf(name corev1.ResourceName) *row {
	for _, rows := range [][]*row{s.rows, s.rows[0].siblings} {
		if i := slices.IndexFunc(rows, func(r *row) bool { return r.covers(name) }); i >= 0 {
			return rows[i]
		}
	}
	return nil
}

func (s shape) flavors() (flavors []*flavor) {
	for _, r := range s.rows {
		if r.flavor != nil {
			flavors = append(flavors, r.flavor)
		}
	}
	return flavors
}

func (s shape) flavorNames() (names []string) {
	for _, r := range s.rows {
		names = append(names, r.share.flavor)
	}
	return names
}

func (s shape) hasTopology() bool { return slices.ContainsFunc(s.rows, (*row).hasTopology) }

func (s shape) isOffNodes() bool {
	return slices.ContainsFunc(s.rows, func(r *row) bool { return r.offNodes != "" })
}

func (s shape) reach() *reach { return s.rows[0].site.reachOf(s) }

// selects reports whether a node has the labels of all its flavors, and of their topologies.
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

// mixesTopology reports whether it has a topology-aware flavor beside another flavor. Kueue admits no such pod.
func (s shape) mixesTopology() bool { return len(s.rows) > 1 && s.hasTopology() }

// hasQuota reports whether the queue can get some of each resource that the pod asks for.
func (s shape) hasQuota() bool {
	return !slices.ContainsFunc(slices.Concat(basics, s.devices), func(name corev1.ResourceName) bool {
		owner := s.rowOf(name)
		return owner != nil && owner.most[name] == 0 && !owner.policy.ignores(name)
	})
}

// isPromising reports whether such a pod should run, as far as the files tell.
func (s shape) isPromising() bool {
	a, _ := s.conflict()
	return a == nil && !s.mixesTopology() && s.hasQuota() && (s.isOffNodes() || len(s.reach().nodes) > 0)
}

// tolerations are those that a team must know of: the profile's, and the taints that its flavors name.
// One without a key becomes one for each taint of the nodes, since it would tolerate the markers of all flavors.
func (s shape) tolerations() (tolerations []corev1.Toleration) {
	site := s.rows[0].site
	given := slices.Clone(site.profile.Tolerations)
	for _, f := range s.flavors() {
		given = append(given, slices.DeleteFunc(slices.Clone(f.spec.Tolerations), func(t corev1.Toleration) bool { return t.Key != "" })...)
		for _, taint := range f.spec.NodeTaints {
			given = append(given, corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	for _, toleration := range given {
		keys := []string{toleration.Key}
		if toleration.Key == "" {
			keys = site.taintKeys
		}
		for _, toleration.Key = range keys {
			tolerations = append(tolerations, toleration)
		}
	}
	return tolerations
}

// allTolerations adds those that Kueue and the API server give to the pod.
func (s shape) allTolerations() []corev1.Toleration {
	tolerations := s.tolerations()
	for _, f := range s.flavors() {
		tolerations = append(tolerations, f.spec.Tolerations...)
	}
	// Under a topology Kueue chooses the nodes before there is a pod, so the API server's tolerations come too late.
	if s.rows[0].site.toleratesDevices && !s.hasTopology() {
		for _, name := range s.devices {
			if !isBytes(name) {
				tolerations = append(tolerations, corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
			}
		}
	}
	return tolerations
}

// small returns the least that such a pod asks for. Every real pod asks for CPU and memory, so it does too, unless the queue would never admit that.
func (s shape) small() capacity.Amounts {
	first, requests := s.rows[0], capacity.Amounts{}
	for _, name := range slices.Concat(basics, s.devices) {
		switch owner := s.rowOf(name); {
		case owner != nil && name == corev1.ResourceCPU:
			requests[name] = cmp.Or(min(smallAmount(name), owner.most[name]), smallAmount(name))
		case owner != nil, first.policy.allowsUncovered(name), len(first.quotas) == 0:
			requests[name] = smallAmount(name)
		default:
			continue
		}
		requests[name] = max(requests[name], first.rules.least[name])
	}
	return requests
}

// completions returns each way to add the flavors for CPU and memory, in the order in which Kueue tries them.
func (s shape) completions() []shape {
	all := []shape{s}
	for _, name := range basics {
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

// deviceNames returns the devices that the row should get. If it should get nothing at all, it returns each one, so that Kueue can say why.
func (r *row) deviceNames() []corev1.ResourceName {
	own := slices.DeleteFunc(resourcesOf(r.most), func(name corev1.ResourceName) bool {
		return !isDevice(name) || r.counted.Has(name) || r.most[name] == 0 && r.hasQuota()
	})
	return append(own, slices.DeleteFunc(r.replacedDevices(), r.covers)...)
}

// findShapes chooses the kinds of pod for each resource of the row that lies on nodes.
func (r *row) findShapes() {
	r.shapes = map[corev1.ResourceName][]shape{}
	for name := range r.nominal {
		if !isDevice(name) && !r.counted.Has(name) {
			r.shapes[name] = r.shapesWith()
		}
	}
	for _, name := range r.deviceNames() {
		r.shapes[name] = r.shapesWith(name)
	}
}

// shapesWith returns the promising shapes that ask for some devices of the row. If there is none, it returns the likeliest other one.
func (r *row) shapesWith(devices ...corev1.ResourceName) []shape {
	base, _ := r.alone().with(r, devices...)
	direct := base.completions()
	if found := promising(direct); len(found) > 0 {
		return found
	}
	// Network cards and huge pages often lie on nodes that only a pod with a GPU tolerates. So does the CPU of such nodes.
	var carried []shape
	for _, sibling := range r.siblings {
		for _, carrier := range sibling.deviceNames() {
			if grown, isPossible := base.with(sibling, carrier); isPossible {
				carried = append(carried, grown.completions()...)
			}
		}
	}
	if found := promising(carried); len(found) > 0 {
		return found
	}
	return []shape{direct[max(slices.IndexFunc(direct, shape.hasQuota), 0)]}
}

func promising(shapes []shape) []shape {
	return slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool { return !s.isPromising() })
}

// allShapesFor returns every kind of pod that uses a resource of the row. Its CPU and memory are also in the pods of the devices that they go with.
func (r *row) allShapesFor(name corev1.ResourceName) []shape {
	shapes := slices.Clone(r.shapes[name])
	for _, sibling := range r.siblings {
		for _, device := range sibling.deviceNames() {
			for _, s := range sibling.shapes[device] {
				if !isDevice(name) && slices.Contains(s.rows, r) {
					shapes = append(shapes, s)
				}
			}
		}
	}
	return shapes
}

// reachFor returns the nodes on which the row can use a resource.
func (r *row) reachFor(name corev1.ResourceName) (nodes []capacity.Node) {
	var reaches []*reach
	for _, s := range r.allShapesFor(name) {
		if found := s.reach(); !slices.Contains(reaches, found) {
			for _, node := range found.nodes {
				if !slices.ContainsFunc(reaches, func(earlier *reach) bool { return earlier.hosts.Has(hostOf(node)) }) {
					nodes = append(nodes, node)
				}
			}
			reaches = append(reaches, found)
		}
	}
	return nodes
}

func (r *row) findRoom() {
	r.room = capacity.Amounts{}
	if r.offNodes != "" || r.flavor == nil {
		return
	}
	for name := range r.shapes {
		r.room[name] = 0
		for _, node := range r.reachFor(name) {
			r.room[name] += wholeUnits(name, node.Free[name])
		}
	}
}
