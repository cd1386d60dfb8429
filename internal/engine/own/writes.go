package own

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// MarkGiven records that an object is part of the cluster's configuration. Teardown removes it, but it is not the session's own.
func (t *Tracker) MarkGiven(object *kube.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.given.Insert(kube.KeyOf(object))
}

// IsGiven reports whether MarkGiven was called for an object.
func (t *Tracker) IsGiven(object *kube.Object) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.given.Has(kube.KeyOf(object))
}

// BeforeCreate must be called before an object is created, because the request may succeed although its response is lost.
func (t *Tracker) BeforeCreate(manifest *kube.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.namespaces.Has(manifest.GetNamespace()) {
		t.outside = append(t.outside, manifest)
	}
}

// AfterCreate records an object as the API server returned it. It reports whether the ownership of any object may have changed.
func (t *Tracker) AfterCreate(object *kube.Object) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	uid := object.GetUID()
	old, seen := t.known[uid]
	changed = seen && !t.owns(old, nil)
	t.known[uid], t.created[uid], t.first = cmp.Or(old, object), object, cmp.Or(t.first, object)
	if object.GroupVersionKind() == kube.Namespace && !t.given.Has(kube.KeyOf(object)) {
		t.namespaces.Insert(object.GetName())
		return true
	}
	return changed
}

// Created returns an object as it was when the session created it. It returns nil for any other object.
func (t *Tracker) Created(uid types.UID) *kube.Object {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.created[uid]
}

// SetManifest records the manifest that was just applied.
func (t *Tracker) SetManifest(manifest *kube.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.manifests[kube.KeyOf(manifest)] = manifest
}

// Manifest returns the manifest that was last applied for an object, or nil.
func (t *Tracker) Manifest(object *kube.Object) *kube.Object {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.manifests[kube.KeyOf(object)]
}

// Manifests returns the last manifest of each object that the session has applied, sorted by name.
func (t *Tracker) Manifests() []*kube.Object {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(maps.Values(t.manifests), kube.ByName)
}

// createdOutside returns the objects that the session tried to create outside its namespaces, in order.
func (t *Tracker) createdOutside() []*kube.Object {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.outside)
}
