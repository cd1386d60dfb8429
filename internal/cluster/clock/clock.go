// Package clock lets the Go programs of a local cluster share a clock that jumps whenever all of them are at rest.
//
// A context says which clock it is on. The functions of this file take the place of those in the time and context
// packages, for all code that waits for a cluster. With any other context they use the wall clock.
package clock

import (
	"context"
	"errors"
	"time"
)

type (
	clockKey  struct{}
	memberKey struct{}
)

func of(ctx context.Context) *Virtual {
	v, _ := ctx.Value(clockKey{}).(*Virtual)
	return v
}

// Now returns the time on the context's clock.
func Now(ctx context.Context) time.Time { return of(ctx).Now() }

// AfterFunc calls expired once the timeout is over, unless stop is called first.
//
// Until then the caller counts as waiting, so a virtual clock may jump. It stops exactly at the timeout, and calls expired
// only once the cluster is at rest again. If the clock fails, expired is called at once with the reason, and otherwise with nil.
func AfterFunc(ctx context.Context, timeout time.Duration, expired func(failure error)) (stop func()) {
	if v := of(ctx); v != nil {
		return v.add(ctx, limit, v.Now().Add(timeout), expired)
	}
	timer := time.AfterFunc(timeout, func() { expired(nil) })
	return func() { timer.Stop() }
}

// WithTimeout is like context.WithTimeout, and the caller counts as waiting until the context ends. Use context.Cause to see why it has ended.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return WithTimeoutCause(ctx, timeout, context.DeadlineExceeded)
}

// WithTimeoutCause is like WithTimeout, with another cause for the timeout.
func WithTimeoutCause(ctx context.Context, timeout time.Duration, cause error) (context.Context, context.CancelFunc) {
	if of(ctx) == nil {
		return context.WithTimeoutCause(ctx, timeout, cause)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := AfterFunc(ctx, timeout, func(failure error) {
		if failure == nil {
			failure = cause
		}
		cancel(failure)
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// At returns a channel that is closed at a moment, which no jump passes. For the zero time the channel is nil.
func At(ctx context.Context, moment time.Time) (_ <-chan struct{}, stop func()) {
	return notifyAt(ctx, exact, moment)
}

// Around is like At, but a jump may pass the moment, as it may pass a program's timer. It suits heartbeats and polling, which would keep all jumps short.
func Around(ctx context.Context, moment time.Time) (_ <-chan struct{}, stop func()) {
	return notifyAt(ctx, loose, moment)
}

func notifyAt(ctx context.Context, kind timerKind, moment time.Time) (_ <-chan struct{}, stop func()) {
	if moment.IsZero() {
		return nil, func() {}
	}
	reached := make(chan struct{})
	if v := of(ctx); v != nil {
		return reached, v.add(ctx, kind, moment, func(failure error) {
			if failure == nil {
				close(reached)
			}
		})
	}
	timer := time.AfterFunc(time.Until(moment), func() { close(reached) })
	return reached, func() { timer.Stop() }
}

// Sleep pauses between two attempts, for at least the given time. It returns the cause if the context ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	over, stop := Around(ctx, Now(ctx).Add(pause))
	defer stop()
	select {
	case <-over:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Rest returns once no program of the cluster can do anything more until time passes. On the wall clock that cannot be known, and it returns at once.
func Rest(ctx context.Context) error {
	if of(ctx) == nil {
		return nil
	}
	return restAt(ctx, rest, Now(ctx), nil)
}

// Skip moves a virtual clock to a moment in a single jump, and returns once the cluster is at rest there. It returns earlier if interrupt is signalled.
// All timers of the programs that lie before that moment fire late, so the caller must know that none of them matters.
func Skip(ctx context.Context, moment time.Time, interrupt <-chan struct{}) error {
	if of(ctx) == nil {
		return errors.New("the wall clock cannot skip time")
	}
	return restAt(ctx, skip, moment, interrupt)
}

func restAt(ctx context.Context, kind timerKind, moment time.Time, interrupt <-chan struct{}) error {
	rested := make(chan error, 1)
	defer of(ctx).add(ctx, kind, moment, func(failure error) { rested <- failure })()
	select {
	case failure := <-rested:
		return failure
	case <-interrupt:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// StampAhead makes the timestamps that the API server gives new objects later by lead, until undo is called. It does nothing on the wall clock.
// Timestamps have whole seconds, so this lets objects that are created in the same second show their order.
func StampAhead(ctx context.Context, lead time.Duration) (undo func()) {
	v := of(ctx)
	shift := func(by time.Duration) {
		v.change(func() {
			if v.failure == nil {
				v.servers.advance(by, 0)
			}
		})
	}
	shift(lead)
	return func() { shift(-lead) }
}
