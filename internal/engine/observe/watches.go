package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Feed delivers a cluster's changes to an observer.
type Feed interface {
	// Sync starts to watch a scope if necessary, and returns when the observer is up to date.
	Sync(ctx context.Context, scope kube.Scope) error
	// OrderedChanges reports whether the changes of all kinds are delivered in the order in which they happened.
	OrderedChanges() bool
}

// Watches keeps track of the scopes that a session watches. It is safe for concurrent use.
type Watches struct {
	feed   Feed
	client *kube.Client
	// namespace is the session's own.
	namespace string

	mu     sync.Mutex
	scopes sets.Set[kube.Scope]
	// kinds are watched in each of the namespaces.
	kinds sets.Set[kube.Kind]
	// namespaces holds the namespaces that the session uses. The value is true if the session writes to the namespace.
	namespaces map[string]bool
}

// NewWatches returns the watches of a session with this namespace. Nothing is watched yet.
func NewWatches(feed Feed, client *kube.Client, namespace string) *Watches {
	return &Watches{
		feed: feed, client: client, namespace: namespace,
		scopes: sets.New[kube.Scope](), kinds: sets.New[kube.Kind](), namespaces: map[string]bool{namespace: true},
	}
}

// ScopeOf returns the scope to watch. It drops the namespace of a cluster-scoped kind. For other kinds, an empty namespace means the session's own.
func (w *Watches) ScopeOf(kind kube.Kind, namespace string) (kube.Scope, error) {
	namespaced, err := w.client.Namespaced(kind)
	if !namespaced {
		return kube.Scope{Kind: kind}, err
	}
	return kube.Scope{Kind: kind, Namespace: cmp.Or(namespace, w.namespace)}, err
}

// Add watches a kind in a namespace, unless it is watched there already.
// It ignores a 403 in a namespace that the session does not write to, because the user may have few permissions there.
func (w *Watches) Add(ctx context.Context, kind kube.Kind, namespace string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.add(ctx, kind, namespace)
}

func (w *Watches) add(ctx context.Context, kind kube.Kind, namespace string) error {
	scope, err := w.ScopeOf(kind, namespace)
	if err == nil && !w.scopes.Has(scope) {
		err = w.sync(ctx, scope)
	}
	if apierrors.IsForbidden(err) && !w.namespaces[namespace] {
		return nil
	}
	return err
}

// AddKind watches a kind in each namespace that the session uses, now or later.
func (w *Watches) AddKind(ctx context.Context, kind kube.Kind) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kinds.Insert(kind)
	for _, namespace := range slices.Sorted(maps.Keys(w.namespaces)) {
		if err := w.add(ctx, kind, namespace); err != nil {
			return err
		}
	}
	return nil
}

// AddNamespace records that the session reads a namespace, or writes to it. It ignores an empty name.
func (w *Watches) AddNamespace(ctx context.Context, namespace string, writes bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if wrote, known := w.namespaces[namespace]; namespace == "" || known && (wrote || !writes) {
		return nil
	}
	w.namespaces[namespace] = writes
	for _, kind := range slices.SortedFunc(maps.Keys(w.kinds), func(a, b kube.Kind) int { return cmp.Compare(a.String(), b.String()) }) {
		if err := w.add(ctx, kind, namespace); err != nil {
			return err
		}
	}
	return nil
}

// Namespaces returns the namespaces that the session uses, in order.
func (w *Watches) Namespaces() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.namespaces))
}

// Scopes returns the watched scopes of some kinds, or of all kinds if none is given.
func (w *Watches) Scopes(kinds ...kube.Kind) []kube.Scope {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(w.scopes.UnsortedList(), func(s kube.Scope) bool { return len(kinds) > 0 && !slices.Contains(kinds, s.Kind) })
}

// Sync watches the scopes, and returns when the cache is at least as fresh as a LIST request would be.
// A scope with a name is watched for all names, but only that object must be fresh. Listing one object costs the API server much less.
func (w *Watches) Sync(ctx context.Context, scopes ...kube.Scope) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sync(ctx, scopes...)
}

func (w *Watches) sync(ctx context.Context, scopes ...kube.Scope) error {
	for _, scope := range scopes {
		watched := scope.WithoutName()
		if !w.scopes.Has(watched) || w.feed.OrderedChanges() {
			scope = watched
		}
		if err := w.feed.Sync(ctx, scope); err != nil {
			return err
		}
		w.scopes.Insert(watched)
	}
	return nil
}
