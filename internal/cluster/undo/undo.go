// Package undo changes objects that a run did not create. The old value goes onto the object
// in the same write, so that a later sweep can restore it.
package undo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// ChangedByLabel names the run that has changed an object.
const ChangedByLabel = "seatrial.test/changed-by"

const recordAnnotation = "seatrial.test/restore"

// Kinds are those that a run may change.
var Kinds = []kube.Kind{kube.Node, kube.Deployment}

// record leads back to the old state. Taints are apart, because a patch would replace
// the whole list and so drop those that others added meanwhile.
type record struct {
	Patch         json.RawMessage `json:"patch"`
	AddedTaints   []corev1.Taint  `json:"addedTaints,omitempty"`
	RemovedTaints []corev1.Taint  `json:"removedTaints,omitempty"`
}

// Change applies a change to a Node or a Deployment.
func Change[T any](ctx context.Context, client *kube.Client, run string, target *kube.Object, change func(*T)) error {
	return rewrite(ctx, client, target, func(object *kube.Object) (before, after *kube.Object, err error) {
		if err := Unrestored(object); err != nil && object.GetLabels()[ChangedByLabel] != run {
			return nil, nil, err
		}
		typed, err := kube.Typed[T](object)
		if err != nil {
			return nil, nil, err
		}
		before, beforeErr := kube.Untyped(object.GroupVersionKind(), typed)
		change(typed)
		after, err = kube.Untyped(object.GroupVersionKind(), typed)
		if err = errors.Join(beforeErr, err); err != nil {
			return nil, nil, err
		}
		return before, after, note(before, after, run)
	})
}

// Unrestored is an error for an object that a run has changed and not put back.
func Unrestored(object *kube.Object) error {
	if by := object.GetLabels()[ChangedByLabel]; by != "" {
		return fmt.Errorf("run %s changed %s and has not restored it; if that run is dead, use --sweep", by, kube.Describe(object))
	}
	return nil
}

func note(before, after *kube.Object, run string) error {
	var r record
	if err := json.Unmarshal([]byte(cmp.Or(before.GetAnnotations()[recordAnnotation], `{"patch":{}}`)), &r); err != nil {
		return err
	}
	r.AddedTaints, r.RemovedTaints = mergeTaints(r, taintsOf(before), taintsOf(after))
	back, err := diff(withTaints(after, nil), withTaints(before, nil))
	if err == nil {
		r.Patch, err = jsonpatch.MergeMergePatches(back, r.Patch)
	}
	data, encodeErr := json.Marshal(r)
	kube.AddLabels(after, map[string]string{ChangedByLabel: run})
	return errors.Join(err, encodeErr, unstructured.SetNestedField(after.Object, string(data), "metadata", "annotations", recordAnnotation))
}

// Restore puts back what Change changed. An object that is gone or unchanged is no error.
func Restore(ctx context.Context, client *kube.Client, target *kube.Object) error {
	var restored *kube.Object
	err := rewrite(ctx, client, target, func(object *kube.Object) (before, after *kube.Object, err error) {
		restored, err = Original(object)
		return object, restored, err
	})
	if err == nil && target.GroupVersionKind() == kube.Deployment {
		err = tidyReplicaSets(ctx, client, restored)
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Original returns an object as it was before any Change.
func Original(object *kube.Object) (*kube.Object, error) {
	text, changed := object.GetAnnotations()[recordAnnotation]
	if !changed {
		return object, nil
	}
	var r record
	data, err := object.MarshalJSON()
	if err = errors.Join(err, json.Unmarshal([]byte(text), &r)); err == nil {
		data, err = jsonpatch.MergePatch(data, r.Patch)
	}
	original := &kube.Object{}
	if err = errors.Join(err, original.UnmarshalJSON(data)); err != nil {
		return nil, fmt.Errorf("the annotation %s of %s: %w", recordAnnotation, kube.Describe(object), err)
	}
	unstructured.RemoveNestedField(original.Object, "metadata", "labels", ChangedByLabel)
	unstructured.RemoveNestedField(original.Object, "metadata", "annotations", recordAnnotation)
	kept := without(without(taintsOf(object), r.AddedTaints), r.RemovedTaints)
	return withTaints(original, append(kept, r.RemovedTaints...)), nil
}

func rewrite(ctx context.Context, client *kube.Client, target *kube.Object, edit func(*kube.Object) (before, after *kube.Object, err error)) error {
	resource, err := client.ResourceOf(target)
	if err != nil {
		return err
	}
	ctx, cancel := kube.Lingering(ctx)
	defer cancel()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := resource.Get(ctx, target.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		before, after, err := edit(object)
		if err != nil || before == after {
			return err
		}
		// Leaving it out of one side puts the version into the patch, as a precondition.
		before = before.DeepCopy()
		before.SetResourceVersion("")
		patch, err := diff(before, after)
		if err == nil {
			_, err = resource.Patch(ctx, target.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
}

func diff(from, to *kube.Object) ([]byte, error) {
	before, err := from.MarshalJSON()
	after, afterErr := to.MarshalJSON()
	if err = errors.Join(err, afterErr); err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(before, after)
}

func mergeTaints(r record, before, after []corev1.Taint) (added, removed []corev1.Taint) {
	gone, arrived := without(before, after), without(after, before)
	return append(without(r.AddedTaints, gone), without(arrived, r.RemovedTaints)...),
		append(without(r.RemovedTaints, arrived), without(gone, r.AddedTaints)...)
}

func without(taints, others []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool {
		return slices.ContainsFunc(others, func(o corev1.Taint) bool { return o.MatchTaint(&t) && o.Value == t.Value })
	})
}

func taintsOf(object *kube.Object) []corev1.Taint {
	if object.GroupVersionKind() != kube.Node {
		return nil
	}
	node, _ := kube.Typed[corev1.Node](object)
	return node.Spec.Taints
}

func withTaints(object *kube.Object, taints []corev1.Taint) *kube.Object {
	object = object.DeepCopy()
	unstructured.RemoveNestedField(object.Object, "spec", "taints")
	if spec, err := kube.Untyped(kube.Node, &corev1.NodeSpec{Taints: taints}); err == nil && len(taints) > 0 {
		_ = unstructured.SetNestedField(object.Object, spec.Object["taints"], "spec", "taints")
	}
	return object
}
