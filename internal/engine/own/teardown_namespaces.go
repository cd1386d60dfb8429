package own

import (
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// Kubernetes takes five seconds to remove even an empty namespace, and twice that for one with pods.
// So teardown empties the session's namespaces itself, and lets the next scenario begin before they are gone.

// splitOffNamespaces separates the namespaces whose names have the session's ID. No later scenario needs to wait for those.
func (t *Teardown) splitOffNamespaces(objects []*kube.Object) (namespaces, others []*kube.Object) {
	for _, object := range objects {
		if !t.Cluster.IsSimulation() && object.GroupVersionKind() == kube.Namespace && strings.Contains(object.GetName(), t.Tracker.id) {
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
	waiting := t.emptied
	if t.SkipsEmptyNamespaces {
		waiting = lists.Filter(waiting, func(namespace *kube.Object) bool { return !t.isEmpty(ctx, namespace) })
	}
	if len(waiting) == 0 {
		return nil
	}
	defer t.announce("waiting for the removal of", waiting)()
	return t.explainTimeout(t.waitTwice(ctx, waiting))
}

// isEmpty reports whether nothing can keep Kubernetes from removing a deleted namespace. It is false if any kind could not be searched.
func (t *Teardown) isEmpty(ctx context.Context, namespace *kube.Object) bool {
	current, err := t.read(ctx, namespace)
	if err != nil || len(current.GetFinalizers()) > 0 || len(kube.Field[[]any](current, "spec", "finalizers")) > 1 {
		return apierrors.IsNotFound(err)
	}
	left, err := t.Client.Inventory(ctx, namespace.GetName(), "")
	t.madeProgress()
	return err == nil && !slices.ContainsFunc(left, func(object *kube.Object) bool { return len(object.GetFinalizers()) > 0 || !comesWithNamespace(object) })
}

// comesWithNamespace is true for events, and for the objects that Kubernetes puts into every namespace.
func comesWithNamespace(object *kube.Object) bool {
	kind, name := object.GroupVersionKind(), object.GetName()
	return kube.IsEvent(object) || kind == kube.ServiceAccount && name == "default" || kind == kube.ConfigMap && name == "kube-root-ca.crt"
}
