package check

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// poolRemedy is the advice for nodes that exist only when there is work for them.
const poolRemedy = "if such nodes scale from zero, describe their pool in a profile's simulation.nodes, and give that with --config"

// cause is the line that most likely keeps a Job from running.
type cause struct {
	id string
	at yamlfile.Pos
	// hint continues a sentence, and may be empty.
	hint string
}

func because(id string, at yamlfile.Pos, format string, args ...any) cause {
	return cause{id, at, ", because " + fmt.Sprintf(format, args...)}
}

func (m *measurer) causeOf(failed failure) cause {
	r, s := failed.row, failed.sets[0].shape
	ofLocal := func(kind string) string { return findingID(kind, r.local.namespace, r.local.name) }
	if r.queue == nil {
		name := r.local.spec.ClusterQueue
		return because(ofLocal("no-clusterqueue"), r.local.at("spec.clusterQueue"), "there is no ClusterQueue %q%s", name, suggestion(name, m.namesOf("ClusterQueue")))
	}
	if _, isBroken := m.broken[r.queue]; isBroken {
		return m.whyInactive(r.queue)
	}
	ofQueue := func(kind string) string { return findingID(kind, r.queue.name, r.share.flavor) }
	mentions := func(text string) bool { return strings.Contains(strings.ToLower(failed.reason), strings.ToLower(text)) }
	switch a, b := s.conflict(); {
	case r.local.isUnmanaged && failed.by == byKueue:
		return m.whyUnmanaged(r.local)
	case failed.by == byKueue && mentions("namespace") && mentions("selector"):
		return m.whyNotSelected(r)
	case mentions("exceeded quota") && r.rules.quota != nil:
		return cause{id: findingID("resourcequota", r.local.namespace), at: r.rules.quota.at("spec.hard")}
	case r.flavor == nil:
		return cause{id: ofQueue("no-quota"), at: r.queue.at("spec.resourceGroups")}
	case failed.by == byKueue && s.mixesTopology():
		return whyMixed(s)
	case failed.by == byKueue && mentions("insufficient") && mentions("quota"):
		return whyNoQuota(failed.probe)
	case failed.by == byKueue && mentions("unavailable in ClusterQueue"):
		return because(ofQueue("uncovered-request"), r.queue.at(fmt.Sprintf("spec.resourceGroups[%d].coveredResources", r.group)),
			"its namespace or Kueue's Configuration adds a request that the queue does not cover")
	case a != nil:
		return because(findingID("flavors-conflict", a.name, b.name), a.at("spec.nodeLabels"),
			"it gets the %s and the %s at %s, whose node labels contradict each other; Kueue gives its pod either label at random", a.document, b.document, b.at("spec.nodeLabels"))
	case failed.by == byScheduler || mentions("topology"):
		return m.whyNoNode(s, failed.sets[0].requests)
	}
	return cause{id: findingID("cannot-run", r.local.namespace, r.local.name, r.share.flavor), at: r.local.Pos}
}

// whyInactive finds the cause for a ClusterQueue that Kueue has switched off.
func (m *measurer) whyInactive(queue *holder) cause {
	id := findingID("inactive", queue.name)
	if why, isMissing := m.missingFor(queue); isMissing {
		return why
	}
	if check, _ := m.brokenCheck(queue); check != nil {
		return because(id, check.at("spec.parameters"), "the %s is inactive", check)
	}
	if len(checksOf(queue.document)) > 0 {
		return because(id, queue.at(checksField(queue.document)), "Kueue does not allow these admission checks on the %s", queue.document)
	}
	return cause{id: id, at: queue.Pos}
}

// missingFor finds something that a ClusterQueue needs, and that does not exist.
func (c *configuration) missingFor(queue *holder) (_ cause, isMissing bool) {
	id := findingID("inactive", queue.name)
	missing := func(at yamlfile.Pos, kind, name string) (cause, bool) {
		return because(id, at, "there is no %s %q%s", kind, name, suggestion(name, c.namesOf(kind))), true
	}
	for _, share := range queue.shares {
		switch f := c.flavors[share.flavor]; {
		case f == nil:
			return missing(queue.at(share.field+".name"), "ResourceFlavor", share.flavor)
		case f.spec.TopologyName != "" && c.find("Topology", f.spec.TopologyName) == nil:
			return missing(f.at("spec.topologyName"), "Topology", f.spec.TopologyName)
		}
	}
	for _, use := range checksOf(queue.document) {
		check := c.find(admissionCheckKind.Kind, use.name)
		if check == nil {
			return missing(queue.at(checksField(queue.document)), admissionCheckKind.Kind, use.name)
		}
		kind, name := check.Get("spec", "parameters", "kind").Text(), check.Get("spec", "parameters", "name").Text()
		switch controller, known := c.controllerOf(use.name), []string{multiKueueController, provisioningController}; {
		case !isKueues(controller):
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
	id, at := findingID("namespace-selector", r.local.namespace, r.local.name), r.queue.at("spec.namespaceSelector")
	if r.queue.spec.NamespaceSelector == nil {
		return because(id, at, "the %s has no namespaceSelector, and so takes no namespace; {} takes all", r.queue.document)
	}
	return because(id, at, "the namespaceSelector of the %s does not match %s", r.queue.document, m.whereLabels(r.local))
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
	return because(findingID("flavors-conflict", first.queue.name, first.share.flavor, other.share.flavor), first.queue.at(first.field+".name"),
		"it needs the topology-aware %s and the %s of another resource group, and Kueue gives no pod both; cover these resources in one group", first.flavor.document, other.flavor.document)
}

func whyNoQuota(p *probe) cause {
	r, charged := p.row, p.sets[0].charged()
	for _, name := range resourcesOf(charged) {
		owner := p.sets[0].shape.rowOf(name)
		if owner == nil || owner.most[name] >= charged[name] {
			continue
		}
		why := because(findingID("no-quota", r.queue.name, owner.share.flavor, string(name)), owner.quotaAt(name),
			"the %s can get at most %s %s", r.queue.document, quantityText(name, owner.most[name]), name)
		if cohort, field := r.queue.parentName(); owner.nominal[name] == 0 && cohort != "" && len(r.queue.parent.children) == 1 {
			why.at, why.hint = r.queue.at(field), fmt.Sprintf("%s, and is alone in the cohort %q", why.hint, cohort)
		}
		return why
	}
	return cause{id: findingID("no-quota", r.queue.name, r.share.flavor), at: r.queue.at("spec.resourceGroups")}
}

// whyNoNode narrows the nodes down, one condition at a time, until none is left.
func (m *measurer) whyNoNode(s shape, asked capacity.Amounts) cause {
	r := s.rows[0]
	id := findingID("no-node", r.share.flavor)
	nodes := slices.DeleteFunc(slices.Clone(r.site.nodes), func(node capacity.Node) bool { return node.Spec.Unschedulable || !capacity.Ready(node.Node) })
	narrow := func(keep func(capacity.Node) bool) bool {
		nodes = slices.DeleteFunc(nodes, func(node capacity.Node) bool { return !keep(node) })
		return len(nodes) > 0
	}
	for _, f := range s.flavors() {
		isSelected := func(node capacity.Node) bool {
			return f.selects(node.Labels) && !node.Status.Allocatable.Cpu().IsZero()
		}
		if slices.ContainsFunc(r.site.nodes, isSelected) && !slices.ContainsFunc(nodes, isSelected) {
			return because(findingID("no-node", f.name), f.at("spec.nodeLabels"), "all nodes of the %s are cordoned or not ready", f.document)
		}
		if !slices.ContainsFunc(nodes, isSelected) {
			return because(findingID("no-node", f.name), f.at("spec.nodeLabels"), "no node has the labels of the %s: %s; %s", f.document, labels.Set(f.spec.NodeLabels), poolRemedy)
		}
	}
	for _, f := range s.flavors() {
		if !narrow(func(node capacity.Node) bool { return f.selects(node.Labels) }) {
			return because(findingID("flavors-conflict", r.flavor.name, f.name), r.flavor.at("spec.nodeLabels"),
				"it gets the labels of both the %s (%s) and the %s at %s (%s), and no node has them all",
				r.flavor.document, labels.Set(r.flavor.spec.NodeLabels), f.document, f.at("spec.nodeLabels"), labels.Set(f.spec.NodeLabels))
		}
	}
	for _, name := range resourcesOf(withoutZeros(asked)) {
		if !narrow(func(node capacity.Node) bool { return node.Free[name] >= asked[name] }) {
			at := r.flavor.Pos
			if owner := s.rowOf(name); owner != nil {
				at = owner.quotaAt(name)
			}
			return because(findingID(id, string(name)), at, "no node with the labels of %s has %s %s", describeFlavors(s), quantityText(name, asked[name]), name)
		}
	}
	tolerations, first := s.allTolerations(), nodes[0]
	if !narrow(func(node capacity.Node) bool { return capacity.Tolerates(tolerations, node.Spec.Taints) }) {
		taint := first.Spec.Taints[slices.IndexFunc(first.Spec.Taints, func(t corev1.Taint) bool { return !capacity.Tolerates(tolerations, []corev1.Taint{t}) })]
		why := because(id, r.flavor.at("spec.tolerations"), "the %s does not tolerate its nodes' taint %s", r.flavor.document, taint.ToString())
		if s.hasTopology() && r.site.toleratesDevices && asked[corev1.ResourceName(taint.Key)] > 0 {
			why.hint += "; the API server would add that toleration to the pod, but under a topology Kueue chooses the nodes before there is one"
		}
		return why
	}
	for i, level := range r.flavor.levels {
		if !narrow(func(node capacity.Node) bool { return node.Labels[level] != "" }) {
			at := m.find("Topology", r.flavor.spec.TopologyName).at(fmt.Sprintf("spec.levels[%d]", i))
			return because(id, at, "no node of the %s has the label %s", r.flavor.document, level)
		}
	}
	return cause{id: id, at: r.flavor.Pos}
}

func describeFlavors(s shape) string {
	var parts []string
	for _, f := range s.flavors() {
		parts = append(parts, fmt.Sprintf("the %s at %s", f.document, f.Pos))
	}
	return strings.Join(parts, " and ")
}
