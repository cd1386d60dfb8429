package check

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// site is the nodes of the local cluster. It caches what it finds out about them, since hundreds of rows ask the same.
type site struct {
	nodes   []capacity.Node
	profile profile.Profile
	// toleratesDevices is set if the API server lets a pod tolerate the taint of each device that it asks for.
	toleratesDevices bool
	// taintKeys are those of the taints of the nodes that take pods.
	taintKeys []string
	sizes     map[*flavor]capacity.Amounts
	reaches   map[string]*reach
}

// reach is the nodes on which one kind of pod may run.
type reach struct {
	nodes []capacity.Node
	hosts sets.Set[string]
}

func newSite(nodes []capacity.Node, settings profile.Profile) *site {
	keys := sets.New[string]()
	for _, node := range capacity.Usable(nodes, nil, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}) {
		for _, taint := range node.Spec.Taints {
			keys.Insert(taint.Key)
		}
	}
	return &site{
		nodes: nodes, profile: settings, toleratesDevices: settings.Simulation.ToleratesDevices(), taintKeys: sets.List(keys),
		sizes: map[*flavor]capacity.Amounts{}, reaches: map[string]*reach{},
	}
}

func hostOf(node capacity.Node) string { return node.Labels[corev1.LabelHostname] }

func (f *flavor) selects(nodeLabels map[string]string) bool {
	return labels.ValidatedSetSelector(f.spec.NodeLabels).Matches(labels.Set(nodeLabels))
}

// sizeOf is what the nodes with a flavor's labels have together, whether or not they are usable now.
func (s *site) sizeOf(f *flavor) capacity.Amounts {
	if f != nil && s.sizes[f] == nil {
		s.sizes[f] = capacity.Amounts{}
		for _, node := range s.nodes {
			// Kueue's own node has no CPU.
			if f.selects(node.Labels) && !node.Status.Allocatable.Cpu().IsZero() {
				s.sizes[f].Add(capacity.Of(node.Status.Allocatable), 1)
			}
		}
	}
	return s.sizes[f]
}

// reachOf returns the nodes that have a shape's labels and devices, and whose taints it tolerates.
func (s *site) reachOf(of shape) *reach {
	key := fmt.Sprint(of.flavorNames(), of.devices)
	if s.reaches[key] == nil {
		found := &reach{hosts: sets.New[string]()}
		for _, node := range capacity.Usable(s.nodes, s.profile.NodeSelector, of.allTolerations()) {
			if of.selects(node.Labels) && !slices.ContainsFunc(of.devices, func(name corev1.ResourceName) bool { return node.Free[name] <= 0 }) {
				found.nodes = append(found.nodes, node)
				found.hosts.Insert(hostOf(node))
			}
		}
		s.reaches[key] = found
	}
	return s.reaches[key]
}

// readNodes notes what the given nodes mean for the configuration. It must come before the configuration is applied.
func (c *configuration) readNodes(nodes []profile.NodeGroup) {
	c.nodes, c.onNodes = nodes, sets.New[corev1.ResourceName]()
	for _, node := range nodes {
		c.onNodes.Insert(resourcesOf(withoutZeros(capacity.Of(node.Allocatable)))...)
	}
	for _, f := range c.flavors {
		users := c.usersOf(f)
		f.flat = len(users) > 0 && !slices.ContainsFunc(users, func(queue *holder) bool { return c.whyOffNodes(queue, f) == "" })
	}
}

func (c *configuration) usersOf(f *flavor) []*holder {
	return slices.DeleteFunc(byName(c.clusterQueues), func(queue *holder) bool {
		return !slices.ContainsFunc(queue.shares, func(s share) bool { return s.flavor == f.name })
	})
}

// whyOffNodes returns what the column Runs says if a queue's pods on a flavor do not run on the given nodes. Otherwise it is empty.
func (c *configuration) whyOffNodes(queue *holder, f *flavor) string {
	switch {
	case c.hasCheck(queue, f.name, multiKueueController):
		return runsElsewhere
	case c.hasCheck(queue, f.name, provisioningController) && !c.hasNodesFor(queue, f):
		return ifProvisioned
	}
	return ""
}

// hasNodesFor reports whether a queue's quota of a flavor can be measured on the given nodes, although an autoscaler may add more.
// That takes a pool in a profile, or some of each device. Under a topology it takes the whole quota, since Kueue would admit no more than they hold.
func (c *configuration) hasNodesFor(queue *holder, f *flavor) bool {
	if len(f.spec.NodeLabels) > 0 && c.hasPoolFor(f) {
		return true
	}
	var has capacity.Amounts
	for _, node := range c.nodes {
		if f.selects(node.Labels) && !isLeaving(node) {
			has = sum(has)
			has.Add(capacity.Of(node.Allocatable), int64(max(node.Count, 1)))
		}
	}
	return has != nil && !slices.ContainsFunc(queue.pools(), func(p pool) bool {
		quota, _ := queue.quotaIn(p)
		needed := amountOf(p.resource, quota.NominalQuota)
		if f.spec.TopologyName == "" {
			needed = min(needed, 1)
		}
		return p.flavor == f.name && c.isRequested(p.resource) && has[p.resource] < needed
	})
}

func (c *configuration) hasPoolFor(f *flavor) bool {
	return slices.ContainsFunc(c.pools, func(pool profile.NodeGroup) bool { return f.selects(pool.Labels) })
}

// isLeaving reports whether a node takes no pods, or an autoscaler is removing it.
func isLeaving(node profile.NodeGroup) bool {
	return node.Cordoned || node.NotReady || slices.ContainsFunc(node.Taints, func(taint corev1.Taint) bool {
		return taint.Key == "ToBeDeletedByClusterAutoscaler" || taint.Key == "karpenter.sh/disrupted"
	})
}

// withCountedResources gives the nodes of topology-aware flavors plenty of each resource that only has a quota.
// A probe asks for such a resource by name, and under a topology Kueue then looks for it on the nodes.
func (c *configuration) withCountedResources(nodes []profile.NodeGroup) []profile.NodeGroup {
	nodes = slices.Clone(nodes)
	added := map[*flavor]corev1.ResourceList{}
	for _, queue := range c.clusterQueues {
		for _, p := range queue.pools() {
			if f := c.flavors[p.flavor]; f != nil && f.spec.TopologyName != "" && !isBasic(p.resource) && p.resource != corev1.ResourcePods && !c.onNodes.Has(p.resource) {
				if added[f] == nil {
					added[f] = corev1.ResourceList{}
				}
				added[f][p.resource] = capacity.Quantity(p.resource, maxAmount)
			}
		}
	}
	for f, resources := range added {
		for i, node := range nodes {
			if f.selects(node.Labels) {
				nodes[i].Allocatable = maps.Clone(resources)
				maps.Copy(nodes[i].Allocatable, node.Allocatable)
			}
		}
	}
	return nodes
}
