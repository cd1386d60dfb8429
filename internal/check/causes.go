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

// causeOf finds the line that most likely keeps a row from running, and words a hint, which may be empty.
func (m *measurer) causeOf(r *row, result outcome) (at yamlfile.Pos, hint string) {
	if r.queue == nil {
		name := r.local.spec.ClusterQueue
		return r.local.at("spec.clusterQueue"), fmt.Sprintf(", because there is no ClusterQueue %q%s", name, suggestion(name, m.namesOf("ClusterQueue")))
	}
	if at, hint := m.whyInactive(r.queue); at.File != "" {
		return at, hint
	}
	mentions := func(text string) bool { return strings.Contains(strings.ToLower(result.reason), strings.ToLower(text)) }
	switch {
	case isStopped(r.local.spec.StopPolicy):
		return r.local.at("spec.stopPolicy"), ", because it is stopped"
	case result.by == byKueue && mentions("namespace") && mentions("selector"):
		return m.whyNotSelected(r)
	case mentions("exceeded quota") && r.rules.quota != nil:
		return r.rules.quota.at("spec.hard"), ""
	case r.flavor == nil:
		return r.queue.at("spec.resourceGroups"), ""
	case result.by == byKueue && mentions("insufficient") && mentions("quota"):
		return r.whyNoQuota()
	case result.by == byKueue && mentions("unavailable in ClusterQueue"):
		return r.queue.at(fmt.Sprintf("spec.resourceGroups[%d].coveredResources", r.group)), ", because its namespace adds a request that the queue does not cover"
	case result.by == byScheduler || mentions("topology"):
		return m.whyNoNode(r)
	}
	return r.local.Pos, ""
}

func isStopped(policy string) bool { return policy != "" && policy != "None" }

// whyInactive returns no position if it knows no cause.
func (c *configuration) whyInactive(queue *holder) (at yamlfile.Pos, hint string) {
	missing := func(kind, name string) string {
		return fmt.Sprintf(", because there is no %s %q%s", kind, name, suggestion(name, c.namesOf(kind)))
	}
	for _, share := range queue.shares {
		switch f := c.flavors[share.flavor]; {
		case f == nil:
			return queue.at(share.field + ".name"), missing("ResourceFlavor", share.flavor)
		case f.spec.TopologyName != "" && c.find("Topology", f.spec.TopologyName) == nil:
			return f.at("spec.topologyName"), missing("Topology", f.spec.TopologyName)
		}
	}
	for _, name := range admissionChecksOf(queue.document) {
		if c.find("AdmissionCheck", name) == nil {
			return queue.at(admissionChecksField(queue.document)), missing("AdmissionCheck", name)
		}
	}
	if isStopped(queue.spec.StopPolicy) {
		return queue.at("spec.stopPolicy"), fmt.Sprintf(", because the %s is stopped", queue.document)
	}
	return at, ""
}

func (m *measurer) whyNotSelected(r *row) (at yamlfile.Pos, hint string) {
	at = r.queue.at("spec.namespaceSelector")
	if r.queue.Get("spec", "namespaceSelector").IsNull() {
		return at, fmt.Sprintf(", because the %s has no namespaceSelector, and so takes no namespace; {} takes all", r.queue.document)
	}
	hint = fmt.Sprintf(", because the namespaceSelector of the %s does not match", r.queue.document)
	if namespace := m.find("Namespace", r.local.namespace); namespace != nil {
		return at, fmt.Sprintf("%s the labels at %s", hint, namespace.at("metadata.labels"))
	}
	return at, fmt.Sprintf("%s the namespace at %s", hint, r.local.at("metadata.namespace"))
}

func (r *row) whyNoQuota() (at yamlfile.Pos, hint string) {
	most, asked := r.mostByQuota(), r.smallProbe().total()
	lacking := most.Lacks(asked)
	if _, isOwn := r.nominal[lacking]; !isOwn {
		return r.queue.at("spec.resourceGroups"), ""
	}
	hint = fmt.Sprintf(", because the %s can get at most %s %s", r.queue.document, quantityText(lacking, most[lacking]), lacking)
	if name, field := r.queue.parentName(); r.nominal[lacking] == 0 && name != "" && len(r.queue.parent.children) == 1 {
		return r.queue.at(field), fmt.Sprintf("%s, and is alone in the cohort %q", hint, name)
	}
	return r.quotaAt(lacking), hint
}

func (m *measurer) whyNoNode(r *row) (at yamlfile.Pos, hint string) {
	labelled := slices.DeleteFunc(slices.Clone(m.nodes), func(node capacity.Node) bool {
		return node.Spec.Unschedulable || !labels.SelectorFromSet(r.flavor.spec.NodeLabels).Matches(labels.Set(node.Labels))
	})
	asked := r.smallProbe().total()
	tolerations := slices.Concat(r.template.Spec.Tolerations, r.flavor.spec.Tolerations)
	if len(labelled) == 0 {
		return r.flavor.at("spec.nodeLabels"), fmt.Sprintf(", because no node has the labels of the %s: %s", r.flavor.document, labels.Set(r.flavor.spec.NodeLabels))
	}
	if lacking := capacity.TotalFree(labelled).Lacks(asked); lacking != "" {
		return r.quotaAt(lacking), fmt.Sprintf(", because no node of the %s at %s has %s", r.flavor.document, r.flavor.Pos, lacking)
	}
	for _, node := range labelled {
		for _, taint := range node.Spec.Taints {
			if node.Free.Lacks(asked) == "" && !capacity.Tolerates(tolerations, []corev1.Taint{taint}) {
				return r.flavor.at("spec.tolerations"), fmt.Sprintf(", because the %s does not tolerate its nodes' taint %s", r.flavor.document, taint.ToString())
			}
		}
	}
	for i, level := range r.flavor.levels {
		if !slices.ContainsFunc(labelled, func(node capacity.Node) bool { return node.Labels[level] != "" }) {
			at = m.find("Topology", r.flavor.spec.TopologyName).at(fmt.Sprintf("spec.levels[%d]", i))
			return at, fmt.Sprintf(", because no node of the %s has the label %s", r.flavor.document, level)
		}
	}
	return r.flavor.Pos, ""
}
