package kube

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
)

// Kinds whose storage can remain after the object is deleted.
var (
	StatefulSet           = KindOf("apps/v1", "StatefulSet")
	PersistentVolumeClaim = KindOf("v1", "PersistentVolumeClaim")
	PersistentVolume      = KindOf("v1", "PersistentVolume")
)

// ClaimTemplates returns the volume claim templates of a StatefulSet, without copying them. Other kinds have none.
func ClaimTemplates(set *Object) []*Object {
	if set.GroupVersionKind() != StatefulSet {
		return nil
	}
	return slices.DeleteFunc(Entries(set, "spec", "volumeClaimTemplates"), func(template *Object) bool { return template.Object == nil })
}

// UsesClaim reports whether a StatefulSet would mount a PVC in one of its pods. It looks only at the PVC's name.
func UsesClaim(set, claim *Object) bool {
	if claim.GroupVersionKind() != PersistentVolumeClaim || claim.GetNamespace() != set.GetNamespace() {
		return false
	}
	return slices.ContainsFunc(ClaimTemplates(set), func(template *Object) bool {
		return HasOrdinalName(claim, template.GetName()+"-"+set.GetName())
	})
}

// HasOrdinalName reports whether an object's name is the prefix, a hyphen and a number.
func HasOrdinalName(object *Object, prefix string) bool {
	ordinal, found := strings.CutPrefix(object.GetName(), prefix+"-")
	_, err := strconv.ParseUint(ordinal, 10, 32)
	return found && err == nil
}

// ClaimsMadeBy returns the candidates that are PVCs of a StatefulSet among the objects. Such PVCs have no owner, so they outlive it.
func ClaimsMadeBy(objects, candidates []*Object) (claims []*Object) {
	for _, set := range objects {
		if len(ClaimTemplates(set)) == 0 {
			continue
		}
		for _, claim := range candidates {
			if UsesClaim(set, claim) && !IsOlder(claim, set) {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

// ReclaimVolumes changes the reclaim policy from Retain to Delete on the volumes that were provisioned for removed PVCs, or for the PVCs of removed
// namespaces. The provisioners then delete them. It skips volumes that the user may not list or patch.
func (c *Client) ReclaimVolumes(ctx context.Context, removed []*Object) error {
	volumes, err := c.List(ctx, Scope{Kind: PersistentVolume})
	if apierrors.IsForbidden(err) || meta.IsNoMatchError(err) {
		return nil
	}
	problems := []error{err}
	for _, volume := range volumes {
		retained := Field[string](volume, "spec", "persistentVolumeReclaimPolicy") == string(corev1.PersistentVolumeReclaimRetain)
		if !retained || !slices.ContainsFunc(removed, func(object *Object) bool { return wasProvisionedFor(volume, object) }) {
			continue
		}
		_, err := c.Merge(ctx, volume, map[string]any{"spec": map[string]any{"persistentVolumeReclaimPolicy": corev1.PersistentVolumeReclaimDelete}})
		if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// wasProvisionedFor reports whether a volume was provisioned for a PVC, or for a PVC in a namespace.
// A provisioner ends the volume's name with the PVC's UID. That distinguishes it from an existing volume to which the PVC was only bound.
func wasProvisionedFor(volume, object *Object) bool {
	claimUID := Field[string](volume, "spec", "claimRef", "uid")
	if claimUID == "" || !strings.HasSuffix(volume.GetName(), claimUID) || IsOlder(volume, object) {
		return false
	}
	if object.GroupVersionKind() == Namespace {
		return Field[string](volume, "spec", "claimRef", "namespace") == object.GetName()
	}
	return claimUID == string(object.GetUID())
}
