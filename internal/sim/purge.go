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

// Purge ends a world, and force-deletes those of its remaining objects that could affect another world.
// Nodes and namespaces whose names contain unique affect no other world, so they and their contents stay until the control plane stops.
func (l *Loop) Purge(ctx context.Context, unique string) error {
	// Remove the fakes first, because the webhook of a stopped fake would reject the removal of a finalizer.
	l.World.mu.Lock()
	l.World.instances = nil
	l.World.mu.Unlock()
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

// CanAbandon reports whether the normal teardown can be skipped, because nothing could delay or reject the deletion of the world's objects.
// In that case a teardown would find no problem, so Purge is enough.
func (l *Loop) CanAbandon() bool {
	return !slices.ContainsFunc(l.World.Objects(), func(object *kube.Object) bool {
		return !l.imported[object.GetUID()] && l.couldBlockTeardown(object)
	})
}

// couldBlockTeardown is true for admission rules, for CRDs, and for objects with a finalizer that no fake is guaranteed to remove.
func (l *Loop) couldBlockTeardown(object *kube.Object) bool {
	kind := object.GroupVersionKind()
	isForeign := func(finalizer string) bool {
		return !slices.ContainsFunc(l.World.Models(), func(m *Model) bool { return m.Finalizers[kind] == finalizer })
	}
	return kind.Group == registrationv1.GroupName || kind == kube.CRD || slices.ContainsFunc(object.GetFinalizers(), isForeign)
}

// isPrivate reports whether an object can have no effect on another world.
// For most kinds a unique name is not enough: a default PriorityClass affects all pods, whatever its name.
func isPrivate(object *kube.Object, unique string) bool {
	if kind := object.GroupVersionKind(); kind == kube.Namespace || kind == kube.Node {
		return strings.Contains(object.GetName(), unique)
	}
	return strings.Contains(object.GetNamespace(), unique)
}

// purgeRank orders the deletions. Admission rules go first, because they could reject the others. Namespaces and CRDs go after their contents.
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
