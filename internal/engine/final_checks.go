package engine

import (
	"context"
	"errors"

	"github.com/seatrial-k8s/seatrial/internal/hook"
)

// runFinalChecks returns an error if the scenario passed without proving anything. It then compares or updates the golden file.
func (e *execution) runFinalChecks(ctx context.Context) error {
	s, timeouts := e.session, e.options.Profile.Timeouts
	// steady is how long to watch for late changes at the end. It is not shortened in simulation, so that all targets give the same result.
	steady := max(timeouts.Hold.Time(), s.sandbox.QuietPeriod())
	if err := e.settle(ctx); err != nil {
		return err
	}
	if err := e.vacuity.AfterLastStep(ctx); err != nil {
		return err
	}
	if e.invariants.hasNeverExists {
		// Give the controllers time to create an object that a step says must never exist.
		if err := s.Sleep(ctx, steady); err != nil {
			return err
		}
	}
	if err := s.Watch(ctx, s.watches.Scopes()...); err != nil {
		return err
	}
	if err := s.checkKeptPolls(ctx); err != nil {
		return err
	}
	if err := e.invariants.check(ctx); err != nil {
		return err
	}
	if err := s.components.checkStillStopped(ctx, timeouts.Start.Time()); err != nil {
		return err
	}
	if err := e.vacuity.Check(ctx, e.Scenario, e.vars); err != nil {
		return err
	}
	if err := e.invariants.checkNotVacuous(); err != nil {
		return err
	}
	if e.IsFeature() {
		if !s.rest.used.Load() && !s.rest.watched.Load() {
			return errors.New("this feature checked nothing, because none of its Assess steps sent a request to the cluster; create its clients from t.Config()")
		}
		return nil
	}
	golden := goldenFile{run: e.Run, session: s, summarizer: e.summarizer, timeout: timeouts.Step.Time(), steady: steady}
	if err := e.checkSomethingWasChecked(golden); err != nil {
		return err
	}
	switch {
	case e.options.Update:
		return golden.update(ctx)
	case e.Golden() != nil:
		return golden.compare(ctx)
	}
	return nil
}

func (e *execution) checkSomethingWasChecked(golden goldenFile) error {
	if e.checked {
		return nil
	}
	if compares, err := golden.comparesSomething(); compares || err != nil {
		return err
	}
	if e.skippedLogs {
		return hook.Skip("it checks only logs, and none could be read here; use --run-pods, or a cluster")
	}
	return errors.New("this run checked nothing: no step that checks has run, and no object was held to a golden file")
}
