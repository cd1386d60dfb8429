package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
)

// WaitFor watches a scope, and calls condition with all objects in the scope until condition returns "". Any other string describes what is still missing.
// If the context ends first, the error holds the last description.
func (c *Client) WaitFor(ctx context.Context, scope Scope, condition func([]*Object) (missing string, err error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watcher := NewWatcher(ctx, c, nopObserver{})
	if err := watcher.Sync(ctx, scope); err != nil {
		return err
	}
	for {
		objects, updated, broken := watcher.streamOf(scope).snapshot()
		slices.SortFunc(objects, ByAge)
		missing, err := condition(objects)
		if missing == "" || err != nil {
			return err
		}
		if broken != nil {
			return fmt.Errorf("%s: %w", missing, broken)
		}
		select {
		case <-updated:
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", missing, context.Cause(ctx))
		}
	}
}

// Retry calls try until it succeeds or the context ends. Use it for state that cannot be watched, such as whether a webhook answers.
func Retry(ctx context.Context, try func() error) error {
	var last error
	for delay := firstRetryDelay; ; delay = min(delay*3/2, time.Second/2) {
		err := try()
		if err == nil {
			return nil
		}
		// Keep the earlier error once the context has ended, because the new one probably only reports the cancellation.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if clock.Sleep(ctx, delay) == nil {
			continue
		}
		if errors.Is(last, context.Cause(ctx)) {
			return last
		}
		return fmt.Errorf("%w: %w", last, context.Cause(ctx))
	}
}

// nopObserver is the Observer for callers that read a stream's snapshot, and need no events.
type nopObserver struct{}

func (nopObserver) OnChange(Change)    {}
func (nopObserver) OnRelist()          {}
func (nopObserver) OnWatchError(error) {}

// Notify signals on a channel that has a buffer of one. It never blocks.
func Notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// WaitForCRD waits until each served version of a new CRD can be used.
// It sends a list request, because the REST mapper may still know the kind from an earlier CRD of the same name.
func (c *Client) WaitForCRD(ctx context.Context, crd *Object) error {
	ctx, cancel := clock.WithTimeout(ctx, time.Minute)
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
	for _, version := range Entries(crd, "spec", "versions") {
		if Field[bool](version, "served") {
			kinds = append(kinds, Kind{
				Group: Field[string](crd, "spec", "group"), Version: Field[string](version, "name"), Kind: Field[string](crd, "spec", "names", "kind"),
			})
		}
	}
	return kinds
}
