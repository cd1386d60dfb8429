package own

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Kubernetes takes five seconds to remove even an empty namespace, and twice that for one with pods.
// So teardown empties the session's namespaces itself, and lets the next scenario begin before they are gone.

// splitOffNamespaces separates the namespaces whose names have the session's ID. No later scenario needs to wait for those.
func (t *Teardown) splitOffNamespaces(objects []*kube.Object) (namespaces, others []*kube.Object) {
	for _, object := range objects {
		if !t.Cluster.VirtualClock && object.GroupVersionKind() == kube.Namespace && strings.Contains(object.GetName(), t.Tracker.id) {
			namespaces = append(namespaces, object)
		} else {
			others = append(others, object)
		}
	}
	return namespaces, others
}

// empty deletes namespaces, and then the objects in them that the session knows of. It returns those objects.
func (t *Teardown) empty(ctx context.Context, namespaces []*kube.Object) (contents []*kube.Object, err error) {
	if t.emptied, err = t.delete(ctx, namespaces); err != nil {
		return nil, err
	}
	defer t.announce("deleting the objects in", namespaces)()
	names, known := kube.NamespacesOf(namespaces), map[kube.Key]*kube.Object{}
	for _, object := range slices.Concat(t.Tracker.Manifests(), t.Seen()) {
		if slices.Contains(names, object.GetNamespace()) && !kube.IsEvent(object) {
			known[kube.KeyOf(object)] = object
		}
	}
	// Ignore the error. An object that cannot be deleted, for example for lack of permission, is removed with its namespace.
	contents, _ = t.delete(ctx, slices.SortedFunc(maps.Values(known), kube.ByName))
	t.leftInNamespace = len(contents) < len(known)
	return contents, nil
}

func (t *Teardown) waitForNamespaces(ctx context.Context) error {
	if len(t.emptied) == 0 {
		return nil
	}
	defer t.announce("waiting for the removal of", t.emptied)()
	return t.explainTimeout(t.waitTwice(ctx, t.emptied))
}
