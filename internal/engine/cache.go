package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
)

// cache is the kube.Observer that holds what a scenario has seen of the cluster. Its lock also guards the state of its listeners.
type cache struct {
	// ctx bounds the requests that look up owners.
	ctx       context.Context
	ownership *ownership
	secrets   *secrets
	abort     context.CancelCauseFunc
	// changed wakes a wait.
	changed chan struct{}

	sync.Mutex
	objects map[kube.Kind]map[types.UID]*kube.Object
	// history has each object as it was first seen, and again after each change that could make a pattern select it.
	history      map[kube.Kind][]*kube.Object
	firstVersion map[types.UID]uint64
	// vocabulary has the keys and texts of all states of all objects, but for those of other scenarios.
	vocabulary map[kube.Kind]*match.Vocabulary
	// wasOwned says whether an object was the scenario's when the listeners last heard of it.
	wasOwned map[types.UID]bool
	// created has each object that the scenario has created, as the API server returned it.
	created   map[types.UID]*kube.Object
	listeners []*func(kube.Change)
	// relists counts the times that a watch missed changes.
	relists int
}

func newCache(ctx context.Context, ownership *ownership, secrets *secrets, abort context.CancelCauseFunc) *cache {
	return &cache{
		ctx: ctx, ownership: ownership, secrets: secrets, abort: abort, changed: make(chan struct{}, 1),
		objects: map[kube.Kind]map[types.UID]*kube.Object{}, history: map[kube.Kind][]*kube.Object{},
		firstVersion: map[types.UID]uint64{}, wasOwned: map[types.UID]bool{}, vocabulary: map[kube.Kind]*match.Vocabulary{},
		created: map[types.UID]*kube.Object{},
	}
}

func (c *cache) OnChange(change kube.Change) {
	c.secrets.learn(change.Object)
	// Owners are looked up before the lock is taken, so that a slow request delays only this watch.
	if err := c.ownership.resolve(c.ctx, change.Object); err != nil {
		c.abort(err)
	}
	c.Lock()
	defer c.Unlock()
	ownershipChanged := c.ownership.remember(change.Object)
	c.deliver(change)
	if ownershipChanged {
		c.redeliver()
	}
}

func (c *cache) OnRelist() {
	c.Lock()
	defer c.Unlock()
	c.relists++
	kube.Notify(c.changed)
}

func (c *cache) OnWatchError(err error) { c.abort(err) }

// onCreate hears of an object that the scenario has created. A watch may have delivered its dependents already.
func (c *cache) onCreate(object *kube.Object) {
	c.Lock()
	defer c.Unlock()
	c.created[object.GetUID()] = object
	if c.ownership.rememberCreated(object) {
		c.redeliver()
	}
}

// deliver stores a change and tells the listeners. It needs the lock.
func (c *cache) deliver(change kube.Change) {
	c.store(change)
	// A listener may run in a watch's goroutine, where a panic would end the process without teardown.
	err := catchPanic(func() error {
		for _, listener := range c.listeners {
			(*listener)(change)
		}
		return nil
	})
	if err != nil {
		c.abort(err)
	}
	kube.Notify(c.changed)
}

func (c *cache) store(change kube.Change) {
	object := change.Object
	kind, uid := object.GroupVersionKind(), object.GetUID()
	if c.objects[kind] == nil {
		c.objects[kind] = map[types.UID]*kube.Object{}
		c.vocabulary[kind] = &match.Vocabulary{}
	}
	if id, labelled := labelsOf(object)[kube.ScenarioLabel]; !labelled || id == c.ownership.id {
		c.vocabulary[kind].Add(object.Object)
	}
	owned := c.ownership.owns(object)
	if old := c.objects[kind][uid]; old == nil || owned != c.wasOwned[uid] || !maps.Equal(labelsOf(old), labelsOf(object)) {
		c.history[kind] = append(c.history[kind], object)
	}
	c.wasOwned[uid] = owned
	c.firstVersion[uid] = cmp.Or(c.firstVersion[uid], kube.Version(object.GetResourceVersion()))
	if change.Deleted {
		delete(c.objects[kind], uid)
	} else {
		c.objects[kind][uid] = object
	}
}

// redeliver tells the listeners of each object that has become the scenario's, or has ceased to be. It needs the lock.
func (c *cache) redeliver() {
	for _, objects := range c.objects {
		for uid, object := range objects {
			if c.ownership.owns(object) != c.wasOwned[uid] {
				c.deliver(kube.Change{Object: object})
			}
		}
	}
}

// listen calls start, and then the listener for each change until stop is called. Both run under the lock,
// so no change falls between them.
func (c *cache) listen(start func(), listener func(kube.Change)) (stop func()) {
	c.Lock()
	defer c.Unlock()
	start()
	c.listeners = append(c.listeners, &listener)
	return func() {
		c.Lock()
		defer c.Unlock()
		c.listeners = slices.DeleteFunc(c.listeners, func(other *func(kube.Change)) bool { return other == &listener })
	}
}

func (c *cache) removeListeners() {
	c.Lock()
	defer c.Unlock()
	c.listeners = nil
}

// locked calls read under the cache's lock.
func locked[T any](c *cache, read func() T) T {
	c.Lock()
	defer c.Unlock()
	return read()
}

// owned returns the scenario's objects of a kind, by name. It needs the lock.
func (c *cache) owned(kind kube.Kind) []*kube.Object {
	objects := slices.DeleteFunc(slices.Collect(maps.Values(c.objects[kind])), func(o *kube.Object) bool { return !c.ownership.owns(o) })
	slices.SortFunc(objects, byName)
	return objects
}

// clusterWide returns the objects that have no namespace.
func (c *cache) clusterWide() []*kube.Object {
	return c.where(func(object *kube.Object) bool { return object.GetNamespace() == "" })
}

// namespaced returns the objects that have a namespace.
func (c *cache) namespaced() []*kube.Object {
	return c.where(func(object *kube.Object) bool { return object.GetNamespace() != "" })
}

func (c *cache) where(wanted func(*kube.Object) bool) (found []*kube.Object) {
	c.Lock()
	defer c.Unlock()
	for _, objects := range c.objects {
		for _, object := range objects {
			if wanted(object) {
				found = append(found, object)
			}
		}
	}
	return found
}

// dependentsOf returns the objects that an owner controls.
func (c *cache) dependentsOf(owner *kube.Object) []*kube.Object {
	return c.where(func(object *kube.Object) bool { return metav1.IsControlledBy(object, owner) })
}

// remaining returns the latest state of those objects that still exist.
func (c *cache) remaining(objects []*kube.Object) (left []*kube.Object) {
	c.Lock()
	defer c.Unlock()
	for _, object := range objects {
		if current := c.objects[object.GroupVersionKind()][object.GetUID()]; current != nil {
			left = append(left, current)
		}
	}
	return left
}

// byAge needs the lock. A creation time has only seconds, so the first resource version decides within one.
func (c *cache) byAge(a, b *kube.Object) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(c.firstVersion[a.GetUID()], c.firstVersion[b.GetUID()]))
}
