package engine

import (
	"context"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// finalizeCustomObjects deletes the custom objects that a finalizer holds, directly or through a dependent, ahead of their
// namespace. A namespace that is being deleted takes no new object, and KubeRay needs to create a Job to finalize a RayCluster.
// A finalizer that stays is no error yet, because the removal of the namespace may release it, and names it otherwise.
func (c *cleanup) finalizeCustomObjects(ctx context.Context) error {
	var owners, held []*kube.Object
	for _, manifest := range slices.SortedFunc(maps.Values(c.writer.applied), byName) {
		if scheme.Scheme.Recognizes(manifest.GroupVersionKind()) || !c.cache.ownership.ownsNamespace(manifest.GetNamespace()) {
			continue
		}
		object, err := c.writer.read(ctx, manifest)
		if err != nil {
			continue
		}
		c.noteProgress()
		family := append(c.cache.dependentsOf(object), object)
		family = slices.DeleteFunc(family, func(o *kube.Object) bool { return len(o.GetFinalizers()) == 0 })
		if len(family) > 0 {
			owners = append(owners, object)
			held = append(held, family...)
		}
	}
	if len(owners) == 0 {
		return nil
	}
	defer c.waiter.announce("waiting for the finalizers of " + names(held))()
	if _, err := c.delete(ctx, owners); err != nil {
		return err
	}
	_ = c.waitFor(ctx, kube.FinalizerHeadStart(c.timeout), held)
	// Others may have moved in during the wait.
	return c.keepNamespacesInUse(ctx)
}

// releasePods deletes what the scenario's pods own, if a controller holds them by a finalizer. Kueue holds the pods
// of a group until their Workload is gone, while Kubernetes removes a Workload only after those pods.
func (c *cleanup) releasePods(ctx context.Context) error {
	pods := locked(c.cache, func() []*kube.Object { return c.cache.owned(kube.Pod) })
	var dependents []*kube.Object
	for _, namespace := range c.watches.allNamespaces() {
		held := sets.New[types.UID]()
		for _, pod := range pods {
			if pod.GetNamespace() == namespace && slices.ContainsFunc(pod.GetFinalizers(), func(name string) bool { return name != batchv1.JobTrackingFinalizer }) {
				held.Insert(pod.GetUID())
			}
		}
		if held.Len() == 0 {
			continue
		}
		objects, _ := c.sandbox.Client().Inventory(ctx, namespace, "")
		c.noteProgress()
		for _, object := range objects {
			owners := object.GetOwnerReferences()
			isHeld := func(owner metav1.OwnerReference) bool { return held.Has(owner.UID) }
			c.cache.ownership.remember(object)
			if slices.ContainsFunc(owners, isHeld) && c.cache.ownership.isSoleOwner(object) {
				dependents = append(dependents, object)
			}
		}
	}
	_, err := c.delete(ctx, dependents)
	return err
}
