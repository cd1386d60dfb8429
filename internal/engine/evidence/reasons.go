package evidence

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// reasonsShown limits how many conditions, and how many events, a message lists.
const reasonsShown = 8

// relatedTo returns the objects of a failure and all their dependents, of any kind, because the reason why an object waits is often on a dependent that no step
// names. If the failure names no object, relatedTo starts from the objects that the scenario applied.
func (c *Collector) relatedTo(ctx context.Context, failed []*kube.Object, gathered map[kube.Kind][]*kube.Object) []*kube.Object {
	related := slices.Clone(failed)
	if len(related) == 0 {
		for _, manifest := range c.Ownership.Manifests() {
			if i := slices.IndexFunc(gathered[manifest.GroupVersionKind()], func(o *kube.Object) bool { return kube.KeyOf(o) == kube.KeyOf(manifest) }); i >= 0 {
				related = append(related, gathered[manifest.GroupVersionKind()][i])
			}
		}
	}
	namespaces := sets.New[string]()
	for _, object := range related {
		namespaces.Insert(object.GetNamespace())
	}
	dependents := map[types.UID][]*kube.Object{}
	for _, namespace := range sets.List(namespaces.Delete("")) {
		// The error is ignored, because few users may list every kind.
		objects, _ := c.Source.Client().Inventory(ctx, namespace, "")
		for _, object := range objects {
			for _, owner := range object.GetOwnerReferences() {
				dependents[owner.UID] = append(dependents[owner.UID], object)
			}
		}
	}
	seen := kube.UIDs(related)
	for i := 0; i < len(related); i++ {
		for _, dependent := range dependents[related[i].GetUID()] {
			if !seen.Has(dependent.GetUID()) {
				seen.Insert(dependent.GetUID())
				related = append(related, dependent)
			}
		}
	}
	return related
}

// explainingConditions lists the conditions that have a message, starting with those that are not true. It lists identical conditions only once.
func explainingConditions(objects []*kube.Object) string {
	var notTrue, others []string
	said := sets.New[string]()
	for _, object := range objects {
		for _, condition := range kube.Entries(object, "status", "conditions") {
			field := func(name string) string { return kube.Field[string](condition, name) }
			statement := strings.TrimSpace(field("type")+"="+field("status")+" "+field("reason")) + ": " + field("message")
			if field("message") == "" || said.Has(statement) {
				continue
			}
			said.Insert(statement)
			line := fmt.Sprintf("\n  %s %s %s", object.GetKind(), object.GetName(), statement)
			if field("status") == string(metav1.ConditionTrue) {
				others = append(others, line)
			} else {
				notTrue = append(notTrue, line)
			}
		}
	}
	lines := slices.Concat(notTrue, others)
	if len(lines) == 0 {
		return ""
	}
	return "\nconditions:" + strings.Join(lines[:min(len(lines), reasonsShown)], "")
}

// recentEvents lists the latest events about the given objects, and the latest Warning events about any object.
func recentEvents(events, about []*kube.Object) string {
	uids := kube.UIDs(about)
	events = slices.DeleteFunc(slices.Clone(events), func(event *kube.Object) bool {
		uid := types.UID(kube.Field[string](event, "involvedObject", "uid"))
		return kube.Field[string](event, "type") != corev1.EventTypeWarning && !uids.Has(uid)
	})
	if len(events) == 0 {
		return "\nrecent events: none"
	}
	// Warnings sort last, so that the routine events of many pods cannot crowd them out.
	slices.SortFunc(events, func(a, b *kube.Object) int {
		return cmp.Or(cmp.Compare(kube.Field[string](a, "type"), kube.Field[string](b, "type")), byVersion(a, b))
	})
	events = events[max(len(events)-reasonsShown, 0):]
	slices.SortFunc(events, byVersion)
	text := "\nrecent events:"
	for _, event := range events {
		field := func(path ...string) string { return kube.Field[string](event, path...) }
		text += fmt.Sprintf("\n  %s %s %s %s: %s", field("type"), field("involvedObject", "kind"), field("involvedObject", "name"), field("reason"), field("message"))
	}
	return text
}

func byVersion(a, b *kube.Object) int {
	return cmp.Compare(kube.Version(a.GetResourceVersion()), kube.Version(b.GetResourceVersion()))
}
