// Package observe keeps what a session has seen of a cluster, and passes each change on to subscribers.
package observe

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/redact"
)

// Ownership tells the cache which objects belong to the session.
type Ownership interface {
	// Resolve reads the owners of an object that have not been seen yet. It may send requests.
	Resolve(ctx context.Context, object *kube.Object) error
	// Observe records the state of an object, and reports whether the object has started or stopped belonging to the session.
	Observe(object *kube.Object) (changed bool)
	Owns(object *kube.Object) bool
	// BelongsToOtherScenario reports whether an object has the label of another scenario.
	BelongsToOtherScenario(object *kube.Object) bool
}

// Config configures a Cache.
type Config struct {
	Ownership Ownership
	// Secrets gets the values of each Secret before any subscriber sees it.
	Secrets *redact.Secrets
	// Abort is called with an error that must end the session, such as a watch that has failed.
	Abort func(error)
	// NoHistory turns off the history of objects, to save memory when no caller needs it.
	NoHistory bool
}

// Cache is a kube.Observer that holds the latest state of the watched objects. The objects are shared and must not be modified.
// It is safe for concurrent use, and a subscriber may read it.
type Cache struct {
	// ctx is for the requests that read owners.
	ctx     context.Context
	config  Config
	changed chan struct{}

	// delivering is held while a change is stored and delivered, so that all subscribers get one change at a time, in the same order.
	delivering  sync.Mutex
	subscribers []*func(kube.Change)

	mu      sync.RWMutex
	entries map[kube.Kind]map[types.UID]*entry
	named   map[kube.Scope]*entry
	// dependents has the entries by the UID of their owner.
	dependents       map[types.UID]sets.Set[*entry]
	history          history
	changes, relists int
}

type entry struct {
	object *kube.Object
	// owned says whether the object was the session's when it was last delivered.
	owned        bool
	owner        types.UID
	firstVersion uint64
}

// NewCache returns an empty cache.
func NewCache(ctx context.Context, config Config) *Cache {
	return &Cache{
		ctx: ctx, config: config, changed: make(chan struct{}, 1), history: newHistory(),
		entries: map[kube.Kind]map[types.UID]*entry{}, named: map[kube.Scope]*entry{}, dependents: map[types.UID]sets.Set[*entry]{},
	}
}

// OnChange stores a change, and delivers it to the subscribers.
func (c *Cache) OnChange(change kube.Change) {
	c.config.Secrets.AddObject(change.Object.Object)
	// Owners are read before the lock is taken, so that a slow request delays only this watch.
	if err := c.config.Ownership.Resolve(c.ctx, change.Object); err != nil {
		c.config.Abort(err)
	}
	c.delivering.Lock()
	defer c.delivering.Unlock()
	changedHands := c.config.Ownership.Observe(change.Object)
	c.deliver(change)
	if changedHands {
		c.redeliver()
	}
}

// onSnapshot delivers the differences between two reads. They did not happen one after the other, so all but the last are marked as partial.
func (c *Cache) onSnapshot(changes []kube.Change) {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	for i, change := range changes {
		change.Partial = i < len(changes)-1
		c.deliver(change)
	}
}

// OnRelist records that a watch has missed changes.
func (c *Cache) OnRelist() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.relists++
	kube.Notify(c.changed)
}

// OnWatchError ends the session.
func (c *Cache) OnWatchError(err error) { c.config.Abort(err) }

// OnOwnershipChange delivers an object to the subscribers again if it has started or stopped belonging to the session.
func (c *Cache) OnOwnershipChange() {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	c.redeliver()
}

// redeliver implements OnOwnershipChange. It reads the entries without holding mu, because they change only while delivering is held.
func (c *Cache) redeliver() {
	for _, entries := range c.entries {
		for _, e := range entries {
			if c.Owns(e.object) != e.owned {
				c.deliver(kube.Change{Object: e.object})
			}
		}
	}
}

func (c *Cache) deliver(change kube.Change) {
	c.store(change)
	defer kube.Notify(c.changed)
	// Catch panics, because a subscriber may run in the goroutine of a watch, where a panic would end the process without teardown.
	err := hook.CatchPanic(func() error {
		for _, subscriber := range c.subscribers {
			(*subscriber)(change)
		}
		return nil
	})
	if err != nil {
		c.config.Abort(err)
	}
}

func (c *Cache) store(change kube.Change) {
	object := change.Object
	kind, uid, name := object.GroupVersionKind(), object.GetUID(), kube.ScopeOf(object)
	e := &entry{object: object, owned: c.Owns(object), firstVersion: kube.Version(object.GetResourceVersion())}
	if owner := kube.OwnerOf(object); owner != nil {
		e.owner = owner.UID
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.entries[kind][uid]
	if !c.config.NoHistory {
		c.history.add(old, e, c.BelongsToOtherScenario(object))
	}
	if old == nil || !kube.IsEvent(object) {
		c.changes++
	}
	if old != nil {
		e.firstVersion = old.firstVersion
		delete(c.entries[kind], uid)
		if c.named[name] == old {
			delete(c.named, name)
		}
		if c.dependents[old.owner].Delete(old).Len() == 0 {
			delete(c.dependents, old.owner)
		}
	}
	if change.Deleted {
		return
	}
	if c.entries[kind] == nil {
		c.entries[kind] = map[types.UID]*entry{}
	}
	c.entries[kind][uid], c.named[name] = e, e
	if e.owner != "" {
		if c.dependents[e.owner] == nil {
			c.dependents[e.owner] = sets.New[*entry]()
		}
		c.dependents[e.owner].Insert(e)
	}
}

// Subscribe calls start, which may be nil, and then calls onChange for each change until unsubscribe is called.
// No change is missed between start and onChange, so start can load the current state. Neither function may subscribe or unsubscribe.
func (c *Cache) Subscribe(start func(), onChange func(kube.Change)) (unsubscribe func()) {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	if start != nil {
		start()
	}
	c.subscribers = append(c.subscribers, &onChange)
	return func() {
		c.delivering.Lock()
		defer c.delivering.Unlock()
		c.subscribers = slices.DeleteFunc(c.subscribers, func(other *func(kube.Change)) bool { return other == &onChange })
	}
}

// UnsubscribeAll ends all subscriptions.
func (c *Cache) UnsubscribeAll() {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	c.subscribers = nil
}

// Changed returns a channel that is signalled after each change. Other code may signal it too, to wake a wait.
func (c *Cache) Changed() chan struct{} { return c.changed }
