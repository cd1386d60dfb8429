package sim

import (
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Pointer is a pointer to a Go type of an API object.
type Pointer[T any] interface {
	*T
	metav1.Object
}

// List returns the world's objects of a type, the oldest first. They are shared: change them only through Update.
func List[T any](w *World) []*T {
	entries := w.store.entries(kindOf[T](w))
	objects := make([]*T, len(entries))
	for i, e := range entries {
		objects[i] = typed[T](w, e)
	}
	return objects
}

// Get returns one object, or nil.
func Get[T any](w *World, namespace, name string) *T {
	return typed[T](w, w.store.named(objectKey{kindOf[T](w), namespace, name}))
}

// ByController groups the objects of a type by the UID of their controlling owner.
func ByController[T any, P Pointer[T]](w *World) map[types.UID][]*T {
	groups := map[types.UID][]*T{}
	for _, object := range List[T](w) {
		if owner := metav1.GetControllerOfNoCopy(P(object)); owner != nil {
			groups[owner.UID] = append(groups[owner.UID], object)
		}
	}
	return groups
}

// Objects returns the world's objects of the given kinds, as they came from the API server. Without arguments, it returns all objects.
func (w *World) Objects(kinds ...kube.Kind) []*kube.Object {
	entries := w.store.entries(kinds...)
	objects := make([]*kube.Object, len(entries))
	for i, e := range entries {
		objects[i] = e.object
	}
	return objects
}

// Object returns the latest state of an object, or nil once it is gone.
func (w *World) Object(uid types.UID) *kube.Object {
	if e := w.store.withUID(uid); e != nil {
		return e.object
	}
	return nil
}

// Created returns when an object was created, on the world's clock.
func (w *World) Created(object metav1.Object) time.Time {
	if e := w.store.withUID(object.GetUID()); e != nil {
		return e.created
	}
	return w.Now()
}

// Order returns an object's position in the order of creation. Unlike Created, it distinguishes objects that were created at the same instant.
func (w *World) Order(object metav1.Object) int {
	if e := w.store.withUID(object.GetUID()); e != nil {
		return e.order
	}
	return 0
}

// OwnerExists reports whether an owner exists. It asks the API server if the world has never seen that owner.
func (w *World) OwnerExists(owner metav1.OwnerReference, namespace string) bool {
	if known := w.store.withUID(owner.UID) != nil; known || w.store.isGone(owner.UID) {
		return known
	}
	found, err := w.client.Get(w.ctx, kube.KindOf(owner.APIVersion, owner.Kind), namespace, owner.Name)
	if err != nil {
		return !apierrors.IsNotFound(err)
	}
	return found.GetUID() == owner.UID
}

// ControlledBy returns the owner references for an object that a controller creates for this owner.
func (w *World) ControlledBy(owner metav1.Object) []metav1.OwnerReference {
	var kind kube.Kind
	if object := w.Object(owner.GetUID()); object != nil {
		kind = object.GroupVersionKind()
	}
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)}
}

func kindOf[T any](w *World) kube.Kind {
	if kind, ok := w.kinds[reflect.TypeFor[T]()]; ok {
		return kind
	}
	if object, ok := any(new(T)).(runtime.Object); ok {
		if kinds, _, err := scheme.Scheme.ObjectKinds(object); err == nil {
			return kinds[0]
		}
	}
	// The component that defines this type is not installed, so return a kind that has no objects.
	return kube.Kind{Kind: reflect.TypeFor[T]().String()}
}

func typed[T any](w *World, e *entry) *T {
	if e == nil {
		return nil
	}
	w.store.mu.Lock()
	object, ok := e.typed.(*T)
	w.store.mu.Unlock()
	if ok {
		return object
	}
	object, err := kube.Typed[T](e.object)
	if err != nil {
		w.fail(e.object, fmt.Errorf("the simulation cannot read %s: %w", kube.Describe(e.object), err))
	}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	e.typed = object
	return object
}
