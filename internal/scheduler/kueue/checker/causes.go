package checker

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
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
	localID := func(category string) string { return check.FindingID(category, r.local.Namespace, r.local.Name) }
	if r.queue == nil {
		name := r.local.spec.ClusterQueue
		return because(localID("no-clusterqueue"), r.local.At("spec.clusterQueue"), "there is no ClusterQueue %q%s", name, check.Suggestion(name, m.NamesOf("ClusterQueue")))
	}
	if _, isInactive := m.inactive[r.queue]; isInactive {
		return m.whyInactive(r.queue)
	}
	queueID := func(category string) string { return check.FindingID(category, r.queue.Name, r.FlavorName) }
	mentions := func(text string) bool {
		return strings.Contains(strings.ToLower(failed.Message), strings.ToLower(text))
	}
	switch a, b := s.conflict(); {
	case r.local.isUnmanaged && failed.By == kueue.Title:
		return m.whyUnmanaged(r.local)
	case failed.By == kueue.Title && mentions("namespace") && mentions("selector"):
		return m.whyNotSelected(r)
	case mentions("exceeded quota") && r.rules.resourceQuota != nil:
		return cause{id: check.FindingID("resourcequota", r.local.Namespace), at: r.rules.resourceQuota.At("spec.hard")}
	case r.flavor == nil:
		return cause{id: queueID("no-quota"), at: r.queue.Source.At("spec.resourceGroups")}
	case failed.By == kueue.Title && s.mixesTopology():
		return whyMixed(s)
	case failed.By == kueue.Title && mentions("insufficient") && mentions("quota"):
		return whyNoQuota(failed.probe)
	case failed.By == kueue.Title && mentions("unavailable in ClusterQueue"):
		return because(queueID("uncovered-request"), r.queue.Source.At(fmt.Sprintf("spec.resourceGroups[%d].coveredResources", r.Group)),
			"its namespace or Kueue's Configuration adds a request that the queue does not cover")
	case a != nil:
		return because(check.FindingID("flavors-conflict", a.Name, b.Name), a.At("spec.nodeLabels"),
			"it gets the %s and the %s at %s, whose node labels contradict each other; Kueue gives its pod either label at random", a.Document, b.Document, b.At("spec.nodeLabels"))
	case failed.By == quote.Scheduler || mentions("topology"):
		return m.whyNoNode(s, failed.sets[0].requests)
	}
	return cause{id: check.FindingID("cannot-run", r.local.Namespace, r.local.Name, r.FlavorName), at: r.local.Pos}
}

// whyInactive finds the cause for an inactive ClusterQueue.
func (m *measurer) whyInactive(queue *member) cause {
	id := check.FindingID("inactive", queue.Name)
	if why, isMissing := m.missingReference(queue); isMissing {
		return why
	}
	if check, _ := m.inactiveCheck(queue); check != nil {
		return because(id, check.At("spec.parameters"), "the %s is inactive", check)
	}
	if len(queue.AdmissionChecks()) > 0 {
		return because(id, checksPos(queue), "Kueue does not allow these admission checks on the %s", queue.Source)
	}
	return cause{id: id, at: queue.Source.Pos}
}

// missingReference returns a cause if a ClusterQueue refers to an object or a controller that does not exist.
func (c *configuration) missingReference(queue *member) (_ cause, isMissing bool) {
	id := check.FindingID("inactive", queue.Name)
	missing := func(at yamlfile.Pos, kind, name string) (cause, bool) {
		return because(id, at, "there is no %s %q%s", kind, name, check.Suggestion(name, c.NamesOf(kind))), true
	}
	for _, entry := range queue.Flavors {
		switch f := c.flavors[entry.FlavorName]; {
		case f == nil:
			return missing(queue.Source.At(entry.Path+".name"), "ResourceFlavor", entry.FlavorName)
		case f.spec.TopologyName != "" && c.Find("Topology", f.spec.TopologyName) == nil:
			return missing(f.At("spec.topologyName"), "Topology", f.spec.TopologyName)
		}
	}
	for _, ref := range queue.AdmissionChecks() {
		source := c.Find(kueue.AdmissionCheck.Kind, ref.Name)
		if source == nil {
			return missing(checksPos(queue), kueue.AdmissionCheck.Kind, ref.Name)
		}
		kind, name := source.Get("spec", "parameters", "kind").Text(), source.Get("spec", "parameters", "name").Text()
		switch controller, known := c.controllerOf(ref.Name), []string{multiKueueController, provisioningController}; {
		case !isKueueController(controller):
		case !slices.Contains(known, controller):
			return because(id, source.At("spec.controllerName"), "Kueue has no controller %q%s", controller, check.Suggestion(controller, known)), true
		case kind != "" && c.Find(kind, name) == nil:
			return missing(source.At("spec.parameters.name"), kind, name)
		}
	}
	return cause{}, false
}

func (m *measurer) whyUnmanaged(local *localQueue) cause {
	at := local.At("metadata.namespace")
	if m.kueueConfig != nil {
		at = m.kueueConfig.At("managedJobsNamespaceSelector")
	}
	return because(check.FindingID("unmanaged-namespace", local.Namespace), at, "Kueue's managedJobsNamespaceSelector does not match %s, so Kueue ignores its Jobs", m.whereLabels(local))
}

func (m *measurer) whyNotSelected(r *row) cause {
	id, at := check.FindingID("namespace-selector", r.local.Namespace, r.local.Name), r.queue.Source.At("spec.namespaceSelector")
	if r.queue.Spec.NamespaceSelector == nil {
		return because(id, at, "the %s has no namespaceSelector, and so takes no namespace; {} takes all", r.queue.Source)
	}
	return because(id, at, "the namespaceSelector of the %s does not match %s", r.queue.Source, m.whereLabels(r.local))
}

func (c *configuration) whereLabels(local *localQueue) string {
	if namespace := c.Find("Namespace", local.Namespace); namespace != nil {
		return fmt.Sprint("the labels at ", namespace.At("metadata.labels"))
	}
	return fmt.Sprint("the namespace at ", local.At("metadata.namespace"))
}

func whyMixed(s shape) cause {
	aware := slices.IndexFunc(s.rows, (*row).hasTopology)
	first, other := s.rows[aware], s.rows[(aware+1)%len(s.rows)]
	return because(check.FindingID("flavors-conflict", first.queue.Name, first.FlavorName, other.FlavorName), first.queue.Source.At(first.Path+".name"),
		"it needs the topology-aware %s and the %s of another resource group, and Kueue gives no pod both; cover these resources in one group", first.flavor.Document, other.flavor.Document)
}

func whyNoQuota(p *probe) cause {
	r, charged := p.row, p.sets[0].charged()
	for _, name := range capacity.Names(charged) {
		owner := p.sets[0].shape.rowOf(name)
		if owner == nil || owner.maxQuota[name] >= charged[name] {
			continue
		}
		why := because(check.FindingID("no-quota", r.queue.Name, owner.FlavorName, string(name)), owner.quotaAt(name),
			"the %s can get at most %s %s", r.queue.Source, capacity.QuantityText(name, owner.maxQuota[name]), name)
		if cohort, field := r.queue.ParentName(); owner.nominal[name] == 0 && cohort != "" && len(r.queue.Parent.Children) == 1 {
			why.at, why.hint = r.queue.Source.At(field), fmt.Sprintf("%s, and is alone in the cohort %q", why.hint, cohort)
		}
		return why
	}
	return cause{id: check.FindingID("no-quota", r.queue.Name, r.FlavorName), at: r.queue.Source.At("spec.resourceGroups")}
}

// whyNoNode finds the cause for a pod that fits no node.
func (m *measurer) whyNoNode(s shape, requests capacity.Amounts) cause {
	r := s.rows[0]
	id := check.FindingID("no-node", r.FlavorName)
	nodes := slices.DeleteFunc(slices.Clone(r.nodes.all), func(node capacity.Node) bool { return node.Spec.Unschedulable || !capacity.Ready(node.Node) })
	var selectors []func(capacity.Node) bool
	for _, f := range s.flavors() {
		isSelected := func(node capacity.Node) bool {
			return f.selects(node.Labels) && !node.Status.Allocatable.Cpu().IsZero()
		}
		if slices.ContainsFunc(r.nodes.all, isSelected) && !slices.ContainsFunc(nodes, isSelected) {
			return because(check.FindingID("no-node", f.Name), f.At("spec.nodeLabels"), "all nodes of the %s are cordoned or not ready", f.Document)
		}
		if !slices.ContainsFunc(nodes, isSelected) {
			return because(check.FindingID("no-node", f.Name), f.At("spec.nodeLabels"), "no node has the labels of the %s: %s; %s", f.Document, labels.Set(f.spec.NodeLabels), poolAdvice)
		}
		selectors = append(selectors, func(node capacity.Node) bool { return f.selects(node.Labels) })
	}
	obstacle, nodes := capacity.WhyNoNode(nodes, requests, s.allTolerations(), selectors...)
	switch {
	case obstacle == nil:
		return m.whyNoTopology(r.flavor, nodes)
	case obstacle.Selector > 0:
		f := s.flavors()[obstacle.Selector-1]
		return because(check.FindingID("flavors-conflict", r.flavor.Name, f.Name), r.flavor.At("spec.nodeLabels"),
			"it gets the labels of both the %s (%s) and the %s at %s (%s), and no node has them all",
			r.flavor.Document, labels.Set(r.flavor.spec.NodeLabels), f.Document, f.At("spec.nodeLabels"), labels.Set(f.spec.NodeLabels))
	case obstacle.Resource != "":
		name, at := obstacle.Resource, r.flavor.Pos
		if owner := s.rowOf(name); owner != nil {
			at = owner.quotaAt(name)
		}
		return because(check.FindingID(id, string(name)), at, "no node with the labels of %s has %s %s", describeFlavors(s), capacity.QuantityText(name, requests[name]), name)
	}
	why := because(id, r.flavor.At("spec.tolerations"), "the %s does not tolerate its nodes' taint %s", r.flavor.Document, obstacle.Taint.ToString())
	if s.hasTopology() && r.nodes.toleratesDevices && requests[corev1.ResourceName(obstacle.Taint.Key)] > 0 {
		why.hint += "; the API server would add that toleration to the pod, but under a topology Kueue chooses the nodes before there is one"
	}
	return why
}

// whyNoTopology looks for a level of the flavor's topology whose label the nodes lack.
func (m *measurer) whyNoTopology(f *flavor, nodes []capacity.Node) cause {
	id := check.FindingID("no-node", f.Name)
	for i, level := range f.levels {
		if nodes = slices.DeleteFunc(nodes, func(node capacity.Node) bool { return node.Labels[level] == "" }); len(nodes) == 0 {
			at := m.Find("Topology", f.spec.TopologyName).At(fmt.Sprintf("spec.levels[%d]", i))
			return because(id, at, "no node of the %s has the label %s", f.Document, level)
		}
	}
	return cause{id: id, at: f.Pos}
}

func describeFlavors(s shape) string {
	return strings.Join(lists.Map(s.flavors(), func(f *flavor) string { return fmt.Sprintf("the %s at %s", f.Document, f.Pos) }), " and ")
}
