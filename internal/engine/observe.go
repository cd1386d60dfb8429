package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// wait returns when done is true or fails, an invariant breaks, or the limit is over.
func (r *Run) wait(ctx context.Context, limit time.Duration, what func() string, done func() (bool, error)) (bool, error) {
	defer progress.Waiting(func() string {
		return fmt.Sprintf("%s: %.300s", r.FullName(), strings.Join(strings.Fields(r.secrets.redact(what())), " "))
	})()
	var cause error
	isDone, err := r.stage.Wait(ctx, limit, r.sight.changed, func() (isDone bool) {
		if cause = r.checkInvariants(ctx); cause == nil {
			isDone, cause = done()
		}
		return isDone || cause != nil
	})
	if err == nil {
		err = cause
	}
	return isDone && err == nil, err
}

func (r *Run) tooLate(limit time.Duration) string {
	if outlook := r.stage.Outlook(); outlook != "" {
		return fmt.Sprintf("not true within %s (%s)", limit, outlook)
	}
	return fmt.Sprintf("not true within %s", limit)
}

func (r *Run) expect(step *scenario.Step) error {
	limit, err := step.Timeout.Eval(r.vars, r.options.Profile.Timeouts.Step.Time())
	if err != nil {
		return fmt.Errorf("timeout: %w", err)
	}
	wanted, err := r.newAssertion(step)
	if err != nil {
		return err
	}
	feared, err := r.assertAll(step.Aborts)
	if err != nil {
		return err
	}
	// Otherwise "none" would be true only because a controller has not had its turn yet.
	if wanted.count == 0 && locked(r.sight, wanted.selectedNothingYet) {
		if err := r.stage.Settle(r.ctx); err != nil {
			return err
		}
	}
	var met bool
	var selected []*kube.Object
	var aborted error
	judge := func() {
		if met || aborted != nil {
			return
		}
		if aborted = feared.firstMatch(); aborted == nil && wanted.holds() {
			met, selected = true, wanted.objects(func(verdict) bool { return step.Save != "" })
		}
	}
	defer r.sight.listenFrom(func() { wanted.load(); feared.load(); judge() }, func(change kube.Change) {
		wanted.update(change)
		feared.update(change)
		judge()
	})()
	what := func() string {
		return locked(r.sight, func() string { return wanted.failure(step.Title() + ":").Message })
	}
	ok, err := r.wait(r.ctx, limit, what, func() (bool, error) {
		// Watches of different kinds are not ordered, so their common moment may never have been.
		if scopes := wanted.scopes(); len(scopes) > 1 && !r.stage.Virtual() && locked(r.sight, func() bool { return met }) {
			if err := r.sync(r.ctx, scopes...); err != nil {
				return false, err
			}
			locked(r.sight, func() bool { met = false; judge(); return met })
		}
		r.sight.Lock()
		defer r.sight.Unlock()
		return met, aborted
	})
	if err != nil {
		return err
	}
	headline := r.tooLate(limit)
	r.sight.Lock()
	defer r.sight.Unlock()
	if !ok {
		return wanted.failure(headline)
	}
	if step.Save != "" {
		r.saved[step.Save], r.savedSchemas[step.Save] = fieldsOf(selected), nil
		if len(wanted.scopes()) == 1 {
			r.savedSchemas[step.Save] = wanted.tallies[0].schema.List()
		}
	}
	return nil
}

func fieldsOf(objects []*kube.Object) []any {
	list := make([]any, len(objects))
	for i, object := range objects {
		list[i] = object.Object
	}
	return list
}

func (a *assertion) selectedNothingYet() bool {
	return slices.ContainsFunc(a.tallies, func(t *tally) bool { return !t.everSelected(a.view) })
}

func (a *assertion) firstMatch() error {
	for _, t := range a.tallies {
		if t.matching > 0 {
			objects := a.objects(func(v verdict) bool { return len(v.wrong) == 0 })
			return &hook.Failure{Message: fmt.Sprintf("aborted: %s matches the pattern at %s", names(objects), t.Pos), Objects: objects}
		}
	}
	return nil
}

func (r *Run) hold(step *scenario.Step) error {
	const attempts = 5
	length, err := step.For.Eval(r.vars, r.options.Profile.Timeouts.Hold.Time())
	if err != nil {
		return fmt.Errorf("for: %w", err)
	}
	wanted, err := r.newAssertion(step)
	if err != nil {
		return err
	}
	var broken error
	began := r.stage.Now()
	defer r.sight.listenFrom(func() {
		if wanted.load(); !wanted.holds() {
			broken = wanted.failure("not true when the hold began")
		}
	}, func(change kube.Change) {
		if wanted.update(change); broken == nil && !wanted.holds() {
			broken = wanted.failure(fmt.Sprintf("held for only %s of %s", r.stage.Now().Sub(began).Round(time.Millisecond), length))
		}
	})()
	// A gap in a watch could hide a violation, so the time starts again after one.
	for range attempts {
		gaps := locked(r.sight, func() int { return r.sight.gaps })
		interrupted := func() (bool, error) {
			r.sight.Lock()
			defer r.sight.Unlock()
			return r.sight.gaps != gaps, broken
		}
		if _, err := r.wait(r.ctx, length, func() string { return fmt.Sprintf("%s: holding for %s", step.Title(), length) }, interrupted); err != nil {
			return err
		}
		if err := r.sync(r.ctx, wanted.scopes()...); err != nil {
			return err
		}
		if hadGap, err := interrupted(); !hadGap || err != nil {
			return err
		}
	}
	return errors.New("the watch kept losing its place, so no whole hold could be observed")
}
