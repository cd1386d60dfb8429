package kube

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Family is what the garbage collector removes when some objects are deleted.
type Family struct {
	// Members are those objects and what they caused. An owner comes before its dependents.
	Members []*Object
	// Adopted are dependents that are somebody else's.
	Adopted []*Object
}

// FamilyOf finds, among the candidates, what only the roots own, directly or through others.
// A dependent is somebody else's if it is older than all roots, or if isOthers says so.
func FamilyOf(roots, candidates []*Object, isOthers func(*Object) bool) Family {
	if len(roots) == 0 {
		return Family{}
	}
	family := Family{Members: slices.Clone(roots)}
	oldest := slices.MinFunc(roots, ByAge)
	members, placed := UIDs(roots), UIDs(roots)
	for grown := true; grown; {
		grown = false
		for _, object := range candidates {
			owners := ownerUIDs(object)
			if placed.Has(object.GetUID()) || len(owners) == 0 || !members.HasAll(owners...) {
				continue
			}
			placed.Insert(object.GetUID())
			if IsOlder(object, oldest) || isOthers(object) {
				family.Adopted = append(family.Adopted, object)
				continue
			}
			family.Members = append(family.Members, object)
			members.Insert(object.GetUID())
			grown = true
		}
	}
	return family
}

// Release saves the adopted objects. It deletes their owners without their dependents, from the top, so that no controller
// is left to adopt them again. It returns the members that have lost an owner, which the caller must delete.
func (c *Client) Release(ctx context.Context, family Family, awaitRemoval func(*Object) error) (orphans []*Object, _ error) {
	adopters := sets.New[types.UID]()
	for _, object := range family.Adopted {
		adopters.Insert(ownerUIDs(object)...)
	}
	for _, member := range slices.Backward(family.Members) {
		if adopters.Has(member.GetUID()) {
			adopters.Insert(ownerUIDs(member)...)
		}
	}
	for _, member := range family.Members {
		switch {
		case adopters.Has(member.GetUID()):
			if err := c.deleteAlone(ctx, member); err != nil {
				return nil, err
			}
			if err := awaitRemoval(member); err != nil {
				return nil, err
			}
		case adopters.HasAny(ownerUIDs(member)...):
			orphans = append(orphans, member)
		}
	}
	return orphans, nil
}

// deleteAlone deletes an object and leaves its dependents.
func (c *Client) deleteAlone(ctx context.Context, object *Object) error {
	resource, err := c.ResourceOf(object)
	if err != nil {
		return err
	}
	options := metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationOrphan), Preconditions: metav1.NewUIDPreconditions(string(object.GetUID())),
	}
	err = resource.Delete(ctx, object.GetName(), options)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// IsOlder reports whether a was created in an earlier second than b. It is false if either has no creation time.
func IsOlder(a, b *Object) bool {
	created := Field[string](a, "metadata", "creationTimestamp")
	return created != "" && created < Field[string](b, "metadata", "creationTimestamp")
}

// IsOwnedByPod reports whether a pod is among an object's owners.
func IsOwnedByPod(object *Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == Pod.Kind })
}

// UIDs returns the UIDs of some objects.
func UIDs(objects []*Object) sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for _, object := range objects {
		uids.Insert(object.GetUID())
	}
	return uids
}

func ownerUIDs(object *Object) (uids []types.UID) {
	for _, owner := range object.GetOwnerReferences() {
		uids = append(uids, owner.UID)
	}
	return uids
}
