package checker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// standInName is the namespace of a stand-in LocalQueue, unless a selector requires another.
const standInName = "stand-in"

// addStandIns adds the LocalQueues and Namespaces that the files lack. On many platforms a controller or another repository creates them.
func (c *configuration) addStandIns() error {
	for _, queue := range byName(c.clusterQueues) {
		// Skip a queue without a selector, because it accepts no namespace and can only lend its quota.
		if queue.Spec.NamespaceSelector == nil || c.hasLocalQueue(queue) {
			continue
		}
		object := kube.NewObject(kueue.LocalQueue, c.namespaceFor(queue), markerValue(queue.Name))
		if slices.ContainsFunc(c.localQueues, func(local *localQueue) bool {
			return local.Namespace == object.GetNamespace() && local.Name == object.GetName()
		}) {
			object.SetName(markerValue(standInName + "-" + queue.Name))
		}
		object.Object["spec"] = map[string]any{"clusterQueue": queue.Name}
		d, err := c.addStandIn(object, queue.Source.Pos)
		if err != nil {
			return err
		}
		c.read(d)
		c.localQueues[len(c.localQueues)-1].standIn = true
		c.Warnf(check.FindingID("no-localqueue", queue.Name), queue.Source.Pos, "no LocalQueue in the files leads to the %s, so it was measured through the stand-in %s", queue.Source, d)
	}
	slices.SortFunc(c.localQueues, func(a, b *localQueue) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for i, local := range c.localQueues {
		if (i == 0 || c.localQueues[i-1].Namespace != local.Namespace) && c.Find("Namespace", local.Namespace) == nil {
			if err := c.addNamespaceOf(local); err != nil {
				return err
			}
		}
		local.isUnmanaged = !c.isManaged(local.Namespace)
	}
	return nil
}

// namespaceFor chooses the namespace for a ClusterQueue's stand-in LocalQueue. It prefers a Namespace in the files that the queue selects, ideally without
// limits. Otherwise each queue with a non-empty selector gets its own namespace, because the labels that two queues select may conflict.
func (c *configuration) namespaceFor(queue *member) string {
	wanted := labelsFor(queue.Spec.NamespaceSelector, c.policy.ManagedJobsNamespaceSelector)
	selector, err := metav1.LabelSelectorAsSelector(queue.Spec.NamespaceSelector)
	if err != nil || selector.Empty() {
		return cmp.Or(wanted[corev1.LabelMetadataName], standInName)
	}
	selected := slices.DeleteFunc(c.NamesOf("Namespace"), func(name string) bool { return !selector.Matches(c.labelsOf(name)) || !c.isManaged(name) })
	if len(selected) > 0 {
		return selected[max(slices.IndexFunc(selected, func(name string) bool { return c.rulesOf(name).isEmpty() }), 0)]
	}
	return cmp.Or(wanted[corev1.LabelMetadataName], fmt.Sprint(standInName, "-", slices.Index(byName(c.clusterQueues), queue)+1))
}

// addNamespaceOf adds a stand-in Namespace for a LocalQueue, with the labels that its ClusterQueues and Kueue's Configuration select.
func (c *configuration) addNamespaceOf(first *localQueue) error {
	var selectors []*metav1.LabelSelector
	for _, local := range c.localQueues {
		if queue := c.clusterQueues[local.spec.ClusterQueue]; queue != nil && local.Namespace == first.Namespace {
			selectors = append(selectors, queue.Spec.NamespaceSelector)
		}
	}
	wanted := labelsFor(append(selectors, c.policy.ManagedJobsNamespaceSelector)...)
	// The API server sets this label, and nobody can change it.
	delete(wanted, corev1.LabelMetadataName)
	object := kube.NewObject(kube.Namespace, "", first.Namespace)
	assumed := "no labels"
	if len(wanted) > 0 {
		object.SetLabels(wanted)
		assumed = "the labels that the selectors ask for: " + wanted.String()
	}
	at := first.At("metadata.namespace")
	if !first.standIn && (first.Namespace != metav1.NamespaceDefault || len(wanted) > 0) {
		c.Warnf(check.FindingID("no-namespace", first.Namespace), at, "the Namespace %s is not in the files, so it was assumed to have %s%s",
			first.Namespace, assumed, check.Suggestion(first.Namespace, c.NamesOf("Namespace")))
	}
	_, err := c.addStandIn(object, at)
	return err
}

// addStandIn adds an object as a document. Findings about the object get the given position.
func (c *configuration) addStandIn(object *kube.Object, at yamlfile.Pos) (*check.Document, error) {
	node, err := check.NodeOf(object.Object, at)
	if err != nil {
		return nil, err
	}
	d := check.NewDocument(node)
	c.standIns = append(c.standIns, d)
	return d, nil
}

// labelsFor returns labels that match all selectors. Where the selectors contradict each other, the first one wins.
func labelsFor(selectors ...*metav1.LabelSelector) labels.Set {
	byKey := map[string][]labels.Requirement{}
	for _, selector := range selectors {
		// Skip an invalid selector. Kueue refuses it later.
		if converted, err := metav1.LabelSelectorAsSelector(selector); err == nil {
			requirements, _ := converted.Requirements()
			for _, requirement := range requirements {
				byKey[requirement.Key()] = append(byKey[requirement.Key()], requirement)
			}
		}
	}
	found := labels.Set{}
	for key, requirements := range byKey {
		candidates := []labels.Set{{}}
		for _, requirement := range requirements {
			for _, value := range requirement.Values().List() {
				candidates = append(candidates, labels.Set{key: value})
			}
		}
		candidates = append(candidates, labels.Set{key: standInName})
		for _, requirement := range requirements {
			if matching := lists.Filter(candidates, func(set labels.Set) bool { return requirement.Matches(set) }); len(matching) > 0 {
				candidates = matching
			}
		}
		maps.Copy(found, candidates[0])
	}
	return found
}

// labelsOf returns the labels of a namespace in the files, or of its stand-in.
func (c *configuration) labelsOf(namespace string) labels.Set {
	found := labels.Set{}
	for _, d := range slices.Concat(c.Documents, c.standIns) {
		if d.Name == namespace && d.Kind == kube.Namespace {
			for _, field := range d.Get("metadata", "labels").Entries() {
				found[field.Key] = field.Value.Text()
			}
		}
	}
	found[corev1.LabelMetadataName] = namespace
	return found
}

// isManaged reports whether Kueue manages the Jobs of a namespace.
func (c *configuration) isManaged(namespace string) bool {
	if c.policy.ManagedJobsNamespaceSelector == nil {
		return namespace != metav1.NamespaceSystem && namespace != c.policy.namespace
	}
	selector, err := metav1.LabelSelectorAsSelector(c.policy.ManagedJobsNamespaceSelector)
	return err != nil || selector.Matches(c.labelsOf(namespace))
}
