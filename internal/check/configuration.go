package check

import (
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
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const (
	kueueGroup       = "kueue.x-k8s.io"
	kueueConfigGroup = "config.kueue.x-k8s.io"
)

func kueueKind(kind string) kube.Kind { return kube.KindOf(kueueGroup+"/v1beta2", kind) }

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

func (d *document) String() string {
	// kustomize gives a namespace also to the kinds that it does not know to be cluster-wide.
	if d.kind.Group == kueueGroup && d.kind.Kind != "LocalQueue" && d.kind.Kind != workloadKind.Kind {
		return d.kind.Kind + " " + d.name
	}
	return d.kind.Kind + " " + path.Join(d.Get("metadata", "namespace").Text(), d.name)
}

// at returns the position of a field, such as spec.flavors[0].name, or of its nearest parent that is there.
func (d *document) at(field string) yamlfile.Pos {
	at, _ := d.Find(field)
	return at
}

// decodeSpec ignores what is wrong, because the API server will say that better.
func (d *document) decodeSpec(target any) {
	if spec, err := d.Get("spec").Value(nil, yamlfile.Rules{}); err == nil {
		data, _ := json.Marshal(spec)
		_ = json.Unmarshal(data, target)
	}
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
	// marked is set if a queue has it beside another flavor, so that a probe needs a way to choose.
	marked bool
	// flat is set if no pod of it runs on the given nodes. It then loses its topology, since Kueue would find no place for a probe.
	flat bool
}

type localQueue struct {
	*document
	spec struct {
		ClusterQueue, StopPolicy string
		FairSharing              struct{ Weight *resource.Quantity }
	}
	// standIn is set if the files do not have it.
	standIn bool
	// isUnmanaged is set if Kueue's Configuration leaves out its namespace.
	isUnmanaged bool
}

// configuration is what the documents say, as far as the probes must know it. It reads v1beta1 and v1beta2.
type configuration struct {
	findings
	documents   []*document
	flavors     map[string]*flavor
	localQueues []*localQueue
	// clusterQueues and cohorts are by name. A cohort that is only named has no document.
	clusterQueues, cohorts map[string]*holder
	rules                  map[string]*namespaceRules
	// kueueConfig is Kueue's Configuration, with the lines of its file. It is nil if the files have none.
	kueueConfig *document
	policy      policy
	// deviceClassResources are the extended resources that a DeviceClass serves through DRA.
	deviceClassResources sets.Set[corev1.ResourceName]
	// broken has Kueue's reason for each ClusterQueue that it has switched off, unless that is only held.
	broken map[*holder]string
	// standIns are the Namespaces and LocalQueues that were made up, because the files lack them.
	standIns []*document
	// nodes are all that were given or invented, and pools are those that a profile describes.
	nodes, pools []profile.NodeGroup
	// onNodes are the resources that any node has.
	onNodes sets.Set[corev1.ResourceName]
}

func readConfiguration(nodes []*yamlfile.Node) *configuration {
	c := &configuration{
		flavors: map[string]*flavor{}, clusterQueues: map[string]*holder{}, cohorts: map[string]*holder{},
		rules: map[string]*namespaceRules{}, deviceClassResources: sets.New[corev1.ResourceName](),
	}
	for _, node := range nodes {
		d := newDocument(node)
		c.documents = append(c.documents, d)
		c.read(d)
	}
	c.linkCohorts()
	for _, f := range c.flavors {
		if topology := c.find("Topology", f.spec.TopologyName); topology != nil {
			for _, level := range topology.Get("spec", "levels").List() {
				f.levels = append(f.levels, level.Get("nodeLabel").Text())
			}
		}
	}
	for _, queue := range c.clusterQueues {
		for _, share := range queue.shares {
			if f := c.flavors[share.flavor]; f != nil && len(queue.spec.ResourceGroups[share.group].Flavors) > 1 {
				f.marked = true
			}
		}
	}
	return c
}

func (c *configuration) read(d *document) {
	switch d.kind.GroupKind().String() {
	case "ResourceFlavor." + kueueGroup:
		c.flavors[d.name] = &flavor{document: d}
		d.decodeSpec(&c.flavors[d.name].spec)
	case "ClusterQueue." + kueueGroup:
		c.clusterQueues[d.name] = newHolder(d)
	case "Cohort." + kueueGroup:
		c.cohorts[d.name] = newHolder(d)
	case "LocalQueue." + kueueGroup:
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

// find returns the object of a kind that has a name, or nil.
func (c *configuration) find(kind, name string) *document {
	if i := slices.IndexFunc(c.documents, func(d *document) bool { return d.kind.Kind == kind && d.name == name }); i >= 0 {
		return c.documents[i]
	}
	return nil
}

func (c *configuration) namesOf(kind string) (names []string) {
	for _, d := range c.documents {
		if d.kind.Kind == kind {
			names = append(names, d.name)
		}
	}
	return names
}

func (c *configuration) linkCohorts() {
	for _, member := range c.holders() {
		name, _ := member.parentName()
		if name == "" {
			continue
		}
		if c.cohorts[name] == nil {
			c.cohorts[name] = &holder{name: name}
		}
		member.parent = c.cohorts[name]
		member.parent.children = append(member.parent.children, member)
	}
}

// checkCycles refuses a cohort that is its own ancestor.
func (c *configuration) checkCycles() {
	for _, cohort := range byName(c.cohorts) {
		above := cohort.parent
		for range len(c.cohorts) {
			if above != nil && above != cohort {
				above = above.parent
			}
		}
		if above == cohort {
			c.refusef(cohort.at("spec.parentName"), "the %s is its own ancestor, so no queue under it can run work", cohort.document)
		}
	}
}

// HasQueues reports whether there is a LocalQueue or a ClusterQueue to check.
func HasQueues(documents []*yamlfile.Node) bool {
	return slices.ContainsFunc(documents, func(d *yamlfile.Node) bool {
		return slices.Contains([]string{"LocalQueue", "ClusterQueue"}, d.Get("kind").Text())
	})
}

// holders returns the cohorts, and then the ClusterQueues.
func (c *configuration) holders() []*holder {
	return slices.Concat(byName(c.cohorts), byName(c.clusterQueues))
}

func byName[T any](all map[string]T) (sorted []T) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[name])
	}
	return sorted
}
