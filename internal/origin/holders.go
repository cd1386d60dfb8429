package origin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// InNamespace returns those of a namespace's contents that are others', and would be deleted with it.
func (j *Judge) InNamespace(ctx context.Context, namespace *kube.Object, contents []*kube.Object) (others []*kube.Object) {
	for _, object := range contents {
		if object.GetNamespace() == namespace.GetName() && object.GetDeletionTimestamp() == nil && j.IsOthers(object) && !j.isInEveryNamespace(ctx, object, namespace) {
			others = append(others, object)
		}
	}
	return others
}

// isInEveryNamespace reports whether the cluster gives an object to each new namespace, as a service mesh does with its certificate.
// Such an object follows its namespace closely, and the same client has made one of the same name in other namespaces.
func (j *Judge) isInEveryNamespace(ctx context.Context, object, namespace *kube.Object) bool {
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
	twins, err := j.client.List(ctx, kube.Scope{Kind: kind, Name: name})
	if apierrors.IsForbidden(err) {
		// A user who may not look into other namespaces would otherwise leave every namespace behind.
		return true
	}
	twins = slices.DeleteFunc(twins, func(twin *kube.Object) bool {
		return twin.GetName() != name || j.namespaces.Has(twin.GetNamespace()) || !slices.Contains(authorsOf(twin), authors[0])
	})
	return len(twins) >= minTwins
}

// OfCRD returns the objects of a CRD that are others', and would be deleted with it. It leaves out those that are removed anyway.
func (j *Judge) OfCRD(ctx context.Context, crd *kube.Object, isRemoved func(*kube.Object) bool) ([]*kube.Object, error) {
	kinds := kube.KindsOf(crd)
	if len(kinds) == 0 {
		return nil, nil
	}
	if served, err := j.client.Serves(kinds[0]); !served {
		return nil, err
	}
	objects, err := j.client.List(ctx, kube.Scope{Kind: kinds[0]})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("cannot tell whether others use %s: %w", kube.Describe(crd), err)
	}
	j.Learn(ctx, objects)
	return slices.DeleteFunc(objects, func(object *kube.Object) bool {
		if object.GetDeletionTimestamp() != nil || isRemoved(object) || j.family.Has(object.GetUID()) {
			return true
		}
		// An owner that is not the run's makes the object somebody else's too.
		return len(object.GetOwnerReferences()) == 0 && !j.IsOthers(object)
	}), nil
}

// Detach removes the owner references that others gave to their objects, so that the garbage collector leaves those objects.
// It returns the family without them. What a controller adopted is left to kube.Release, because the controller would adopt it again.
func (j *Judge) Detach(ctx context.Context, family kube.Family) (_ kube.Family, detached []*kube.Object, _ error) {
	var adopted []*kube.Object
	var problems []error
	for _, object := range family.Adopted {
		if !j.hasOwnerFromOthers(object) {
			adopted = append(adopted, object)
			continue
		}
		_, err := j.client.Merge(ctx, object, map[string]any{"metadata": map[string]any{"uid": object.GetUID(), "ownerReferences": nil}})
		if err != nil && !apierrors.IsNotFound(err) {
			problems = append(problems, fmt.Errorf("cannot remove the owner of %s: %w", kube.Describe(object), err))
		}
		detached = append(detached, object)
	}
	return kube.Family{Members: family.Members, Adopted: adopted}, detached, errors.Join(problems...)
}

// Describe lists the first few of some objects for a message.
func Describe(objects []*kube.Object) string {
	const shown = 10
	var names []string
	for _, object := range objects[:min(len(objects), shown)] {
		names = append(names, kube.Describe(object))
	}
	if len(objects) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(objects)-shown))
	}
	return strings.Join(names, ", ")
}
