package engine

import (
	"context"
	"errors"

	"github.com/seatrial-k8s/seatrial/internal/hook"
)

// runFinalChecks refuses a pass that proved nothing, and compares or updates the golden file.
func (s *session) runFinalChecks(ctx context.Context) error {
	if err := s.sandbox.Settle(ctx); err != nil {
		return err
	}
	if err := s.watches.syncAll(ctx); err != nil {
		return err
	}
	if err := s.invariants.check(ctx); err != nil {
		return err
	}
	if err := s.assertions.checkNotVacuous(); err != nil {
		return err
	}
	if err := s.invariants.checkNotVacuous(); err != nil {
		return err
	}
	golden := goldenFile{run: s.Run, summariser: s.summariser, waiter: s.waiter, timeout: s.options.Profile.Timeouts.Step.Time()}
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

func (s *session) checkSomethingWasChecked(golden goldenFile) error {
	if s.checked {
		return nil
	}
	if compares, err := golden.comparesSomething(); compares || err != nil {
		return err
	}
	if s.skippedLogs {
		return hook.Skip("it checks only logs, and none could be read here")
	}
	return errors.New("this run checked nothing: no step that checks has run, and no object was held to a golden file")
}
