package checker

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// member is a ClusterQueue or a Cohort. Its Source is nil for a cohort that has no Cohort object.
type member = kueue.Member[*check.Document]

func newMember(d *check.Document) *member {
	var spec kueue.Spec
	d.DecodeSpec(&spec)
	return kueue.NewMember(d, d.Name, spec)
}

// memberPos returns the position of a member's document. For a cohort that has no Cohort object, it returns the position of its first child.
func memberPos(m *member) yamlfile.Pos {
	if m.Source == nil {
		return memberPos(m.Children[0])
	}
	return m.Source.Pos
}

// quotaPos returns the position of a nominal quota.
func quotaPos(m *member, fr kueue.FlavorResource) yamlfile.Pos {
	_, field := m.QuotaSpec(fr)
	return m.Source.At(field + ".nominalQuota")
}

type flavor struct {
	*check.Document
	spec struct {
		NodeLabels   map[string]string
		NodeTaints   []corev1.Taint
		Tolerations  []corev1.Toleration
		TopologyName string
	}
	// levels are the node labels of its topology.
	levels []string
	// needsMarker is set if it shares a resource group with another flavor, so that a probe needs the marker taint to choose it.
	needsMarker bool
	// dropsTopology is set if the flavor's pods never run on the given nodes. Its topology is then removed, because Kueue would admit no probe.
	dropsTopology bool
}

type localQueue struct {
	*check.Document
	spec struct {
		ClusterQueue, StopPolicy string
		FairSharing              struct{ Weight *resource.Quantity }
	}
	// standIn is set if the check added this LocalQueue because the files lack it.
	standIn bool
	// isUnmanaged is set if Kueue's Configuration tells Kueue to ignore the LocalQueue's namespace.
	isUnmanaged bool
}

// configuration holds the parts of the documents that the probes depend on. It reads v1beta1 and v1beta2.
type configuration struct {
	check.Findings
	check.Documents
	flavors     map[string]*flavor
	localQueues []*localQueue
	// clusterQueues and cohorts are indexed by name.
	clusterQueues, cohorts map[string]*member
	rules                  map[string]*namespaceRules
	// kueueConfig is Kueue's Configuration, with the lines of its file. It is nil if the files have none.
	kueueConfig *check.Document
	policy      policy
	// deviceClassResources are the extended resources that a DeviceClass serves through DRA.
	deviceClassResources sets.Set[corev1.ResourceName]
	// inactive has Kueue's reason for each inactive ClusterQueue. It omits queues that are inactive only because of their stopPolicy.
	inactive map[*member]string
	// standIns are the Namespaces and LocalQueues that the check added, because the files lack them.
	standIns []*check.Document
	// nodes has all nodes, whether given or generated. pools has only the node pools from the profile.
	nodes, pools []profile.NodeGroup
	// onNodes has the resources that at least one node provides.
	onNodes sets.Set[corev1.ResourceName]
}

func readConfiguration(nodes []*yamlfile.Node) *configuration {
	c := &configuration{
		flavors: map[string]*flavor{}, clusterQueues: map[string]*member{}, cohorts: map[string]*member{},
		rules: map[string]*namespaceRules{}, deviceClassResources: sets.New[corev1.ResourceName](),
	}
	for _, node := range nodes {
		d := check.NewDocument(node)
		c.Documents = append(c.Documents, d)
		c.read(d)
	}
	for _, cohort := range kueue.Link(c.clusterQueues, c.cohorts) {
		c.Fatalf(cohort.Source.At("spec.parentName"), "the %s is its own ancestor, so no queue under it can run work", cohort.Source)
	}
	for _, f := range c.flavors {
		if topology := c.Find("Topology", f.spec.TopologyName); topology != nil {
			f.levels = lists.Map(topology.Get("spec", "levels").List(), func(level *yamlfile.Node) string { return level.Get("nodeLabel").Text() })
		}
	}
	for _, queue := range c.clusterQueues {
		for _, entry := range queue.Flavors {
			if f := c.flavors[entry.FlavorName]; f != nil && len(queue.Spec.ResourceGroups[entry.Group].Flavors) > 1 {
				f.needsMarker = true
			}
		}
	}
	return c
}

func (c *configuration) read(d *check.Document) {
	switch d.Kind.GroupKind().String() {
	case "ResourceFlavor." + kueue.Group:
		c.flavors[d.Name] = &flavor{Document: d}
		d.DecodeSpec(&c.flavors[d.Name].spec)
	case "ClusterQueue." + kueue.Group:
		c.clusterQueues[d.Name] = newMember(d)
	case "Cohort." + kueue.Group:
		c.cohorts[d.Name] = newMember(d)
	case "LocalQueue." + kueue.Group:
		queue := &localQueue{Document: d}
		d.DecodeSpec(&queue.spec)
		c.localQueues = append(c.localQueues, queue)
	case "DeviceClass.resource.k8s.io":
		c.deviceClassResources.Insert(corev1.ResourceName(d.Get("spec", "extendedResourceName").Text()))
	case "LimitRange":
		c.rulesOf(d.Namespace).addLimitRange(d)
	case "ResourceQuota":
		c.rulesOf(d.Namespace).addResourceQuota(d)
	}
}

func (c *configuration) rulesOf(namespace string) *namespaceRules {
	if c.rules[namespace] == nil {
		c.rules[namespace] = newNamespaceRules()
	}
	return c.rules[namespace]
}

// HasQueues reports whether there is a LocalQueue or a ClusterQueue to check.
func (Kueue) HasQueues(documents []*yamlfile.Node) bool {
	return slices.ContainsFunc(documents, func(d *yamlfile.Node) bool {
		return slices.Contains([]string{"LocalQueue", "ClusterQueue"}, d.Get("kind").Text())
	})
}

// members returns the cohorts, and then the ClusterQueues.
func (c *configuration) members() []*member {
	return slices.Concat(byName(c.cohorts), byName(c.clusterQueues))
}

func byName[T any](all map[string]T) []T {
	return lists.Map(slices.Sorted(maps.Keys(all)), func(name string) T { return all[name] })
}
