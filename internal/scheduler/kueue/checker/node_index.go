package checker

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// nodeIndex holds the nodes of the local cluster. It caches its lookups, since hundreds of rows repeat them.
type nodeIndex struct {
	all     []capacity.Node
	profile profile.Profile
	// toleratesDevices is set if the API server runs the admission plugin ExtendedResourceToleration.
	toleratesDevices bool
	// taintKeys are the keys of all taints on schedulable nodes.
	taintKeys []string
	sizes     map[*flavor]capacity.Amounts
	eligible  map[string]*nodeSet
}

// nodeSet is the nodes on which pods of one shape may run.
type nodeSet struct {
	nodes     []capacity.Node
	hostnames sets.Set[string]
}

func newNodeIndex(nodes []capacity.Node, settings profile.Profile) *nodeIndex {
	keys := sets.New[string]()
	for _, node := range capacity.Usable(nodes, nil, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}) {
		for _, taint := range node.Spec.Taints {
			keys.Insert(taint.Key)
		}
	}
	return &nodeIndex{
		all: nodes, profile: settings, toleratesDevices: settings.Simulation.ToleratesDevices(), taintKeys: sets.List(keys),
		sizes: map[*flavor]capacity.Amounts{}, eligible: map[string]*nodeSet{},
	}
}

func hostnameOf(node capacity.Node) string { return node.Labels[corev1.LabelHostname] }

func (f *flavor) selects(nodeLabels map[string]string) bool {
	return labels.ValidatedSetSelector(f.spec.NodeLabels).Matches(labels.Set(nodeLabels))
}

// sizeOf returns the total allocatable of the nodes with a flavor's labels, including cordoned and unready ones.
func (s *nodeIndex) sizeOf(f *flavor) capacity.Amounts {
	if f != nil && s.sizes[f] == nil {
		s.sizes[f] = capacity.Amounts{}
		for _, node := range s.all {
			// Skip the node that runs Kueue itself, which has no CPU.
			if f.selects(node.Labels) && !node.Status.Allocatable.Cpu().IsZero() {
				s.sizes[f].Add(capacity.Of(node.Status.Allocatable), 1)
			}
		}
	}
	return s.sizes[f]
}

// eligibleFor returns the nodes that have a shape's labels and devices, and whose taints it tolerates.
func (s *nodeIndex) eligibleFor(of shape) *nodeSet {
	key := fmt.Sprint(of.flavors(), of.devices)
	if s.eligible[key] == nil {
		found := &nodeSet{hostnames: sets.New[string]()}
		for _, node := range capacity.Usable(s.all, s.profile.NodeSelector, of.allTolerations()) {
			if of.selects(node.Labels) && !slices.ContainsFunc(of.devices, func(name corev1.ResourceName) bool { return node.Free[name] <= 0 }) {
				found.nodes = append(found.nodes, node)
				found.hostnames.Insert(hostnameOf(node))
			}
		}
		s.eligible[key] = found
	}
	return s.eligible[key]
}

// readNodes records the given nodes, and marks the flavors whose pods do not run on them. Call it before apply.
func (c *configuration) readNodes(nodes []profile.NodeGroup) {
	c.nodes, c.onNodes = nodes, sets.New[corev1.ResourceName]()
	for _, node := range nodes {
		c.onNodes.Insert(capacity.Names(capacity.WithoutZeros(capacity.Of(node.Allocatable)))...)
	}
	for _, f := range c.flavors {
		users := c.usersOf(f)
		f.dropsTopology = len(users) > 0 && !slices.ContainsFunc(users, func(queue *member) bool { return c.whyNotScheduled(queue, f) == "" })
	}
}

func (c *configuration) usersOf(f *flavor) []*member {
	return slices.DeleteFunc(byName(c.clusterQueues), func(queue *member) bool {
		return !slices.ContainsFunc(queue.Flavors, func(s kueue.FlavorQuotas) bool { return s.FlavorName == f.Name })
	})
}

// whyNotScheduled returns the text for the "Runs" column if a queue's pods on a flavor do not run on the given nodes. Otherwise it returns "".
func (c *configuration) whyNotScheduled(queue *member, f *flavor) string {
	switch {
	case c.hasCheck(queue, f.Name, multiKueueController):
		return runsElsewhere
	case c.hasCheck(queue, f.Name, provisioningController) && !c.hasNodesFor(queue, f):
		return ifProvisioned
	}
	return ""
}

// hasNodesFor reports whether the given nodes are enough to measure a queue's quota of an autoscaled flavor. They are enough if a profile describes the node
// pool, or if they have some of each resource. A topology-aware flavor needs nodes for the whole quota, because Kueue admits no more than the nodes hold.
func (c *configuration) hasNodesFor(queue *member, f *flavor) bool {
	if len(f.spec.NodeLabels) > 0 && c.hasPoolFor(f) {
		return true
	}
	var has capacity.Amounts
	for _, node := range c.nodes {
		if f.selects(node.Labels) && !isLeaving(node) {
			has = capacity.Sum(has)
			has.Add(capacity.Of(node.Allocatable), int64(max(node.Count, 1)))
		}
	}
	return has != nil && !slices.ContainsFunc(queue.FlavorResources(), func(fr kueue.FlavorResource) bool {
		quota, _ := queue.QuotaSpec(fr)
		needed := kueue.Amount(fr.Resource, quota.NominalQuota)
		if f.spec.TopologyName == "" {
			needed = min(needed, 1)
		}
		return fr.Flavor == f.Name && c.isRequested(fr.Resource) && has[fr.Resource] < needed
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

// withQuotaOnlyResources adds an unlimited amount of each quota-only resource to the nodes of topology-aware flavors.
// Probes request these resources by name, and for such a flavor Kueue looks for every request on the nodes.
func (c *configuration) withQuotaOnlyResources(nodes []profile.NodeGroup) []profile.NodeGroup {
	nodes = slices.Clone(nodes)
	added := map[*flavor]corev1.ResourceList{}
	for _, queue := range c.clusterQueues {
		for _, fr := range queue.FlavorResources() {
			if f := c.flavors[fr.Flavor]; f != nil && f.spec.TopologyName != "" && !capacity.IsBasic(fr.Resource) && fr.Resource != corev1.ResourcePods && !c.onNodes.Has(fr.Resource) {
				if added[f] == nil {
					added[f] = corev1.ResourceList{}
				}
				added[f][fr.Resource] = capacity.Quantity(fr.Resource, kueue.MaxAmount)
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
