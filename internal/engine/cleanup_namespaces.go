package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Kubernetes takes five seconds to remove even an empty namespace, and twice that for one with pods.
// So teardown empties the scenario's namespaces itself, and lets the next scenario begin before they are gone.

// splitOffNamespaces separates the namespaces whose names no other scenario can want. Nothing that comes later may depend on their end.
func (c *cleanup) splitOffNamespaces(objects []*kube.Object) (namespaces, others []*kube.Object) {
	if c.info.VirtualClock {
		return nil, objects
	}
	for _, object := range objects {
		if object.GroupVersionKind() == kube.Namespace && strings.Contains(object.GetName(), c.cache.ownership.id) {
			namespaces = append(namespaces, object)
		} else {
			others = append(others, object)
		}
	}
	return namespaces, others
}

// empty begins the deletion of namespaces, and deletes what the scenario is known to have in them. It returns all of that.
func (c *cleanup) empty(ctx context.Context, namespaces []*kube.Object) (contents []*kube.Object, err error) {
	if c.emptied, err = c.delete(ctx, namespaces); err != nil {
		return nil, err
	}
	defer c.waiter.announce("deleting the objects in " + names(namespaces))()
	known := maps.Clone(c.writer.applied)
	for _, object := range c.cache.namespaced() {
		known[keyOf(object)] = object
	}
	for _, object := range slices.SortedFunc(maps.Values(known), byName) {
		isInside := slices.ContainsFunc(namespaces, func(namespace *kube.Object) bool { return namespace.GetName() == object.GetNamespace() })
		// What cannot be deleted, as for lack of rights, goes with its namespace.
		if isInside && !kube.IsEvent(object) && c.sandbox.Client().Delete(ctx, object) == nil {
			contents = append(contents, object)
			c.noteProgress()
		} else if isInside && !kube.IsEvent(object) {
			c.mustAwaitNamespaces = true
		}
	}
	return contents, nil
}

// canLeaveEarly reports whether the scenario's turn may end while its emptied namespaces are still there.
func (c *cleanup) canLeaveEarly() bool {
	return len(c.emptied) > 0 && !c.mustAwaitNamespaces && len(c.after) == 0 && !slices.ContainsFunc(c.writer.outside, isCRD)
}

func (c *cleanup) awaitNamespaces(ctx context.Context) error {
	if len(c.emptied) == 0 {
		return nil
	}
	defer c.waiter.announce("waiting for the end of " + names(c.emptied))()
	return kube.NameTeardownLimit(c.awaitRemoval(ctx, c.emptied), c.timeout)
}
