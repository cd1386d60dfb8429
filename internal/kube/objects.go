package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// Create creates an object, and has the server refuse fields that it does not know.
func (c *Client) Create(ctx context.Context, object *Object) (*Object, error) {
	resource, err := c.ResourceOf(object)
	if err != nil {
		return nil, err
	}
	ctx, cancel := WithGracePeriod(ctx)
	defer cancel()
	return resource.Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
}

// WithGracePeriod returns a context that ends 10 seconds after its parent, so that a write in flight can finish.
// If the write were cancelled, the server could still apply it after teardown has looked for its object.
func WithGracePeriod(parent context.Context) (context.Context, context.CancelFunc) {
	if parent.Err() != nil {
		return parent, func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(10*time.Second, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}

// Merge patches an object as kubectl patch does: with a strategic merge patch for a built-in kind, and a JSON merge patch otherwise.
func (c *Client) Merge(ctx context.Context, object *Object, change map[string]any, subresource ...string) (*Object, error) {
	return c.Patch(ctx, object, Patch{Fields: change, Subresource: path.Join(subresource...)})
}

// Reapply updates an object as kubectl apply does. It removes the fields that the last manifest had and the new one lacks.
func (c *Client) Reapply(ctx context.Context, last, wanted, current *Object) (*Object, error) {
	var documents [3][]byte
	for i, object := range []*Object{last, wanted, current} {
		var err error
		if documents[i], err = json.Marshal(object.Object); err != nil {
			return nil, err
		}
	}
	data, err := threeWayPatch(wanted.GroupVersionKind(), documents[0], documents[1], documents[2])
	if err != nil {
		return nil, err
	}
	var change map[string]any
	if err := utiljson.Unmarshal(data, &change); err != nil {
		return nil, err
	}
	return c.Merge(ctx, current, change)
}

func threeWayPatch(kind Kind, last, wanted, current []byte) ([]byte, error) {
	typed, err := scheme.Scheme.New(kind)
	if err != nil {
		return jsonmergepatch.CreateThreeWayJSONMergePatch(last, wanted, current)
	}
	keys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return nil, err
	}
	return strategicpatch.CreateThreeWayMergePatch(last, wanted, current, keys, true)
}

// mergeTypeOf returns the type of patch that kubectl uses by default.
func mergeTypeOf(object *Object) types.PatchType {
	if scheme.Scheme.Recognizes(object.GroupVersionKind()) {
		return types.StrategicMergePatchType
	}
	return types.MergePatchType
}

// Delete deletes an object and, in the background, its dependents. It returns nil if the object is already gone or was replaced.
func (c *Client) Delete(ctx context.Context, object *Object) error {
	if err := c.delete(ctx, object, metav1.DeletePropagationBackground); !apierrors.IsConflict(err) {
		return err
	}
	return nil
}

func (c *Client) delete(ctx context.Context, object *Object, policy metav1.DeletionPropagation) error {
	resource, err := c.ResourceOf(object)
	if err != nil {
		return err
	}
	options := metav1.DeleteOptions{PropagationPolicy: &policy}
	if uid := object.GetUID(); uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	if err := resource.Delete(ctx, object.GetName(), options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// NewObject returns an object that has only a kind, a namespace and a name.
func NewObject(kind Kind, namespace, name string) *Object {
	object := &Object{}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// AddLabels sets labels and keeps the others.
func AddLabels(object metav1.Object, more map[string]string) {
	object.SetLabels(labels.Merge(object.GetLabels(), more))
}

// Typed converts an object to a Go type, dropping the fields that the type lacks.
func Typed[T any](object *Object) (*T, error) {
	typed := new(T)
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed)
}

// Untyped converts a pointer to a typed Go struct into an Object of the given kind.
func Untyped(kind Kind, typed any) (*Object, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	object := &Object{Object: fields}
	object.SetGroupVersionKind(kind)
	return object, err
}

// ByAge orders objects from oldest to newest. Objects that were created in the same second are ordered by name.
func ByAge(a, b *Object) int {
	return cmp.Or(
		cmp.Compare(Field[string](a, "metadata", "creationTimestamp"), Field[string](b, "metadata", "creationTimestamp")),
		cmp.Compare(a.GetName(), b.GetName()),
	)
}

// Version parses a resource version. Within one kind, a later change has a larger number.
func Version(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version
}

// IsRefusal reports whether an error means that the API server or a webhook rejected an object. It is false for a failure of the cluster.
func IsRefusal(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && !strings.Contains(err.Error(), "failed calling webhook") && status.Status().Code <= http.StatusInternalServerError
}
