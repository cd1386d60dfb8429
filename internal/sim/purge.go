package sim

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Purge ends a world, and removes by force what it still has where another world could meet it. The unique text is in
// the names of the world's nodes and of its own namespaces. Those stay with their contents, and go with the control plane.
func (l *Loop) Purge(ctx context.Context, unique string) error {
	l.dismissFakes()
	left := slices.DeleteFunc(l.World.Objects(), func(o *kube.Object) bool { return l.imported[o.GetUID()] || isPrivate(o, unique) })
	slices.SortStableFunc(left, func(a, b *kube.Object) int { return cmp.Compare(purgeRank(a), purgeRank(b)) })
	var problems []error
	for _, object := range left {
		if err := forceDelete(ctx, l.World.config.Client, object); !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// CanAbandon reports whether nothing could hold up or refuse the deletion of the world's objects.
// An orderly teardown would then show nothing, and Purge is enough.
func (l *Loop) CanAbandon() bool {
	return !slices.ContainsFunc(l.World.Objects(), func(object *kube.Object) bool {
		return !l.imported[object.GetUID()] && l.couldHoldUpTeardown(object)
	})
}

// couldHoldUpTeardown is true of admission rules, of CRDs, and of objects with a finalizer that no fake is sure to release.
func (l *Loop) couldHoldUpTeardown(object *kube.Object) bool {
	kind := object.GroupVersionKind()
	if kind.Group == registrationv1.GroupName || kind == kube.CRD {
		return true
	}
	for _, finalizer := range object.GetFinalizers() {
		if !slices.ContainsFunc(l.World.Models(), func(m *Model) bool { return m.Finalizers[kind] == finalizer }) {
			return true
		}
	}
	return false
}

// dismissFakes takes the fakes out of the world, because the webhook of a stopped one would refuse the removal of a finalizer.
func (l *Loop) dismissFakes() {
	l.World.mu.Lock()
	defer l.World.mu.Unlock()
	l.World.instances = nil
}

// isPrivate reports whether an object can have no effect on another world.
// A unique name is not enough for most kinds: a default PriorityClass acts on everybody's pods, whatever it is called.
func isPrivate(object *kube.Object, unique string) bool {
	if kind := object.GroupVersionKind(); kind == kube.Namespace || kind == kube.Node {
		return strings.Contains(object.GetName(), unique)
	}
	return strings.Contains(object.GetNamespace(), unique)
}

// purgeRank puts admission rules first, because they could refuse the rest, and namespaces and CRDs after what they hold.
func purgeRank(object *kube.Object) int {
	switch kind := object.GroupVersionKind(); {
	case kind.Group == registrationv1.GroupName:
		return 0
	case kind == kube.Namespace, kind == kube.CRD:
		return 2
	}
	return 1
}

func forceDelete(ctx context.Context, client *kube.Client, object *kube.Object) error {
	resource, err := client.ResourceOf(object)
	if err != nil {
		return err
	}
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := resource.Delete(ctx, object.GetName(), now); err != nil {
		return err
	}
	current, err := client.Merge(ctx, object, map[string]any{"metadata": map[string]any{"finalizers": nil}})
	if err != nil || object.GroupVersionKind() != kube.Namespace {
		return err
	}
	unstructured.RemoveNestedField(current.Object, "spec", "finalizers")
	_, err = resource.Update(ctx, current, metav1.UpdateOptions{}, "finalize")
	return err
}
