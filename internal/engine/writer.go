package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// writer creates and updates the scenario's objects, and remembers them for evidence and teardown.
type writer struct {
	sandbox   Sandbox
	cache     *cache
	watches   *watches
	namespace string
	labels    map[string]string
	// timeout bounds the wait for a new namespace.
	timeout time.Duration

	// applied has the last manifest of each object.
	applied map[objectKey]*kube.Object
	// outside has, in order, the objects that deleting the scenario's namespaces would not remove.
	outside []*kube.Object
}

type objectKey struct{ group, kind, namespace, name string }

func keyOf(object *kube.Object) objectKey {
	return objectKey{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

// write creates an object as the given client, or updates one that the scenario wrote before.
func (w *writer) write(ctx context.Context, client *kube.Client, object *kube.Object) error {
	kube.AddLabels(object, w.labels)
	w.labelClaimTemplates(object)
	if err := checkDisruption(ctx, w.sandbox, object); err != nil {
		return err
	}
	guard := takeoverGuard{client: w.sandbox.Client(), ownership: w.cache.ownership, runID: w.labels[kube.RunLabel]}
	if err := guard.check(ctx, object); err != nil {
		return err
	}
	if last := w.applied[keyOf(object)]; last != nil {
		if err := w.update(ctx, client, last, object); !apierrors.IsNotFound(err) {
			return err
		}
	}
	return w.create(ctx, client, object)
}

// labelClaimTemplates marks the claims that a StatefulSet will make in somebody's namespace, so that they can be found when it is gone.
func (w *writer) labelClaimTemplates(object *kube.Object) {
	if w.cache.ownership.ownsNamespace(object.GetNamespace()) {
		return
	}
	for _, template := range kube.ClaimTemplates(object) {
		kube.AddLabels(template, w.labels)
	}
}

func (w *writer) update(ctx context.Context, client *kube.Client, last, object *kube.Object) error {
	current, err := w.read(ctx, object)
	if err != nil {
		return err
	}
	if err := w.cache.ownership.check(current); err != nil {
		return err
	}
	if _, err := client.Reapply(ctx, last, object, current); err != nil {
		return err
	}
	w.applied[keyOf(object)] = object
	return nil
}

func (w *writer) create(ctx context.Context, client *kube.Client, object *kube.Object) error {
	if err := w.watchNamespaceOf(ctx, object); err != nil {
		return err
	}
	// The object is noted first, because the write may succeed although its response is lost.
	if !w.cache.ownership.ownsNamespace(object.GetNamespace()) {
		w.outside = append(w.outside, object)
	}
	created, err := client.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		created, err = w.findEarlierAttempt(ctx, object)
	}
	if err != nil {
		return err
	}
	w.applied[keyOf(object)] = object
	w.cache.onCreate(created)
	return w.afterCreate(ctx, object)
}

// watchNamespaceOf comes before a write, so that the watches see all that controllers do with the object.
func (w *writer) watchNamespaceOf(ctx context.Context, object *kube.Object) error {
	return w.watches.addNamespace(ctx, object.GetNamespace(), true)
}

// findEarlierAttempt accepts an object that exists because an earlier attempt of the same request succeeded.
func (w *writer) findEarlierAttempt(ctx context.Context, object *kube.Object) (*kube.Object, error) {
	found, err := w.read(ctx, object)
	if err == nil && !w.cache.ownership.hasLabel(found) {
		return nil, errors.New("it exists already, and this scenario did not create it; put ${{ id }} into a cluster-wide name, or use patch")
	}
	return found, err
}

// afterCreate returns once the next step can use the object.
func (w *writer) afterCreate(ctx context.Context, object *kube.Object) error {
	switch kind := object.GroupVersionKind(); {
	case kind == kube.Namespace:
		if err := w.watches.addNamespace(ctx, object.GetName(), true); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, w.timeout)
		defer cancel()
		return w.sandbox.AwaitNamespace(ctx, object.GetName())
	case kind == kube.CRD:
		return w.sandbox.Client().AwaitCRD(ctx, object)
	case object.GetNamespace() != w.namespace:
		return w.watches.follow(ctx, kind, object.GetNamespace())
	}
	return nil
}

func (w *writer) read(ctx context.Context, object *kube.Object) (*kube.Object, error) {
	return w.sandbox.Client().Get(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
}

// writeError makes a failed assertion of a write that admission denied. Any other error is the scenario's or the cluster's.
func writeError(at yamlfile.Pos, object *kube.Object, err error) error {
	err = at.Errorf("%s: %w", kube.Describe(object), err)
	if text := err.Error(); strings.Contains(text, "denied the request") || strings.Contains(text, "denied request") {
		return hook.Failf("%s", text)
	}
	return err
}
