package sim

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Virtual worlds share one control plane. This file has what a world takes from it, and what it must not leave there.

// Import adds the objects of a scope that belong to no run, such as the default namespace.
func (l *Loop) Import(ctx context.Context, scope kube.Scope) error {
	w := l.World
	w.releaseEventsFor(ctx, scope.Kind)
	if scope.Namespace == w.config.Namespace || l.importedScopes[scope] {
		return nil
	}
	l.importedScopes[scope] = true
	scope.Labels = "!" + kube.RunLabel
	objects, err := w.client.List(ctx, scope)
	for _, object := range objects {
		l.imported[object.GetUID()] = w.Object(object.GetUID()) == nil
		l.record(kube.Change{Object: object})
	}
	return err
}

// Purge removes by force what the world still has under names that another world might use.
// An object stays if its name or namespace holds the unique text, since it goes with the control plane.
func (l *Loop) Purge(ctx context.Context, unique string) error {
	left := slices.DeleteFunc(l.World.Objects(), func(o *kube.Object) bool {
		return l.imported[o.GetUID()] || strings.Contains(o.GetNamespace()+"/"+o.GetName(), unique)
	})
	var problems []error
	// Namespaces come before what is in them, so the reverse order empties them first.
	for _, object := range slices.Backward(left) {
		if err := forceDelete(ctx, l.World.config.Client, object); !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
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
