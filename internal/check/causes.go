package check

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// poolAdvice is the advice for node pools that scale from zero.
const poolAdvice = "if such nodes scale from zero, describe their pool in a profile's simulation.nodes, and give that with --config"

// cause is the line of the configuration that most likely keeps a Job from running, with the ID of the finding.
type cause struct {
	id string
	at yamlfile.Pos
	// hint is a clause to append to the finding's text, such as ", because ...". It may be empty.
	hint string
}

func because(id string, at yamlfile.Pos, format string, args ...any) cause {
	return cause{id, at, ", because " + fmt.Sprintf(format, args...)}
}

func (m *measurer) causeOf(failed failure) cause {
	r, s := failed.row, failed.sets[0].shape
	localID := func(category string) string { return findingID(category, r.local.namespace, r.local.name) }
	if r.queue == nil {
		name := r.local.spec.ClusterQueue
		return because(localID("no-clusterqueue"), r.local.at("spec.clusterQueue"), "there is no ClusterQueue %q%s", name, suggestion(name, m.namesOf("ClusterQueue")))
	}
	if _, isInactive := m.inactive[r.queue]; isInactive {
		return m.whyInactive(r.queue)
	}
	queueID := func(category string) string { return findingID(category, r.queue.Name, r.FlavorName) }
	mentions := func(text string) bool {
		return strings.Contains(strings.ToLower(failed.Message), strings.ToLower(text))
	}
	switch a, b := s.conflict(); {
	case r.local.isUnmanaged && failed.By == quote.Kueue:
		return m.whyUnmanaged(r.local)
	case failed.By == quote.Kueue && mentions("namespace") && mentions("selector"):
		return m.whyNotSelected(r)
	case mentions("exceeded quota") && r.rules.resourceQuota != nil:
		return cause{id: findingID("resourcequota", r.local.namespace), at: r.rules.resourceQuota.at("spec.hard")}
	case r.flavor == nil:
		return cause{id: queueID("no-quota"), at: r.queue.Source.at("spec.resourceGroups")}
	case failed.By == quote.Kueue && s.mixesTopology():
		return whyMixed(s)
	case failed.By == quote.Kueue && mentions("insufficient") && mentions("quota"):
		return whyNoQuota(failed.probe)
	case failed.By == quote.Kueue && mentions("unavailable in ClusterQueue"):
		return because(queueID("uncovered-request"), r.queue.Source.at(fmt.Sprintf("spec.resourceGroups[%d].coveredResources", r.Group)),
			"its namespace or Kueue's Configuration adds a request that the queue does not cover")
	case a != nil:
		return because(findingID("flavors-conflict", a.name, b.name), a.at("spec.nodeLabels"),
			"it gets the %s and the %s at %s, whose node labels contradict each other; Kueue gives its pod either label at random", a.document, b.document, b.at("spec.nodeLabels"))
	case failed.By == quote.Scheduler || mentions("topology"):
		return m.whyNoNode(s, failed.sets[0].requests)
	}
	return cause{id: findingID("cannot-run", r.local.namespace, r.local.name, r.FlavorName), at: r.local.Pos}
}

// whyInactive finds the cause for an inactive ClusterQueue.
func (m *measurer) whyInactive(queue *member) cause {
	id := findingID("inactive", queue.Name)
	if why, isMissing := m.missingReference(queue); isMissing {
		return why
	}
	if check, _ := m.inactiveCheck(queue); check != nil {
		return because(id, check.at("spec.parameters"), "the %s is inactive", check)
	}
	if len(queue.AdmissionChecks()) > 0 {
		return because(id, checksPos(queue), "Kueue does not allow these admission checks on the %s", queue.Source)
	}
	return cause{id: id, at: queue.Source.Pos}
}

// missingReference returns a cause if a ClusterQueue refers to an object or a controller that does not exist.
func (c *configuration) missingReference(queue *member) (_ cause, isMissing bool) {
	id := findingID("inactive", queue.Name)
	missing := func(at yamlfile.Pos, kind, name string) (cause, bool) {
		return because(id, at, "there is no %s %q%s", kind, name, suggestion(name, c.namesOf(kind))), true
	}
	for _, entry := range queue.Flavors {
		switch f := c.flavors[entry.FlavorName]; {
		case f == nil:
			return missing(queue.Source.at(entry.Path+".name"), "ResourceFlavor", entry.FlavorName)
		case f.spec.TopologyName != "" && c.find("Topology", f.spec.TopologyName) == nil:
			return missing(f.at("spec.topologyName"), "Topology", f.spec.TopologyName)
		}
	}
	for _, ref := range queue.AdmissionChecks() {
		check := c.find(kueue.AdmissionCheck.Kind, ref.Name)
		if check == nil {
			return missing(checksPos(queue), kueue.AdmissionCheck.Kind, ref.Name)
		}
		kind, name := check.Get("spec", "parameters", "kind").Text(), check.Get("spec", "parameters", "name").Text()
		switch controller, known := c.controllerOf(ref.Name), []string{multiKueueController, provisioningController}; {
		case !isKueueController(controller):
		case !slices.Contains(known, controller):
			return because(id, check.at("spec.controllerName"), "Kueue has no controller %q%s", controller, suggestion(controller, known)), true
		case kind != "" && c.find(kind, name) == nil:
			return missing(check.at("spec.parameters.name"), kind, name)
		}
	}
	return cause{}, false
}

func (m *measurer) whyUnmanaged(local *localQueue) cause {
	at := local.at("metadata.namespace")
	if m.kueueConfig != nil {
		at = m.kueueConfig.at("managedJobsNamespaceSelector")
	}
	return because(findingID("unmanaged-namespace", local.namespace), at, "Kueue's managedJobsNamespaceSelector does not match %s, so Kueue ignores its Jobs", m.whereLabels(local))
}

func (m *measurer) whyNotSelected(r *row) cause {
	id, at := findingID("namespace-selector", r.local.namespace, r.local.name), r.queue.Source.at("spec.namespaceSelector")
	if r.queue.Spec.NamespaceSelector == nil {
		return because(id, at, "the %s has no namespaceSelector, and so takes no namespace; {} takes all", r.queue.Source)
	}
	return because(id, at, "the namespaceSelector of the %s does not match %s", r.queue.Source, m.whereLabels(r.local))
}

func (c *configuration) whereLabels(local *localQueue) string {
	if namespace := c.find("Namespace", local.namespace); namespace != nil {
		return fmt.Sprint("the labels at ", namespace.at("metadata.labels"))
	}
	return fmt.Sprint("the namespace at ", local.at("metadata.namespace"))
}

func whyMixed(s shape) cause {
	aware := slices.IndexFunc(s.rows, (*row).hasTopology)
	first, other := s.rows[aware], s.rows[(aware+1)%len(s.rows)]
	return because(findingID("flavors-conflict", first.queue.Name, first.FlavorName, other.FlavorName), first.queue.Source.at(first.Path+".name"),
		"it needs the topology-aware %s and the %s of another resource group, and Kueue gives no pod both; cover these resources in one group", first.flavor.document, other.flavor.document)
}

func whyNoQuota(p *probe) cause {
	r, charged := p.row, p.sets[0].charged()
	for _, name := range resourcesOf(charged) {
		owner := p.sets[0].shape.rowOf(name)
		if owner == nil || owner.maxQuota[name] >= charged[name] {
			continue
		}
		why := because(findingID("no-quota", r.queue.Name, owner.FlavorName, string(name)), owner.quotaAt(name),
			"the %s can get at most %s %s", r.queue.Source, quantityText(name, owner.maxQuota[name]), name)
		if cohort, field := r.queue.ParentName(); owner.nominal[name] == 0 && cohort != "" && len(r.queue.Parent.Children) == 1 {
			why.at, why.hint = r.queue.Source.at(field), fmt.Sprintf("%s, and is alone in the cohort %q", why.hint, cohort)
		}
		return why
	}
	return cause{id: findingID("no-quota", r.queue.Name, r.FlavorName), at: r.queue.Source.at("spec.resourceGroups")}
}

// whyNoNode finds the cause for a pod that fits no node.
func (m *measurer) whyNoNode(s shape, requests capacity.Amounts) cause {
	r := s.rows[0]
	id := findingID("no-node", r.FlavorName)
	nodes := slices.DeleteFunc(slices.Clone(r.nodes.all), func(node capacity.Node) bool { return node.Spec.Unschedulable || !capacity.Ready(node.Node) })
	var selectors []func(capacity.Node) bool
	for _, f := range s.flavors() {
		isSelected := func(node capacity.Node) bool {
			return f.selects(node.Labels) && !node.Status.Allocatable.Cpu().IsZero()
		}
		if slices.ContainsFunc(r.nodes.all, isSelected) && !slices.ContainsFunc(nodes, isSelected) {
			return because(findingID("no-node", f.name), f.at("spec.nodeLabels"), "all nodes of the %s are cordoned or not ready", f.document)
		}
		if !slices.ContainsFunc(nodes, isSelected) {
			return because(findingID("no-node", f.name), f.at("spec.nodeLabels"), "no node has the labels of the %s: %s; %s", f.document, labels.Set(f.spec.NodeLabels), poolAdvice)
		}
		selectors = append(selectors, func(node capacity.Node) bool { return f.selects(node.Labels) })
	}
	obstacle, nodes := capacity.WhyNoNode(nodes, requests, s.allTolerations(), selectors...)
	switch {
	case obstacle == nil:
		return m.whyNoTopology(r.flavor, nodes)
	case obstacle.Selector > 0:
		f := s.flavors()[obstacle.Selector-1]
		return because(findingID("flavors-conflict", r.flavor.name, f.name), r.flavor.at("spec.nodeLabels"),
			"it gets the labels of both the %s (%s) and the %s at %s (%s), and no node has them all",
			r.flavor.document, labels.Set(r.flavor.spec.NodeLabels), f.document, f.at("spec.nodeLabels"), labels.Set(f.spec.NodeLabels))
	case obstacle.Resource != "":
		name, at := obstacle.Resource, r.flavor.Pos
		if owner := s.rowOf(name); owner != nil {
			at = owner.quotaAt(name)
		}
		return because(findingID(id, string(name)), at, "no node with the labels of %s has %s %s", describeFlavors(s), quantityText(name, requests[name]), name)
	}
	why := because(id, r.flavor.at("spec.tolerations"), "the %s does not tolerate its nodes' taint %s", r.flavor.document, obstacle.Taint.ToString())
	if s.hasTopology() && r.nodes.toleratesDevices && requests[corev1.ResourceName(obstacle.Taint.Key)] > 0 {
		why.hint += "; the API server would add that toleration to the pod, but under a topology Kueue chooses the nodes before there is one"
	}
	return why
}

// whyNoTopology looks for a level of the flavor's topology whose label the nodes lack.
func (m *measurer) whyNoTopology(f *flavor, nodes []capacity.Node) cause {
	id := findingID("no-node", f.name)
	for i, level := range f.levels {
		if nodes = slices.DeleteFunc(nodes, func(node capacity.Node) bool { return node.Labels[level] == "" }); len(nodes) == 0 {
			at := m.find("Topology", f.spec.TopologyName).at(fmt.Sprintf("spec.levels[%d]", i))
			return because(id, at, "no node of the %s has the label %s", f.document, level)
		}
	}
	return cause{id: id, at: f.Pos}
}

func describeFlavors(s shape) string {
	return strings.Join(lists.Map(s.flavors(), func(f *flavor) string { return fmt.Sprintf("the %s at %s", f.document, f.Pos) }), " and ")
}
