package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// GoStep is the code of a step that is written in Go. Only a *hook.Failure counts as a failed assertion.
type GoStep func(ctx context.Context, session *Session) error

// goPollInterval is how often a Go condition is evaluated while no watched object changes. Polling is needed because the condition may read anything.
const goPollInterval = time.Second

// beginGoWait refuses a wait that could not give a sound result, and starts the polling.
func (s *Session) beginGoWait(length time.Duration) (end func(), _ error) {
	if length < time.Millisecond {
		return nil, fmt.Errorf("%s is too short for a Wait or a Hold; give a duration such as time.Minute, or 0 for the profile's", length)
	}
	// In simulation each wait moves the one clock, so it would use up the time of another.
	if !s.rest.waiting.TryLock() {
		return nil, errors.New("a Wait or a Hold is already running; they must not be nested, or run in parallel")
	}
	stopPolling := s.wakeEvery(goPollInterval)
	return func() {
		stopPolling()
		s.rest.waiting.Unlock()
	}, nil
}

// Eventually evaluates a condition after each change, until it returns nil. After the timeout it returns the last error as a failed assertion.
// A timeout of zero means the profile's timeouts.step.
func (s *Session) Eventually(ctx context.Context, timeout time.Duration, condition func() error) error {
	timeout = cmp.Or(timeout, s.options.Profile.Timeouts.Step.Time())
	end, err := s.beginGoWait(timeout)
	if err != nil {
		return err
	}
	defer end()
	var last atomic.Value
	last.Store("")
	met, err := s.Wait(ctx, timeout, func() string { return last.Load().(string) }, func() (bool, error) {
		err := condition()
		if isAssertion(err) {
			last.Store(err.Error())
			return false, nil
		}
		return true, err
	})
	if met || err != nil {
		return err
	}
	return hook.Failf("%s: %s", s.timeoutMessage(timeout), last.Load())
}

// Consistently evaluates a condition now and after each change until length has passed, and returns its first error. Zero means timeouts.hold.
func (s *Session) Consistently(ctx context.Context, length time.Duration, condition func() error) error {
	length, began := cmp.Or(length, s.options.Profile.Timeouts.Hold.Time()), s.Now()
	end, err := s.beginGoWait(length)
	if err != nil {
		return err
	}
	defer end()
	err = s.hold(ctx, length, "a condition", func() []kube.Scope { return s.watches.Scopes() }, condition)
	if isAssertion(err) {
		return hook.Failf("held for only %s of %s: %v", s.Now().Sub(began).Round(time.Millisecond), length, err)
	}
	return err
}

// Restart stops a component that the session needs, or one controller as NAME/DEPLOYMENT. It then starts it again, and waits until it is ready.
func (s *Session) Restart(ctx context.Context, name string) error {
	var target subject
	target.component, target.only, _ = strings.Cut(name, "/")
	if c := s.components.needed(target.component); c == nil || len(c.ControllersNamed(target.only)) == 0 {
		return fmt.Errorf("cannot restart %s, because it is not a controller among the components that the feature needs", name)
	}
	return s.components.restart(ctx, startRequest{subject: target, wait: true, timeout: s.options.Profile.Timeouts.Start.Time()})
}

// Logf prints a progress message that begins with the session's name.
func (s *Session) Logf(format string, args ...any) {
	progress.Say("%s: %s", s.name, s.options.Secrets.Redact(fmt.Sprintf(format, args...)))
}

// runTeardownStep runs a feature's own teardown. It has a context of its own, because it must also run after a failure or an interrupt.
func (r *Run) runTeardownStep(ctx context.Context, step *scenario.Step) {
	ctx, cancel := context.WithTimeout(ctx, r.options.Profile.Timeouts.Teardown.Time()+r.options.Profile.Timeouts.Step.Time())
	defer cancel()
	timeline := r.execution.timeline
	entry := report.Step{Label: "T1", Name: step.Title(), Verb: string(step.Verb), Status: report.Passed, From: timeline.Elapsed()}
	session := r.execution.session
	wasAborted := session.ctx.Err() != nil
	err := step.Go.(GoStep)(ctx, session)
	if cause := context.Cause(session.ctx); cause != nil && !wasAborted {
		// The step's own context is still alive, so the step may have ignored a refusal. Even one that would skip a step is a failure here.
		err = errors.New(cause.Error())
	}
	if reason, isSkip := errors.AsType[hook.Skip](err); isSkip {
		skip(&entry, string(reason))
	} else if err != nil {
		entry.Status = report.Failed
		r.outcome.fail(fmt.Sprintf("%s: teardown: %v", step.Pos, err))
	}
	entry.To = timeline.Elapsed()
	r.outcome.result.Steps = append(r.outcome.result.Steps, entry)
}
