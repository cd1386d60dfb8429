package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// Await watches a scope until condition, given all its objects, returns "". Any other text says what is
// still missing. If the context ends first, the last such text becomes the error.
func (c *Client) Await(ctx context.Context, scope Scope, condition func([]*Object) (missing string, err error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cache := &awaitCache{objects: map[types.UID]*Object{}, changed: make(chan struct{}, 1), fail: stop}
	if err := NewWatcher(ctx, c, cache).Sync(ctx, scope); err != nil {
		return err
	}
	for {
		missing, err := condition(cache.list())
		if missing == "" || err != nil {
			return err
		}
		select {
		case <-cache.changed:
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", missing, context.Cause(ctx))
		}
	}
}

// Retry calls try until it succeeds or the context ends. It is for what cannot be watched, such as whether a webhook answers.
func Retry(ctx context.Context, try func() error) error {
	var last error
	for delay := firstRetryDelay; ; delay = min(delay*3/2, time.Second/2) {
		err := try()
		if err == nil {
			return nil
		}
		// An error from after the context ended says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			if errors.Is(last, context.Cause(ctx)) {
				return last
			}
			return fmt.Errorf("%w: %w", last, context.Cause(ctx))
		case <-time.After(delay):
		}
	}
}

// awaitCache is the Observer that holds the objects for Await.
type awaitCache struct {
	mu      sync.Mutex
	objects map[types.UID]*Object
	changed chan struct{}
	fail    context.CancelCauseFunc
}

func (a *awaitCache) OnChange(change Change) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if change.Deleted {
		delete(a.objects, change.Object.GetUID())
	} else {
		a.objects[change.Object.GetUID()] = change.Object
	}
	Notify(a.changed)
}

func (*awaitCache) OnRelist() {}

func (a *awaitCache) OnWatchError(err error) { a.fail(err) }

func (a *awaitCache) list() []*Object {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.SortedFunc(maps.Values(a.objects), ByAge)
}

// Notify signals on a channel that has a buffer of one. It never blocks.
func Notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// AwaitCRD waits until each served version of a new CRD can be used.
// It lists the kind, because the client still knows the kinds of an earlier CRD of the same name.
func (c *Client) AwaitCRD(ctx context.Context, crd *Object) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return Retry(ctx, func() error {
		for _, kind := range KindsOf(crd) {
			if _, err := c.Namespaced(kind); err != nil {
				return err
			}
			// Other errors, such as a conversion webhook that is not up yet, do not mean that the kind is missing.
			if _, err := c.List(ctx, Scope{Kind: kind, Name: "none"}); apierrors.IsNotFound(err) {
				return err
			}
		}
		return nil
	})
}

// KindsOf returns a CRD's kind in each version that is served.
func KindsOf(crd *Object) (kinds []Kind) {
	for _, entry := range Field[[]any](crd, "spec", "versions") {
		if version, _ := entry.(map[string]any); version["served"] == true {
			kinds = append(kinds, Kind{
				Group: Field[string](crd, "spec", "group"), Version: fmt.Sprint(version["name"]), Kind: Field[string](crd, "spec", "names", "kind"),
			})
		}
	}
	return kinds
}
