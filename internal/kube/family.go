package kube

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Family is what the garbage collector removes when some objects are deleted.
type Family struct {
	// Members are the deleted objects and the dependents that they created. An owner comes before its dependents.
	Members []*Object
	// Adopted are the dependents that belong to someone else.
	Adopted []*Object
}

// FamilyOf returns the roots together with each candidate whose owners are all roots or dependents of roots.
// A dependent counts as adopted if it is older than all roots, or if isForeign returns true for it.
func FamilyOf(roots, candidates []*Object, isForeign func(*Object) bool) Family {
	if len(roots) == 0 {
		return Family{}
	}
	family := Family{Members: slices.Clone(roots)}
	oldest := slices.MinFunc(roots, ByAge)
	members, classified := UIDs(roots), UIDs(roots)
	for grown := true; grown; {
		grown = false
		for _, object := range candidates {
			owners := ownerUIDs(object)
			if classified.Has(object.GetUID()) || len(owners) == 0 || !members.HasAll(owners...) {
				continue
			}
			classified.Insert(object.GetUID())
			if IsOlder(object, oldest) || isForeign(object) {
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

// Release protects the adopted objects from the garbage collector, by deleting their owners with the orphan policy.
// It starts with the topmost owner, so that no controller is left to adopt them again.
// That also orphans the owners' other dependents. Release returns those, and the caller must delete them.
func (c *Client) Release(ctx context.Context, family Family, waitForRemoval func(*Object) error) (orphans []*Object, _ error) {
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
			if err := c.delete(ctx, member, metav1.DeletePropagationOrphan); err != nil {
				return nil, err
			}
			if err := waitForRemoval(member); err != nil {
				return nil, err
			}
		case adopters.HasAny(ownerUIDs(member)...):
			orphans = append(orphans, member)
		}
	}
	return orphans, nil
}

// IsOlder reports whether a was created before b, to the second. It is false if either has no creation timestamp.
func IsOlder(a, b *Object) bool {
	created := Field[string](a, "metadata", "creationTimestamp")
	return created != "" && created < Field[string](b, "metadata", "creationTimestamp")
}

// OwnerOf returns an object's controller, or else its only owner. It returns nil if there is neither.
// Some controllers do not mark themselves as such, as KAI does not on a PodGroup.
func OwnerOf(object *Object) *metav1.OwnerReference {
	if owners := object.GetOwnerReferences(); len(owners) == 1 {
		return &owners[0]
	}
	return metav1.GetControllerOfNoCopy(object)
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
