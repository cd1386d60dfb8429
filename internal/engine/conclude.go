package engine

import (
	"context"
	"errors"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
)

// runFinalChecks refuses a pass that proved nothing, and compares or updates the golden file.
func (s *session) runFinalChecks(ctx context.Context) error {
	if err := s.sandbox.Settle(ctx); err != nil {
		return err
	}
	if err := s.reactions.conclude(ctx); err != nil {
		return err
	}
	if err := s.awaitLateObjects(ctx); err != nil {
		return err
	}
	if err := s.checkInvariantsAfresh(ctx); err != nil {
		return err
	}
	own := &ownWords{scenario: s.Scenario, vars: s.vars}
	if err := s.assertions.negatives.check(own); err != nil {
		return err
	}
	if err := s.references.check(ctx, own); err != nil {
		return err
	}
	if err := s.assertions.checkNotVacuous(); err != nil {
		return err
	}
	if err := s.invariants.checkNotVacuous(); err != nil {
		return err
	}
	golden := goldenFile{run: s.Run, summariser: s.summariser, waiter: s.waiter, timeout: s.options.Profile.Timeouts.Step.Time(), steady: s.steadyTime()}
	if err := s.checkSomethingWasChecked(golden); err != nil {
		return err
	}
	switch {
	case s.options.Update:
		return golden.update(ctx)
	case s.Golden() != nil:
		return golden.compare(ctx)
	}
	return nil
}

// steadyTime is how long the end of a scenario is watched for what comes late. It is the same in virtual time, so that the verdict is.
func (s *session) steadyTime() time.Duration {
	return max(s.options.Profile.Timeouts.Hold.Time(), s.sandbox.QuietPeriod())
}

// awaitLateObjects gives controllers the time to make an object that a step says never exists.
func (s *session) awaitLateObjects(ctx context.Context) error {
	if !s.assertions.absences.watching {
		return nil
	}
	describe := func() string { return "watching for objects that must never exist" }
	_, err := s.waiter.until(ctx, s.steadyTime(), describe, func() (bool, error) { return false, nil })
	return err
}

func (s *session) checkInvariantsAfresh(ctx context.Context) error {
	if err := s.watches.syncAll(ctx); err != nil {
		return err
	}
	return s.invariants.check(ctx)
}

func (s *session) checkSomethingWasChecked(golden goldenFile) error {
	if s.checked {
		return nil
	}
	if compares, err := golden.comparesSomething(); compares || err != nil {
		return err
	}
	if s.skippedLogs {
		return hook.Skip("it checks only logs, and none could be read here; use --run-pods, or a cluster")
	}
	return errors.New("this run checked nothing: no step that checks has run, and no object was held to a golden file")
}
