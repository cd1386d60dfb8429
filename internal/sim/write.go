package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// A write that fails is logged and retried in a later pass, as a controller would do, so most callers can ignore the result.
// An error that can only be a bug in the fake ends the world.

// Create creates an object and returns it as stored.
func Create[T any](w *World, object *T) (*T, error) {
	untyped, err := kube.Untyped(kindOf[T](w), object)
	if err != nil {
		w.Fail(err)
		return nil, err
	}
	created, err := w.CreateObject(untyped)
	if err != nil {
		return nil, err
	}
	return typed[T](w, w.store.withUID(created.GetUID())), nil
}

// Ensure creates an object, unless the world already has one of its kind and name.
func Ensure[T any, P Pointer[T]](w *World, object P) {
	if Get[T](w, object.GetNamespace(), object.GetName()) == nil {
		_, _ = Create[T](w, object)
	}
}

// CreateObject is like Create, for a kind without a Go type.
func (w *World) CreateObject(object *kube.Object) (*kube.Object, error) {
	if label := w.runLabel(object); label != nil {
		kube.AddLabels(object, label)
	}
	resource, err := w.client.ResourceOf(object)
	var created *kube.Object
	if err == nil {
		created, err = resource.Create(w.ctx, object, metav1.CreateOptions{})
	}
	if err != nil {
		w.retryLater("create", object, err)
		return nil, err
	}
	if created.GroupVersionKind() == kube.Namespace {
		w.mu.Lock()
		w.made = append(w.made, created.GetName())
		w.mu.Unlock()
	}
	w.audit(created.GroupVersionKind(), nil)
	return created, nil
}

// runLabel returns the run label for an object outside the world's namespace. The label keeps other virtual worlds from importing the object.
func (w *World) runLabel(object metav1.Object) map[string]string {
	if w.followsCluster() || object.GetNamespace() == w.config.Namespace {
		return nil
	}
	return map[string]string{kube.RunLabel: w.config.Run}
}

// Update applies change to a copy of the object's latest state, and writes the difference, if any.
// It returns the new state, or nil if the write failed or the object is gone.
func Update[T any, P Pointer[T]](w *World, object P, change func(*T)) *T {
	return update(w, object, change)
}

// UpdateStatus is like Update, for the status subresource.
func UpdateStatus[T any, P Pointer[T]](w *World, object P, change func(*T)) *T {
	return update(w, object, change, "status")
}

func update[T any](w *World, object metav1.Object, change func(*T), subresource ...string) *T {
	e := w.store.withUID(object.GetUID())
	if e == nil {
		return nil
	}
	changed := new(T)
	before, err := json.Marshal(typed[T](w, e))
	if err = errors.Join(err, utiljson.Unmarshal(before, changed)); err != nil {
		w.Fail(err)
		return nil
	}
	change(changed)
	if !w.patch(e.object, before, changed, subresource) {
		return nil
	}
	return typed[T](w, w.store.withUID(object.GetUID()))
}

// UpdateObject is like Update, for a kind without a Go type. It reports whether the object is now in the desired state.
func (w *World) UpdateObject(object metav1.Object, change func(*kube.Object), subresource ...string) bool {
	current := w.Object(object.GetUID())
	if current == nil {
		return false
	}
	before, err := json.Marshal(current.Object)
	if err != nil {
		w.Fail(err)
		return false
	}
	changed := current.DeepCopy()
	change(changed)
	return w.patch(current, before, changed.Object, subresource)
}

// SetFinalizer adds or removes a finalizer, and reports whether the object is now in the desired state.
func (w *World) SetFinalizer(object metav1.Object, finalizer string, wanted bool) bool {
	return slices.Contains(object.GetFinalizers(), finalizer) == wanted || w.UpdateObject(object, func(o *kube.Object) {
		finalizers := slices.DeleteFunc(o.GetFinalizers(), func(name string) bool { return name == finalizer })
		if wanted {
			finalizers = append(finalizers, finalizer)
		}
		o.SetFinalizers(finalizers)
	})
}

// patch sends only the difference, so that fields which the fakes' types lack are preserved.
func (w *World) patch(current *kube.Object, before []byte, changed any, subresource []string) bool {
	after, err := json.Marshal(changed)
	if err == nil && bytes.Equal(before, after) {
		return true
	}
	var patch []byte
	if err == nil {
		patch, err = jsonpatch.CreateMergePatch(before, after)
	}
	if err == nil && w.followsCluster() {
		patch, err = jsonpatch.MergeMergePatches(patch, fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, current.GetResourceVersion()))
	}
	resource, mappingErr := w.client.ResourceOf(current)
	if err = errors.Join(err, mappingErr); err == nil {
		_, err = resource.Patch(w.ctx, current.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, subresource...)
	}
	w.auditPatch(current.GroupVersionKind(), patch)
	return w.HandleWriteResult("update", current, err)
}

// Delete deletes an object in the background. A pod gets its grace period.
func (w *World) Delete(object metav1.Object) {
	if current := w.Object(object.GetUID()); current != nil && current.GetDeletionTimestamp() == nil {
		w.HandleWriteResult("delete", current, w.client.Delete(w.ctx, current))
	}
}

// Kill deletes a pod without a grace period.
func (w *World) Kill(pod metav1.Object) {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.GetUID()))}
	w.HandleWriteResult("delete", pod, w.client.CoreV1().Pods(pod.GetNamespace()).Delete(w.ctx, pod.GetName(), options))
}

// Bind assigns a pod to a node, and reports whether that worked.
func (w *World) Bind(pod *corev1.Pod, node string) bool {
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}
	return w.HandleWriteResult("bind", pod, w.client.CoreV1().Pods(pod.Namespace).Bind(w.ctx, binding, metav1.CreateOptions{}))
}

// HandleWriteResult handles the error of a write that was made through Client, and reports whether the write succeeded.
func (w *World) HandleWriteResult(verb string, object metav1.Object, err error) bool {
	switch {
	case err == nil && w.config.OnWrite != nil:
		w.config.OnWrite(w.current.Name, nil)
	case err == nil:
	case w.followsCluster(), w.ctx.Err() != nil, apierrors.IsForbidden(err), apierrors.IsTimeout(err), strings.Contains(err.Error(), "webhook"):
		w.retryLater(verb, object, err)
	default:
		w.Fail(fmt.Errorf("the fake %s could not %s %s: %w", w.current.Name, verb, object.GetName(), err))
	}
	return err == nil
}

func (w *World) retryLater(verb string, object metav1.Object, err error) {
	const pause = 200 * time.Millisecond
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		w.Logf("cannot %s %s: %v", verb, object.GetName()+object.GetGenerateName(), err)
	}
	if w.followsCluster() || apierrors.IsTimeout(err) {
		w.Reached(w.Now().Add(pause))
		return
	}
	// In a virtual world, a retry can only succeed after something has changed.
	w.noteDenial()
}
