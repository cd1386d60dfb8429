package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// createdAt makes an object that was created in a given second. Its UID is its name.
func createdAt(second int64, kind Kind, name string, owners ...types.UID) *Object {
	object := NewObject(kind, "", name)
	object.SetUID(types.UID(name))
	object.SetCreationTimestamp(metav1.NewTime(time.Unix(second, 0)))
	for _, owner := range owners {
		object.SetOwnerReferences(append(object.GetOwnerReferences(), metav1.OwnerReference{UID: owner}))
	}
	return object
}

func TestFamilyOf(t *testing.T) {
	root, middle, leaf := createdAt(10, Pod, "root"), createdAt(10, Pod, "middle", "root"), createdAt(11, Pod, "leaf", "middle")
	adopted := createdAt(9, Pod, "adopted", "middle")
	attached := createdAt(11, Pod, "attached", "root")
	family := FamilyOf([]*Object{root}, []*Object{
		leaf, adopted, middle, root, attached,
		createdAt(11, Pod, "of the adopted", "adopted"), createdAt(11, Pod, "shared", "root", "theirs"), createdAt(11, Pod, "theirs"),
	}, func(object *Object) bool { return object == attached })
	assert.Equal(t, Family{Members: []*Object{root, middle, leaf}, Adopted: []*Object{attached, adopted}}, family)
}

func TestWasProvisionedFor(t *testing.T) {
	claim, namespace := createdAt(10, PersistentVolumeClaim, "uid"), createdAt(10, Namespace, "team")
	for name, tc := range map[string]struct {
		volume, object *Object
		want           bool
	}{
		"a claim":                               {createdAt(11, PersistentVolume, "pvc-uid"), claim, true},
		"a namespace":                           {createdAt(11, PersistentVolume, "pvc-uid"), namespace, true},
		"another claim":                         {createdAt(11, PersistentVolume, "pvc-uid"), createdAt(10, PersistentVolumeClaim, "other"), false},
		"a volume that was only bound":          {createdAt(11, PersistentVolume, "pvc-earlier"), claim, false},
		"an earlier namespace of the same name": {createdAt(9, PersistentVolume, "pvc-uid"), namespace, false},
	} {
		tc.volume.Object["spec"] = map[string]any{"claimRef": map[string]any{"namespace": "team", "uid": "uid"}}
		assert.Equal(t, tc.want, wasProvisionedFor(tc.volume, tc.object), name)
	}
}

func TestOwnerOf(t *testing.T) {
	a, b, controller := metav1.OwnerReference{UID: "a"}, metav1.OwnerReference{UID: "b"}, metav1.OwnerReference{UID: "c", Controller: new(true)}
	for name, tc := range map[string]struct {
		owners []metav1.OwnerReference
		want   *metav1.OwnerReference
	}{
		"no owner":                  {},
		"one that is no controller": {owners: []metav1.OwnerReference{a}, want: &a},
		"two such owners":           {owners: []metav1.OwnerReference{a, b}},
		"a controller among others": {owners: []metav1.OwnerReference{a, controller}, want: &controller},
	} {
		object := NewObject(Pod, "", "pod")
		object.SetOwnerReferences(tc.owners)
		assert.Equal(t, tc.want, OwnerOf(object), name)
	}
}
