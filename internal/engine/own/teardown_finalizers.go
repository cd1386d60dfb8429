package own

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// finalizeCustomObjects deletes a custom object before its namespace if the object, or one of its dependents, has a finalizer.
// A namespace that is being deleted accepts no new object, and KubeRay needs to create a Job to finalize a RayCluster.
// A finalizer that remains is not an error yet. Deleting the namespace may release it, and otherwise that later stage reports it.
func (t *Teardown) finalizeCustomObjects(ctx context.Context) error {
	var owners, held []*kube.Object
	finalized := slices.DeleteFunc(t.Seen(), func(object *kube.Object) bool { return len(object.GetFinalizers()) == 0 })
	for _, manifest := range t.Tracker.Manifests() {
		if scheme.Scheme.Recognizes(manifest.GroupVersionKind()) || !t.Tracker.OwnsNamespace(manifest.GetNamespace()) {
			continue
		}
		object, err := t.read(ctx, manifest)
		if err != nil {
			continue
		}
		t.madeProgress()
		family := slices.DeleteFunc(slices.Clone(finalized), func(other *kube.Object) bool { return !metav1.IsControlledBy(other, object) })
		if len(object.GetFinalizers()) > 0 {
			family = append(family, object)
		}
		if len(family) > 0 {
			owners, held = append(owners, object), append(held, family...)
		}
	}
	if len(owners) == 0 {
		return nil
	}
	defer t.announce("waiting for the finalizers of", held)()
	if _, err := t.delete(ctx, owners); err != nil {
		return err
	}
	_ = t.waitOnce(ctx, min(30*time.Second, t.Timeout/4), held)
	// Check the namespaces again, because other users may have created objects in them during the wait.
	return t.keepNamespacesInUse(ctx)
}

// releasePods finds the session's pods that have a controller's finalizer, and deletes their dependents. This breaks a deadlock: Kueue keeps its finalizer on
// the pods of a group until their Workload is gone, and Kubernetes removes the Workload only after those pods.
func (t *Teardown) releasePods(ctx context.Context) error {
	pods := slices.DeleteFunc(t.ownedPods(), func(pod *kube.Object) bool {
		return !slices.ContainsFunc(pod.GetFinalizers(), func(name string) bool { return name != batchv1.JobTrackingFinalizer })
	})
	held := kube.UIDs(pods)
	isHeld := func(owner metav1.OwnerReference) bool { return held.Has(owner.UID) }
	var dependents []*kube.Object
	for _, namespace := range kube.NamespacesOf(pods) {
		objects, _ := t.Client.Inventory(ctx, namespace, "")
		t.madeProgress()
		for _, object := range objects {
			t.Tracker.Observe(object)
			if slices.ContainsFunc(object.GetOwnerReferences(), isHeld) && t.Tracker.IsSoleOwner(object) {
				dependents = append(dependents, object)
			}
		}
	}
	_, err := t.delete(ctx, dependents)
	return err
}
