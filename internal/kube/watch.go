package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// Change is an object's new state or, if it was deleted, its last state. The object is shared and must not be modified.
type Change struct {
	Object  *Object
	Deleted bool
	// Partial is set if more changes of the same moment follow, so that the state after this one has never existed.
	Partial bool
}

// Observer receives a Watcher's events.
type Observer interface {
	// OnChange gets the changes of one scope in their order.
	OnChange(Change)
	// OnRelist reports that the watcher missed some changes, and has listed the scope again.
	OnRelist()
	// OnWatchError reports that a scope can no longer be watched.
	OnWatchError(error)
}

// OnChange adapts a function to an Observer that handles only changes. It prints the error that ends a watch.
type OnChange func(Change)

// OnChange calls the function.
func (o OnChange) OnChange(change Change) { o(change) }

// OnRelist does nothing.
func (OnChange) OnRelist() {}

// OnWatchError prints the error.
func (OnChange) OnWatchError(err error) {
	progress.Say("a watch of the local cluster has ended: %v", err)
}

// Watcher watches scopes until its context ends.
type Watcher struct {
	// ctx ends all the watches.
	ctx      context.Context
	client   *Client
	observer Observer

	mu      sync.Mutex
	streams map[Scope]*stream
}

// NewWatcher returns a watcher without scopes. Sync adds them.
func NewWatcher(ctx context.Context, client *Client, observer Observer) *Watcher {
	return &Watcher{ctx: ctx, client: client, observer: observer, streams: map[Scope]*stream{}}
}

// Sync starts to watch a scope if necessary. It returns once the observer has received everything that a fresh list shows.
// A scope with a name uses the watch of the same scope without that name, if there is one.
func (w *Watcher) Sync(ctx context.Context, scope Scope) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	objects, version, err := w.client.list(ctx, scope)
	if err != nil {
		return fmt.Errorf("cannot list %s: %w", scope.Kind.Kind, err)
	}
	if s := cmp.Or(w.streams[scope], w.streams[scope.WithoutName()]); s != nil {
		return s.catchUp(ctx, scope.Name, objects, Version(version))
	}
	s := &stream{Watcher: w, scope: scope, objects: map[types.UID]*Object{}, updated: make(chan struct{})}
	s.replace(objects, version)
	events, err := s.open()
	if err != nil && !isRecoverable(err) {
		return fmt.Errorf("cannot watch %s: %w", scope.Kind.Kind, err)
	}
	w.streams[scope] = s
	go s.follow(events, err)
	return nil
}

// streamOf returns the stream of a scope, or nil if the scope is not watched.
func (w *Watcher) streamOf(scope Scope) *stream {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.streams[scope]
}

// stream is the watch of one scope.
type stream struct {
	*Watcher
	scope Scope

	stateMu sync.Mutex
	objects map[types.UID]*Object
	version string
	// connected is set while the watch is open.
	connected bool
	// broken is the error that ended the watch permanently.
	broken error
	// updated is closed and replaced on every update.
	updated chan struct{}
}

// snapshot returns the current objects, a channel that is closed on the next update, and the error that ended the watch, if any.
func (s *stream) snapshot() (objects []*Object, updated <-chan struct{}, broken error) {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	return slices.Collect(maps.Values(s.objects)), s.updated, s.broken
}

func (s *stream) open() (watch.Interface, error) {
	resource, err := s.client.Resource(s.scope.Kind, s.scope.Namespace)
	if err != nil {
		return nil, err
	}
	return resource.Watch(s.ctx, s.scope.options(metav1.ListOptions{ResourceVersion: s.version, AllowWatchBookmarks: true}))
}

// The delay before a watch is reopened doubles each time that the watch fails, or ends sooner than minWatchLife.
const (
	firstWatchPause = 50 * time.Millisecond
	maxWatchPause   = 5 * time.Second
	minWatchLife    = 100 * time.Millisecond
)

// follow consumes events, and reopens the watch whenever it ends. Its arguments are the result of the first open.
func (s *stream) follow(events watch.Interface, err error) {
	for pause := firstWatchPause; ; pause = min(2*pause, maxWatchPause) {
		if err == nil {
			opened := clock.Now(s.ctx)
			err = s.consume(events)
			if clock.Now(s.ctx).Sub(opened) >= minWatchLife {
				pause = firstWatchPause
			}
		}
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			err = s.relist()
		}
		seconds, _ := apierrors.SuggestsClientDelay(err)
		if clock.Sleep(s.ctx, max(pause, time.Duration(seconds)*time.Second)) != nil {
			return
		}
		if err != nil && !isRecoverable(err) {
			err = fmt.Errorf("cannot watch %s: %w", s.scope.Kind.Kind, err)
			s.update(func() { s.broken = err })
			s.observer.OnWatchError(err)
			return
		}
		events, err = s.open()
	}
}

func isRecoverable(err error) bool {
	return !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) && !apierrors.IsNotFound(err) &&
		!apierrors.IsMethodNotSupported(err) && !apierrors.IsBadRequest(err)
}

func (s *stream) consume(events watch.Interface) error {
	defer events.Stop()
	s.update(func() { s.connected = true })
	defer s.update(func() { s.connected = false })
	for {
		select {
		case <-s.ctx.Done():
			return nil
		case event, open := <-events.ResultChan():
			if !open {
				return nil
			}
			object, isObject := event.Object.(*Object)
			if event.Type == watch.Error || !isObject {
				return apierrors.FromObject(event.Object)
			}
			s.update(func() {
				s.version = object.GetResourceVersion()
				if event.Type != watch.Bookmark {
					s.deliver(Change{Object: object, Deleted: event.Type == watch.Deleted})
				}
			})
		}
	}
}

func (s *stream) relist() error {
	objects, version, err := s.client.list(s.ctx, s.scope)
	if err == nil {
		s.observer.OnRelist()
		s.replace(objects, version)
	}
	return err
}

// replace delivers the changes that turn the known objects into the listed ones.
func (s *stream) replace(objects []*Object, version string) {
	s.update(func() {
		listed := UIDs(objects)
		for uid, object := range s.objects {
			if !listed.Has(uid) {
				s.deliver(Change{Object: object, Deleted: true})
			}
		}
		for _, object := range objects {
			if !s.has(object) {
				s.deliver(Change{Object: object})
			}
		}
		s.version = version
	})
}

func (s *stream) has(object *Object) bool {
	known := s.objects[object.GetUID()]
	return known != nil && known.GetResourceVersion() == object.GetResourceVersion()
}

func (s *stream) deliver(change Change) {
	if change.Deleted {
		delete(s.objects, change.Object.GetUID())
	} else {
		s.objects[change.Object.GetUID()] = change.Object
	}
	s.observer.OnChange(change)
}

func (s *stream) update(change func()) {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	change()
	close(s.updated)
	s.updated = make(chan struct{})
}

// catchUp waits until the watch has delivered the listed state. Copying the list instead would skip the changes in between.
// If name is not empty, the list covers only that name.
func (s *stream) catchUp(ctx context.Context, name string, listed []*Object, version uint64) error {
	ctx, cancel := clock.WithTimeoutCause(ctx, retryTimeout, fmt.Errorf("the watch of %s stays behind the API server, so nothing can be observed", s.scope.Kind.Kind))
	defer cancel()
	for {
		s.stateMu.Lock()
		// Compare with the list only while the watch is connected. While it is down, an object may have been created and deleted unseen.
		current := Version(s.version) >= version || s.connected && s.equals(name, listed)
		broken, updated := s.broken, s.updated
		s.stateMu.Unlock()
		if current || broken != nil {
			return broken
		}
		select {
		case <-updated:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *stream) equals(name string, listed []*Object) bool {
	known := 0
	for _, object := range s.objects {
		if name == "" || object.GetName() == name {
			known++
		}
	}
	return len(listed) == known && !slices.ContainsFunc(listed, func(object *Object) bool { return !s.has(object) })
}
