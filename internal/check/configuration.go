package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// document is one object of the configuration.
type document struct {
	*yamlfile.Node
	kind            kube.Kind
	namespace, name string
}

func newDocument(node *yamlfile.Node) *document {
	return &document{
		Node: node, kind: kube.KindOf(node.Get("apiVersion").Text(), node.Get("kind").Text()),
		namespace: cmp.Or(node.Get("metadata", "namespace").Text(), metav1.NamespaceDefault), name: node.Get("metadata", "name").Text(),
	}
}

// nodeOf converts an object that is not in the files to a YAML node. Every field gets the given position.
func nodeOf(object map[string]any, at yamlfile.Pos) (*yamlfile.Node, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	node, err := yamlfile.ReadOne(at.File, bytes.NewReader(data))
	if err == nil {
		manifests.Place(node, at)
	}
	return node, err
}

func (d *document) String() string {
	// Omit the namespace that kustomize adds to cluster-scoped custom resources.
	if kueue.IsClusterScoped(d.kind) {
		return d.kind.Kind + " " + d.name
	}
	return d.kind.Kind + " " + path.Join(d.Get("metadata", "namespace").Text(), d.name)
}

// at returns the position of a field, such as spec.flavors[0].name. If the field is missing, it returns the position of the nearest parent.
func (d *document) at(field string) yamlfile.Pos {
	at, _ := d.Find(field)
	return at
}

// decodeSpec decodes the spec into target. It ignores errors, because the API server later reports them with a better message.
func (d *document) decodeSpec(target any) {
	if spec, err := d.Get("spec").Value(nil, yamlfile.Rules{}); err == nil {
		data, _ := json.Marshal(spec)
		_ = json.Unmarshal(data, target)
	}
}

// member is a ClusterQueue or a Cohort. Its Source is nil for a cohort that has no Cohort object.
type member = kueue.Member[*document]

func newMember(d *document) *member {
	var spec kueue.Spec
	d.decodeSpec(&spec)
	return kueue.NewMember(d, d.name, spec)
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
	return m.Source.at(field + ".nominalQuota")
}

type flavor struct {
	*document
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
	*document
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
	findings
	documents   []*document
	flavors     map[string]*flavor
	localQueues []*localQueue
	// clusterQueues and cohorts are indexed by name.
	clusterQueues, cohorts map[string]*member
	rules                  map[string]*namespaceRules
	// kueueConfig is Kueue's Configuration, with the lines of its file. It is nil if the files have none.
	kueueConfig *document
	policy      policy
	// deviceClassResources are the extended resources that a DeviceClass serves through DRA.
	deviceClassResources sets.Set[corev1.ResourceName]
	// inactive has Kueue's reason for each inactive ClusterQueue. It omits queues that are inactive only because of their stopPolicy.
	inactive map[*member]string
	// standIns are the Namespaces and LocalQueues that the check added, because the files lack them.
	standIns []*document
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
		d := newDocument(node)
		c.documents = append(c.documents, d)
		c.read(d)
	}
	for _, cohort := range kueue.Link(c.clusterQueues, c.cohorts) {
		c.fatalf(cohort.Source.at("spec.parentName"), "the %s is its own ancestor, so no queue under it can run work", cohort.Source)
	}
	for _, f := range c.flavors {
		if topology := c.find("Topology", f.spec.TopologyName); topology != nil {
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

func (c *configuration) read(d *document) {
	switch d.kind.GroupKind().String() {
	case "ResourceFlavor." + kueue.Group:
		c.flavors[d.name] = &flavor{document: d}
		d.decodeSpec(&c.flavors[d.name].spec)
	case "ClusterQueue." + kueue.Group:
		c.clusterQueues[d.name] = newMember(d)
	case "Cohort." + kueue.Group:
		c.cohorts[d.name] = newMember(d)
	case "LocalQueue." + kueue.Group:
		queue := &localQueue{document: d}
		d.decodeSpec(&queue.spec)
		c.localQueues = append(c.localQueues, queue)
	case "DeviceClass.resource.k8s.io":
		c.deviceClassResources.Insert(corev1.ResourceName(d.Get("spec", "extendedResourceName").Text()))
	case "LimitRange":
		c.rulesOf(d.namespace).addLimitRange(d)
	case "ResourceQuota":
		c.rulesOf(d.namespace).addResourceQuota(d)
	}
}

func (c *configuration) rulesOf(namespace string) *namespaceRules {
	if c.rules[namespace] == nil {
		c.rules[namespace] = newNamespaceRules()
	}
	return c.rules[namespace]
}

// find returns the object with the given kind and name, or nil.
func (c *configuration) find(kind, name string) *document {
	return lists.Find(c.documents, func(d *document) bool { return d.kind.Kind == kind && d.name == name })
}

func (c *configuration) namesOf(kind string) (names []string) {
	for _, d := range c.documents {
		if d.kind.Kind == kind {
			names = append(names, d.name)
		}
	}
	return names
}

// HasQueues reports whether there is a LocalQueue or a ClusterQueue to check.
func HasQueues(documents []*yamlfile.Node) bool {
	return slices.ContainsFunc(documents, func(d *yamlfile.Node) bool {
		return slices.Contains([]string{"LocalQueue", "ClusterQueue"}, d.Get("kind").Text())
	})
}

// documentNodes returns the documents as they were read.
func (c *configuration) documentNodes() []*yamlfile.Node {
	return lists.Map(c.documents, func(d *document) *yamlfile.Node { return d.Node })
}

// members returns the cohorts, and then the ClusterQueues.
func (c *configuration) members() []*member {
	return slices.Concat(byName(c.cohorts), byName(c.clusterQueues))
}

func byName[T any](all map[string]T) []T {
	return lists.Map(slices.Sorted(maps.Keys(all)), func(name string) T { return all[name] })
}
