package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// watches decides which scopes the cache follows.
type watches struct {
	feed   Feed
	client *kube.Client
	// namespace is the scenario's own.
	namespace string

	followed sets.Set[kube.Scope]
	// kinds are followed in each of the namespaces.
	kinds sets.Set[kube.Kind]
	// namespaces are those that the scenario created, wrote into or named. The value is false for one that it only named.
	namespaces map[string]bool
}

func newWatches(feed Feed, client *kube.Client, namespace string) *watches {
	return &watches{
		feed: feed, client: client, namespace: namespace,
		followed: sets.New[kube.Scope](), kinds: sets.New[kube.Kind](), namespaces: map[string]bool{namespace: true},
	}
}

// scopeOf drops the namespace of a cluster-wide kind. For other kinds, no namespace means the scenario's own.
func (w *watches) scopeOf(kind kube.Kind, namespace string) (kube.Scope, error) {
	namespaced, err := w.client.Namespaced(kind)
	if !namespaced {
		return kube.Scope{Kind: kind}, err
	}
	return kube.Scope{Kind: kind, Namespace: cmp.Or(namespace, w.namespace)}, err
}

// follow starts to watch a kind in a namespace, unless it is watched already.
func (w *watches) follow(ctx context.Context, kind kube.Kind, namespace string) error {
	scope, err := w.scopeOf(kind, namespace)
	if err != nil || w.followed.Has(scope) {
		return err
	}
	return w.sync(ctx, scope)
}

// followEverywhere watches a kind in each namespace that the scenario uses, now or later.
func (w *watches) followEverywhere(ctx context.Context, kind kube.Kind) error {
	w.kinds.Insert(kind)
	for _, namespace := range w.allNamespaces() {
		if err := w.followIfReadable(ctx, kind, namespace); err != nil {
			return err
		}
	}
	return nil
}

// addNamespace notes that the scenario names a namespace or writes into it. An empty name means none.
func (w *watches) addNamespace(ctx context.Context, namespace string, writes bool) error {
	wrote, known := w.namespaces[namespace]
	if namespace == "" || known && (wrote || !writes) {
		return nil
	}
	w.namespaces[namespace] = writes
	for _, kind := range slices.SortedFunc(maps.Keys(w.kinds), byKind) {
		if err := w.followIfReadable(ctx, kind, namespace); err != nil {
			return err
		}
	}
	return nil
}

// followIfReadable accepts a refusal in a namespace that the scenario only names, because the user may have few rights there.
func (w *watches) followIfReadable(ctx context.Context, kind kube.Kind, namespace string) error {
	err := w.follow(ctx, kind, namespace)
	if apierrors.IsForbidden(err) && !w.namespaces[namespace] {
		return nil
	}
	return err
}

func (w *watches) allNamespaces() []string { return slices.Sorted(maps.Keys(w.namespaces)) }

// sync follows the scopes, and returns when the cache is as fresh as a read of them.
func (w *watches) sync(ctx context.Context, scopes ...kube.Scope) error {
	for i, scope := range scopes {
		if slices.Contains(scopes[:i], scope) {
			continue
		}
		if err := w.feed.Sync(ctx, scope); err != nil {
			return err
		}
		w.followed.Insert(scope)
	}
	return nil
}

// syncKinds syncs each followed scope of these kinds.
func (w *watches) syncKinds(ctx context.Context, kinds []kube.Kind) error {
	return w.sync(ctx, slices.DeleteFunc(w.followed.UnsortedList(), func(s kube.Scope) bool { return !slices.Contains(kinds, s.Kind) })...)
}

func (w *watches) syncAll(ctx context.Context) error {
	return w.sync(ctx, w.followed.UnsortedList()...)
}

// ordered reports whether the cache hears the changes of all kinds in the order in which they happened.
func (w *watches) ordered() bool { return w.feed.OrderedChanges() }

func byKind(a, b kube.Kind) int { return cmp.Compare(a.String(), b.String()) }
