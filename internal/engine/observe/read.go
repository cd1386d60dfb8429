package observe

import (
	"cmp"
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Owns reports whether an object belongs to the session.
func (c *Cache) Owns(object *kube.Object) bool { return c.config.Ownership.Owns(object) }

// BelongsToOtherScenario reports whether an object has the label of another scenario.
func (c *Cache) BelongsToOtherScenario(object *kube.Object) bool {
	return c.config.Ownership.BelongsToOtherScenario(object)
}

// Get returns the object with this name, or nil.
func (c *Cache) Get(kind kube.Kind, namespace, name string) *kube.Object {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if e := c.named[kube.Scope{Kind: kind, Namespace: namespace, Name: name}]; e != nil {
		return e.object
	}
	return nil
}

// Latest returns the latest state of each of these objects that still exists.
func (c *Cache) Latest(objects ...*kube.Object) (latest []*kube.Object) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, object := range objects {
		if e := c.entries[object.GroupVersionKind()][object.GetUID()]; e != nil {
			latest = append(latest, e.object)
		}
	}
	return latest
}

// List returns the objects of some kinds, or of all kinds if none is given. They are all from the same moment, and in no order.
func (c *Cache) List(kinds ...kube.Kind) (objects []*kube.Object) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for kind, entries := range c.entries {
		if len(kinds) == 0 || slices.Contains(kinds, kind) {
			for _, e := range entries {
				objects = append(objects, e.object)
			}
		}
	}
	return objects
}

// Owned is like List, but returns only the session's own objects, sorted by name.
func (c *Cache) Owned(kinds ...kube.Kind) []*kube.Object {
	objects := slices.DeleteFunc(c.List(kinds...), func(object *kube.Object) bool { return !c.Owns(object) })
	slices.SortFunc(objects, kube.ByName)
	return objects
}

// OldestFirst returns the objects of a kind in the order of their creation.
// Creation timestamps have a resolution of one second, so ties are broken by the first resource version that was seen.
func (c *Cache) OldestFirst(kind kube.Kind) (objects []*kube.Object) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, e := range slices.SortedFunc(maps.Values(c.entries[kind]), func(a, b *entry) int {
		return cmp.Or(a.object.GetCreationTimestamp().Compare(b.object.GetCreationTimestamp().Time), cmp.Compare(a.firstVersion, b.firstVersion))
	}) {
		objects = append(objects, e.object)
	}
	return objects
}

// Dependents returns the objects whose kube.OwnerOf is an owner, of some kinds or of all, in no order. The owner itself may be gone.
func (c *Cache) Dependents(owner *kube.Object, kinds ...kube.Kind) (objects []*kube.Object) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for e := range c.dependents[owner.GetUID()] {
		if len(kinds) == 0 || slices.Contains(kinds, e.object.GroupVersionKind()) {
			objects = append(objects, e.object)
		}
	}
	return objects
}

// Changes returns the number of changes so far. An update to an existing Event is not counted, because a repeated event shows no progress.
func (c *Cache) Changes() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.changes
}

// Relists counts how often a watch has missed changes.
func (c *Cache) Relists() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.relists
}
