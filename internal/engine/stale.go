package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
)

// This file keeps a scenario in step with a controller whose view is made stale. A step that waits sees all changes, as always.
// But no step acts, and no hold begins, until the controller has caught up.

// catchUpInterval is how often a waiting scenario asks whether the controller has caught up.
const catchUpInterval = 500 * time.Millisecond

// noteMet remembers an expect step of the scenario's main part. Metrics are left out, because they are read only while their step runs.
func (e *execution) noteMet(met expectedState) {
	isPolled := func(scope kube.Scope) bool { return e.session.polls.Has(scope.Kind) }
	if e.options.Stale != nil && slices.Contains(e.Steps, met.step) && !slices.ContainsFunc(met.spec.Scopes(), isPolled) {
		e.met = append(e.met, met)
	}
}

// forgetExpiredWatches lets enough virtual time pass for the controller to forget the watches that earlier scenarios let expire.
// It would otherwise wait longer and longer before it lists again, and a point would not repeat by itself.
func (e *execution) forgetExpiredWatches(ctx context.Context) error {
	if view := e.options.Stale; view == nil || !view.At.Relists || e.session.cluster.Clock() == nil {
		return nil
	}
	for end := e.session.Now().Add(stale.BackoffReset); e.session.Now().Before(end); {
		if err := e.session.Skip(ctx, end); err != nil {
			return err
		}
	}
	return nil
}

// waitForController is Session.Wait, except that the timeout starts again once a controller with a stale view has caught up.
func (e *execution) waitForController(ctx context.Context, timeout time.Duration, describe func() string, done func() (bool, error)) (bool, error) {
	view := e.options.Stale
	_, wasHit := view.Hit()
	wasBehind := view.IsBehind()
	isDone, err := e.session.Wait(ctx, timeout, describe, done)
	if _, isHit := view.Hit(); isHit == wasHit && !wasBehind {
		return isDone, err
	}
	for !isDone && err == nil && view.IsBehind() {
		isDone, err = e.session.Wait(ctx, catchUpInterval, describe, done)
	}
	if isDone || err != nil {
		return isDone, err
	}
	return e.session.Wait(ctx, timeout, describe, done)
}

// catchUp waits until the controller's view is current. What the scenario has expected since its last action must then be true again,
// unless it does not last in an undisturbed run either.
func (e *execution) catchUp(ctx context.Context) error {
	view := e.options.Stale
	if _, isHit := view.Hit(); !isHit || e.hasCaughtUp {
		return nil
	}
	e.hasCaughtUp = true
	for view.IsBehind() {
		if err := e.session.Sleep(ctx, catchUpInterval); err != nil {
			return err
		}
	}
	for _, met := range e.met {
		if !view.Lasting.Has(met.step.Number) {
			continue
		}
		if _, err := e.await(ctx, met, assertion.Spec{}); err != nil {
			return fmt.Errorf("%s%s: step %d (%s) is no longer true, now that %s has caught up: %w", met.step.Pos, met.step.Includes, met.step.Number, met.step.Title(), view.Name, err)
		}
	}
	return e.session.Settle(ctx)
}

// catchUpForHold is catchUp before a hold. It first lets the cluster come to rest, because the event at the point may still be on its way.
func (e *execution) catchUpForHold(ctx context.Context) error {
	if e.options.Stale == nil {
		return nil
	}
	if err := e.session.Settle(ctx); err != nil {
		return err
	}
	return e.catchUp(ctx)
}

// settle lets the controllers finish their work. It is called before each step that acts, and after the last step.
func (e *execution) settle(ctx context.Context) error {
	if err := e.session.Settle(ctx); err != nil {
		return err
	}
	if view := e.options.Stale; view != nil && view.At == (stale.Point{}) {
		for _, met := range e.met {
			wanted := assertion.New(met.spec)
			e.session.cache.Subscribe(wanted.Load, func(kube.Change) {})()
			if wanted.Holds() {
				view.Lasting.Insert(met.step.Number)
			}
		}
	}
	err := e.catchUp(ctx)
	e.met = nil
	return err
}
