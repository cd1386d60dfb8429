// Package undo changes objects that a run did not create. It first stores the old values on the cluster, so that a later sweep can restore them.
// Nodes and Deployments have them in an annotation. Any other object, and one that is deleted, has a Record.
package undo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// ChangedByLabel names the run that has changed an object.
const ChangedByLabel = "seatrial.test/changed-by"

const recordAnnotation = "seatrial.test/restore"

// Kinds lists the kinds whose objects have their old values in an annotation.
var Kinds = []kube.Kind{kube.Node, kube.Deployment}

// record says how to restore an object. Taints are kept out of the patch, because a merge patch
// replaces the whole list and would drop the taints that others have added since.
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
		if before, err = kube.Untyped(object.GroupVersionKind(), typed); err != nil {
			return nil, nil, err
		}
		change(typed)
		if after, err = kube.Untyped(object.GroupVersionKind(), typed); err != nil {
			return nil, nil, err
		}
		return before, after, addRecord(after, recordOf(before), before, after, run)
	})
}

// Announce stores how to undo a change to a Node or a Deployment that the caller is about to make.
// It adds to the record of the live object, because before may be older than the last announced change.
func Announce(ctx context.Context, client *kube.Client, run string, before, after *kube.Object) error {
	before, after = content(before), content(after)
	after.Object["status"] = before.Object["status"]
	return rewrite(ctx, client, before, func(live *kube.Object) (_, marked *kube.Object, _ error) {
		if err := Unrestored(live); err != nil && live.GetLabels()[ChangedByLabel] != run {
			return nil, nil, err
		}
		marked = live.DeepCopy()
		return live, marked, addRecord(marked, recordOf(live), before, after, run)
	})
}

// IsCopy reports whether an object's restore annotation was copied from another object. Such an object must not be restored.
func IsCopy(object *kube.Object) bool {
	return origin.IsCopied(object, "metadata", "annotations", recordAnnotation)
}

// recordOf returns the record of an object's own changes, or "".
func recordOf(object *kube.Object) string {
	if IsCopy(object) {
		return ""
	}
	return object.GetAnnotations()[recordAnnotation]
}

// Unrestored returns an error if a run has changed the object and not restored it.
func Unrestored(object *kube.Object) error {
	if by := object.GetLabels()[ChangedByLabel]; by != "" && !IsCopy(object) {
		return fmt.Errorf("run %s changed %s and has not restored it; if that run is dead, a sweep of the cluster restores it", by, kube.Describe(object))
	}
	return nil
}

// addRecord adds the run's label to target, and an annotation with the earlier record, extended to undo the change from before to after.
func addRecord(target *kube.Object, earlier string, before, after *kube.Object, run string) error {
	var r record
	if err := json.Unmarshal([]byte(cmp.Or(earlier, `{"patch":{}}`)), &r); err != nil {
		return err
	}
	r.AddedTaints, r.RemovedTaints = mergeTaints(r, taintsOf(before), taintsOf(after))
	back, err := diff(withTaints(after, nil), withTaints(before, nil))
	if err != nil {
		return err
	}
	if r.Patch, err = jsonpatch.MergeMergePatches(back, r.Patch); err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	kube.AddLabels(target, map[string]string{ChangedByLabel: run})
	return unstructured.SetNestedField(target.Object, string(data), "metadata", "annotations", recordAnnotation)
}

// Restore undoes the effect of Change. It is not an error if the object is gone or unchanged.
func Restore(ctx context.Context, client *kube.Client, target *kube.Object) error {
	var restored *kube.Object
	err := rewrite(ctx, client, target, func(object *kube.Object) (before, after *kube.Object, err error) {
		restored, err = Original(object)
		return object, restored, err
	})
	if err == nil && target.GroupVersionKind() == kube.Deployment && !IsCopy(restored) {
		err = cleanUpReplicaSets(ctx, client, restored)
	}
	return ctrlclient.IgnoreNotFound(err)
}

// Original returns an object as it was before any Change.
func Original(object *kube.Object) (*kube.Object, error) {
	text := recordOf(object)
	if text == "" {
		return object, nil
	}
	original, err := applyRecord(object, text)
	if err != nil {
		return nil, fmt.Errorf("the annotation %s of %s: %w", recordAnnotation, kube.Describe(object), err)
	}
	return original, nil
}

func applyRecord(object *kube.Object, text string) (*kube.Object, error) {
	var r record
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return nil, err
	}
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if data, err = jsonpatch.MergePatch(data, r.Patch); err != nil {
		return nil, err
	}
	original := &kube.Object{}
	if err := original.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	unstructured.RemoveNestedField(original.Object, "metadata", "labels", ChangedByLabel)
	unstructured.RemoveNestedField(original.Object, "metadata", "annotations", recordAnnotation)
	kept := without(without(taintsOf(object), r.AddedTaints), r.RemovedTaints)
	return withTaints(original, append(kept, r.RemovedTaints...)), nil
}

// rewrite reads the target, and patches it with the difference between the two states that edit returns. It retries on a conflict.
func rewrite(ctx context.Context, client *kube.Client, target *kube.Object, edit func(*kube.Object) (before, after *kube.Object, err error)) error {
	resource, err := client.ResourceOf(target)
	if err != nil {
		return err
	}
	ctx, cancel := kube.WithGracePeriod(ctx)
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
		// Clearing the resource version on one side puts it into the patch, where it acts as a precondition.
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
	if err != nil {
		return nil, err
	}
	after, err := to.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(before, after)
}

// mergeTaints adds one change to the record's taints. Adding a taint and removing it again cancel out.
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

// cleanUpReplicaSets removes the revisions that a run added to a Deployment's history. They carry the restore
// annotation, because the Deployment controller copies annotations to each ReplicaSet that it uses.
func cleanUpReplicaSets(ctx context.Context, client *kube.Client, deployment *kube.Object) error {
	sets, err := client.List(ctx, kube.Scope{Kind: kube.KindOf("apps/v1", "ReplicaSet"), Namespace: deployment.GetNamespace()})
	for _, set := range sets {
		if _, used := set.GetAnnotations()[recordAnnotation]; !used || !metav1.IsControlledBy(set, deployment) {
			continue
		}
		unstructured.RemoveNestedField(set.Object, "spec", "template", "metadata", "labels", appsv1.DefaultDeploymentUniqueLabelKey)
		if !reflect.DeepEqual(kube.Field[any](set, "spec", "template"), kube.Field[any](deployment, "spec", "template")) {
			err = errors.Join(err, client.Delete(ctx, set))
			continue
		}
		// This is the restored revision, so keep it and remove only the annotation.
		_, mergeErr := client.Merge(ctx, set, map[string]any{"metadata": map[string]any{"annotations": map[string]any{recordAnnotation: nil}}})
		err = errors.Join(err, mergeErr)
	}
	return err
}
