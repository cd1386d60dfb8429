package own

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// On an existing cluster, other users can use the session's namespaces and CRDs, and copy its objects. Teardown leaves what is theirs.
// The methods in this file do nothing on a cluster that the run has created.

// isReplaced reports whether an object has the name of one that the session created, but is a different object.
func (t *Teardown) isReplaced(object *kube.Object) bool {
	return t.origins != nil && !t.Tracker.isProvenOwn(object)
}

func (t *Teardown) learn(ctx context.Context, objects []*kube.Object) {
	if t.origins != nil {
		t.origins.Learn(ctx, objects)
	}
}

// keepNamespacesInUse disowns each namespace that holds other users' objects. Teardown then removes the session's objects in it one by one.
func (t *Teardown) keepNamespacesInUse(ctx context.Context) (errs error) {
	if t.origins == nil {
		return nil
	}
	t.learn(ctx, t.seenClusterScoped())
	var namespaces, contents []*kube.Object
	for _, manifest := range t.Tracker.createdOutside() {
		if manifest.GroupVersionKind() != kube.Namespace || !t.Tracker.OwnsNamespace(manifest.GetName()) {
			continue
		}
		var inside []*kube.Object
		namespace, err := t.read(ctx, manifest)
		if err == nil {
			inside, err = t.Client.PermittedInventory(ctx, namespace.GetName())
		} else {
			namespace = manifest
		}
		t.madeProgress()
		t.learn(ctx, append(inside, namespace))
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			errs = errors.Join(errs, fmt.Errorf("%s was not deleted, because it may hold other users' objects: %w", kube.Describe(manifest), err))
			t.keepNamespace(namespace, inside)
		case t.isReplaced(namespace):
			t.keepNamespace(namespace, inside)
		default:
			namespaces, contents = append(namespaces, namespace), append(contents, inside...)
		}
	}
	for _, namespace := range namespaces {
		if others := t.origins.InNamespace(ctx, namespace, contents); len(others) > 0 {
			t.warnAboutKept(namespace, others)
			t.keepNamespace(namespace, contents)
		}
	}
	return errs
}

// keepNamespace disowns a namespace, and marks the session's objects in it for removal.
func (t *Teardown) keepNamespace(namespace *kube.Object, objects []*kube.Object) {
	t.Tracker.disown(namespace)
	for _, object := range objects {
		isCaused := func() bool {
			return t.origins.IsCaused(object) && (t.Tracker.isCreatedOrLabelled(object) || kube.Labels(object)[kube.RunLabel] == nil)
		}
		if object.GetNamespace() == namespace.GetName() && (t.Tracker.isProvenOwn(object) || isCaused()) {
			t.Tracker.BeforeCreate(object)
			t.Tracker.AfterCreate(object)
		}
	}
}

// disownOthers keeps teardown from following the labels and the owner references of other users' objects.
func (t *Teardown) disownOthers(ctx context.Context, candidates []*kube.Object) {
	if t.origins == nil {
		return
	}
	t.learn(ctx, candidates)
	for _, object := range candidates {
		if t.origins.BelongsToOtherUser(object) {
			t.Tracker.disown(object)
		}
	}
	// If another user copied one of the session's objects, a controller may have passed the session's label on to the copy's dependents.
	for _, object := range candidates {
		hasOwner := len(object.GetOwnerReferences()) > 0
		if hasOwner && t.Tracker.isCreatedOrLabelled(object) && !t.Tracker.isProvenOwn(object) && !t.Tracker.IsSoleOwner(object) {
			t.Tracker.disown(object)
		}
	}
}

// detachOthers removes the owner references that point from other users' objects to the session's objects.
func (t *Teardown) detachOthers(ctx context.Context, family kube.Family) (kube.Family, error) {
	if t.origins == nil {
		return family, nil
	}
	family, detached, err := t.origins.Detach(ctx, family)
	if len(detached) > 0 && err == nil {
		t.Warn("teardown kept another user's %s, and removed its reference to an owner that the run created", origin.Describe(detached))
	}
	return family, err
}

// withoutCRDsInUse returns the CRDs for which no other user has created a custom resource.
func (t *Teardown) withoutCRDsInUse(ctx context.Context, crds []*kube.Object) (unused []*kube.Object, errs error) {
	if t.origins == nil {
		return crds, nil
	}
	for _, crd := range crds {
		others, err := t.origins.OfCRD(ctx, crd)
		switch {
		case err != nil:
			errs = errors.Join(errs, err)
		case len(others) > 0:
			t.warnAboutKept(crd, others)
		default:
			unused = append(unused, crd)
		}
	}
	return unused, errs
}

func (t *Teardown) warnAboutKept(kept *kube.Object, others []*kube.Object) {
	t.Warn("teardown kept %s, because the run did not create %s; a sweep removes it once that is gone", kube.Describe(kept), origin.Describe(others))
}
