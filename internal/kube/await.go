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

// Await watches a scope until the judge, given all its objects, returns "". Anything else that it
// returns says what is still missing, and is the error when the context ends.
func (c *Client) Await(ctx context.Context, scope Scope, judge func([]*Object) (missing string, err error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	seen := &mirror{objects: map[types.UID]*Object{}, changed: make(chan struct{}, 1), fail: stop}
	if err := NewWatcher(ctx, c, seen).Sync(ctx, scope); err != nil {
		return err
	}
	for {
		missing, err := judge(seen.list())
		if missing == "" || err != nil {
			return err
		}
		select {
		case <-seen.changed:
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", missing, context.Cause(ctx))
		}
	}
}

// Retry calls try until it succeeds. It is for what no watch can show, such as a webhook's answer.
func Retry(ctx context.Context, try func() error) error {
	var last error
	for delay := firstRetryDelay; ; delay = min(delay*3/2, time.Second/2) {
		err := try()
		if err == nil {
			return nil
		}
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

type mirror struct {
	mu      sync.Mutex
	objects map[types.UID]*Object
	changed chan struct{}
	fail    context.CancelCauseFunc
}

func (m *mirror) OnChange(change Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.objects[change.Object.GetUID()] = change.Object; change.Deleted {
		delete(m.objects, change.Object.GetUID())
	}
	Notify(m.changed)
}

func (*mirror) OnRelist() {}

func (m *mirror) OnWatchError(err error) { m.fail(err) }

func (m *mirror) list() []*Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.objects), ByAge)
}

// Notify signals on a channel with room for one, and never blocks.
func Notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Remove deletes objects, and then waits until they are gone.
func (c *Client) Remove(ctx context.Context, objects ...*Object) (err error) {
	for _, object := range objects {
		err = errors.Join(err, c.Delete(ctx, object))
	}
	for _, object := range objects {
		if err != nil {
			return err
		}
		err = c.Await(ctx, ScopeOf(object), func(found []*Object) (string, error) {
			if len(found) > 0 && (object.GetUID() == "" || found[0].GetUID() == object.GetUID()) {
				return fmt.Sprintf("%s is still there, with the finalizers %v", Describe(object), found[0].GetFinalizers()), nil
			}
			return "", nil
		})
		// Its kind went too.
		if apierrors.IsNotFound(err) {
			err = nil
		}
	}
	return err
}

// AwaitCRD waits until each served version of a new CRD can be used.
func (c *Client) AwaitCRD(ctx context.Context, crd *Object) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return Retry(ctx, func() error {
		for _, entry := range Field[[]any](crd, "spec", "versions") {
			version, _ := entry.(map[string]any)
			kind := Kind{Group: Field[string](crd, "spec", "group"), Version: fmt.Sprint(version["name"]), Kind: Field[string](crd, "spec", "names", "kind")}
			if _, err := c.Namespaced(kind); err != nil && version["served"] == true {
				return err
			}
		}
		return nil
	})
}
