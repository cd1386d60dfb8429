package engine

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

type objectKey struct{ group, kind, namespace, name string }

func keyOf(object *kube.Object) objectKey {
	return objectKey{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

// write creates an object, or updates one that the scenario wrote before.
func (r *Run) write(client *kube.Client, object *kube.Object) error {
	kube.AddLabels(object, r.labels())
	key := keyOf(object)
	if last := r.applied[key]; last != nil {
		current, err := r.client.Get(r.ctx, object.GroupVersionKind(), key.namespace, key.name)
		if err == nil {
			err = r.checkOwned(current)
		}
		if err == nil {
			if _, err = client.Reapply(r.ctx, last, object, current); err == nil {
				r.applied[key] = object
			}
		}
		if !apierrors.IsNotFound(err) {
			return err
		}
	}
	// Noted first, because the write may land although its answer never comes.
	if !locked(r.sight, func() bool { return r.sight.namespaces[key.namespace] }) {
		r.outside = append(r.outside, object)
	}
	created, err := client.Create(r.ctx, object)
	if apierrors.IsAlreadyExists(err) {
		created, err = r.adopt(object)
	}
	if err != nil {
		return err
	}
	r.applied[key], r.made[created.GetUID()] = object, true
	return r.created(object)
}

// adopt accepts an object that exists because an earlier try of the same request landed.
func (r *Run) adopt(object *kube.Object) (*kube.Object, error) {
	found, err := r.client.Get(r.ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
	if err == nil && labelsOf(found)[kube.ScenarioLabel] != r.id {
		return nil, errors.New("it exists already, and this scenario did not create it; put ${{ id }} into a cluster-wide name, or use patch")
	}
	return found, err
}

func (r *Run) checkOwned(object *kube.Object) error {
	if !locked(r.sight, func() bool { return r.sight.owns(object) }) {
		return fmt.Errorf("%s is not this scenario's, so it stays as it is", kube.Describe(object))
	}
	return nil
}

func (r *Run) created(object *kube.Object) error {
	switch kind := object.GroupVersionKind(); {
	case kind == kube.Namespace:
		locked(r.sight, func() bool { r.sight.namespaces[object.GetName()] = true; return true })
		return r.followIn([]string{object.GetName()}, r.everywhere)
	case kind == kube.CRD:
		return r.client.AwaitCRD(r.ctx, object)
	case object.GetNamespace() != r.namespace:
		return r.follow(kind, object.GetNamespace())
	}
	return nil
}
