package origin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// InNamespace returns the objects in a namespace that belong to other users, and would be deleted with it.
func (c *Classifier) InNamespace(ctx context.Context, namespace *kube.Object, contents []*kube.Object) (others []*kube.Object) {
	for _, object := range contents {
		if object.GetNamespace() == namespace.GetName() && object.GetDeletionTimestamp() == nil && c.BelongsToOtherUser(object) && !c.isInEveryNamespace(ctx, object, namespace) {
			others = append(others, object)
		}
	}
	return others
}

// isInEveryNamespace reports whether the cluster adds this object to each new namespace, as a service mesh does with its certificate.
// Such an object is created soon after its namespace, and the same client has created objects of the same name in other namespaces.
func (c *Classifier) isInEveryNamespace(ctx context.Context, object, namespace *kube.Object) bool {
	const (
		soon     = time.Minute
		minTwins = 2
	)
	kind, name := object.GroupVersionKind(), object.GetName()
	if kind == kube.ServiceAccount && name == "default" || kind == kube.ConfigMap && name == "kube-root-ca.crt" {
		return true
	}
	authors := authorsOf(object)
	if len(authors) == 0 || slices.ContainsFunc(authors, isTool) || object.GetLabels()[kube.RunLabel] != "" ||
		object.GetCreationTimestamp().Sub(namespace.GetCreationTimestamp().Time) > soon {
		return false
	}
	twins, err := c.client.List(ctx, kube.Scope{Kind: kind, Name: name})
	if apierrors.IsForbidden(err) {
		// Assume that it is. Otherwise teardown would keep every namespace of a user who may not list objects in other namespaces.
		return true
	}
	twins = slices.DeleteFunc(twins, func(twin *kube.Object) bool {
		return twin.GetName() != name || c.namespaces.Has(twin.GetNamespace()) || !slices.Contains(authorsOf(twin), authors[0])
	})
	return len(twins) >= minTwins
}

// OfCRD returns the custom resources that belong to other users, and would be deleted with the CRD.
func (c *Classifier) OfCRD(ctx context.Context, crd *kube.Object) ([]*kube.Object, error) {
	kinds := kube.KindsOf(crd)
	if len(kinds) == 0 {
		return nil, nil
	}
	if served, err := c.client.Serves(kinds[0]); !served {
		return nil, err
	}
	objects, err := c.client.List(ctx, kube.Scope{Kind: kinds[0]})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("cannot tell whether others use %s: %w", kube.Describe(crd), err)
	}
	c.Learn(ctx, objects)
	return slices.DeleteFunc(objects, func(object *kube.Object) bool {
		if object.GetDeletionTimestamp() != nil || c.family.Has(object.GetUID()) {
			return true
		}
		// If the object has an owner outside the run, it belongs to another user too.
		return len(object.GetOwnerReferences()) == 0 && !c.BelongsToOtherUser(object)
	}), nil
}

// Detach removes the owner references that other users put on their objects, so that the garbage collector keeps those objects.
// It returns the family without them. It leaves an object that a controller adopted to Client.Release, because the controller would adopt it again.
func (c *Classifier) Detach(ctx context.Context, family kube.Family) (_ kube.Family, detached []*kube.Object, _ error) {
	var adopted []*kube.Object
	var problems []error
	for _, object := range family.Adopted {
		if !c.hasOwnerFromOthers(object) {
			adopted = append(adopted, object)
			continue
		}
		_, err := c.client.Merge(ctx, object, map[string]any{"metadata": map[string]any{"uid": object.GetUID(), "ownerReferences": nil}})
		if err != nil && !apierrors.IsNotFound(err) {
			problems = append(problems, fmt.Errorf("cannot remove the owner of %s: %w", kube.Describe(object), err))
		}
		detached = append(detached, object)
	}
	return kube.Family{Members: family.Members, Adopted: adopted}, detached, errors.Join(problems...)
}

// Describe lists the first ten objects for a message.
func Describe(objects []*kube.Object) string { return kube.ListFirst(objects, 10, kube.Describe) }
