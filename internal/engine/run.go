package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// config is what is known about a run before it begins. It does not change.
type config struct {
	scenario.Run
	options       Options
	id, namespace string
	needs         []*component.Component
}

// components returns Kubernetes itself, and then the components that the scenario needs.
func (c config) components() []*component.Component {
	if core := c.options.Components.Kubernetes; core != nil {
		return append([]*component.Component{core}, c.needs...)
	}
	return c.needs
}

// Run takes one scenario, in one of its cases, from setup to teardown.
type Run struct {
	config
	cluster  Cluster
	outcome  *outcome
	warnings *warnings

	// ctx ends when the steps must stop.
	ctx context.Context
	// execution is nil until the scenario has a session.
	execution *execution

	started   time.Time
	stepsDone int
	tornDown  bool
}

// New prepares a run. The number makes its ID unique.
func New(run scenario.Run, number int, cluster Cluster, options Options) *Run {
	id := fmt.Sprintf("%s-%d", options.RunID, number)
	options.Secrets = cmp.Or(options.Secrets, &redact.Secrets{})
	r := &Run{
		config:  config{Run: run, options: options, id: id, namespace: "seatrial-" + id, needs: options.Components.Named(run.Needs...)},
		cluster: cluster, outcome: newOutcome(run, options.Profile.KnownFailures), warnings: &warnings{},
	}
	// Register the secrets now, because go test prints the names of the steps before the scenario begins.
	for _, value := range r.writtenSecrets() {
		options.Secrets.Add(value)
	}
	return r
}

// Names returns the values of the variables id and namespace.
func (r *Run) Names() (id, namespace string) { return r.id, r.namespace }

// Play carries out the whole scenario.
func (r *Run) Play(ctx context.Context) report.Scenario {
	r.Begin(ctx)
	r.Advance(r.Length())
	r.End()
	return r.Result()
}

// Length returns the number of steps, plus one for the final checks.
func (r *Run) Length() int { return len(r.Steps) + 1 }

// StepName names a step by its index, from 0 to Length()-1.
func (r *Run) StepName(index int) string {
	if index == len(r.Steps) && r.IsFeature() {
		return finalChecksStep
	} else if index == len(r.Steps) {
		return goldenStep
	}
	return fmt.Sprintf("%02d %s", index+1, r.options.Secrets.Redact(r.Steps[index].Title()))
}

// Begin waits until the scenario may run, and sets it up.
func (r *Run) Begin(ctx context.Context) {
	r.ctx, r.started = ctx, time.Now()
	where := fmt.Sprintf("%s: set-up", r.Pos)
	r.attempt(where, r.enter)
	for _, step := range r.Setup {
		if !r.Stopped() {
			r.runStep(step, "setup ")
		}
	}
	if !r.Stopped() {
		r.attempt(where, r.execution.beginChecks)
	}
}

// Advance runs steps until count of them are done, or one fails.
func (r *Run) Advance(count int) {
	for ; r.stepsDone < count && !r.Stopped(); r.stepsDone++ {
		if r.stepsDone < len(r.Steps) {
			step := r.Steps[r.stepsDone]
			r.runStep(step, "")
			r.outcome.matchKnownFailure(step.Is)
		} else {
			r.runFinalChecks()
			r.outcome.matchKnownFailure(func(name string) bool { return name == goldenStep })
		}
	}
}

// Try runs the next step, which must write. If the step finds no object, or the cluster refuses its write, Try returns why, and the run goes on.
func (r *Run) Try() (refusal error) {
	step := r.Steps[r.stepsDone]
	r.stepsDone++
	r.BetweenSteps(func(ctx context.Context, _ *Session) error {
		err := r.execution.runStep(ctx, step, step.Title(), &report.Step{})
		if failed, _ := errors.AsType[failedWrite](err); isAssertion(err) || apierrors.IsInvalid(failed.cause) || apierrors.IsForbidden(failed.cause) {
			refusal = err
		} else if err != nil {
			return fmt.Errorf("%s: %w", step.Title(), err)
		}
		return nil
	})
	return refusal
}

// LeaveOut passes the next step without running it.
func (r *Run) LeaveOut() { r.stepsDone++ }

// Step runs the next step.
func (r *Run) Step() { r.Advance(r.stepsDone + 1) }

// BetweenSteps lets the caller use the scenario's session. An error stops the run as a failed step would. It does nothing once the run has stopped.
func (r *Run) BetweenSteps(work func(context.Context, *Session) error) {
	if !r.Stopped() {
		r.attempt(fmt.Sprintf("%s: between two steps", r.Pos), func(ctx context.Context) error { return work(ctx, r.execution.session) })
	}
}

// End removes what the scenario created, and restores what it changed. A second call does nothing.
func (r *Run) End() {
	if r.tornDown || !r.Began() {
		return
	}
	r.tornDown = true
	r.outcome.checkKnownFailures()
	if r.execution != nil {
		r.tearDown(context.WithoutCancel(r.ctx), r.execution.session)
	}
	r.outcome.result.Seconds = time.Since(r.started).Round(time.Millisecond).Seconds()
}

func (r *Run) tearDown(ctx context.Context, session *Session) {
	defer session.endLife()
	result := &r.outcome.result
	result.Tracks, result.OmittedTracks = r.execution.timeline.Close()
	r.execution.stopChecks()
	if hold := r.options.BeforeTeardownOfFailure; hold != nil && result.Status == report.Failed {
		hold(r.Result(), r.namespace)
	}
	if r.IsFeature() && !r.Stopped() {
		// A goroutine of the feature may have failed since the final checks.
		r.attempt(fmt.Sprintf("%s: after the last step", r.Pos), func(context.Context) error { return nil })
	}
	keep := r.options.Keep && result.Status == report.Failed
	if r.Teardown != nil && len(result.Steps) > 0 && !keep {
		r.runTeardownStep(ctx, r.Teardown)
	}
	kept, err := session.close(ctx, keep)
	if kept {
		result.Reason += r.keptNote()
	}
	if err != nil {
		r.outcome.fail(fmt.Sprintf("%s: teardown: %v", r.Pos, err))
	}
	if err := session.neighbors.Finish(ctx, r.outcome.cause, session.warn); err != nil {
		r.outcome.fail(fmt.Sprintf("%s: %v", r.Pos, err))
	}
}

// keptNote tells the user what is left when teardown did not remove the scenario's objects.
func (r *Run) keptNote() string {
	switch {
	case !r.cluster.Info().Simulated:
		return "\nkept:     namespace " + r.namespace + "; remove it with: " + r.options.SweepCommand
	case r.options.Keep:
		return "\nkept:     only the evidence, since a simulated cluster ends with the run"
	}
	return ""
}

// Began reports whether Begin was called.
func (r *Run) Began() bool { return r.ctx != nil }

// Stopped reports whether a failure or a skip has ended the steps early.
func (r *Run) Stopped() bool { return r.outcome.cause != nil }

// TornDown reports whether End has run.
func (r *Run) TornDown() bool { return r.tornDown }

// FailedAssertion reports whether an assertion failed after the setup.
func (r *Run) FailedAssertion() bool { return isAssertion(r.outcome.cause) && r.stepsDone > 0 }

// FakesDidNotConverge reports whether the scenario ended because its fakes kept undoing each other's work.
func (r *Run) FakesDidNotConverge() bool { return errors.Is(r.outcome.cause, hook.ErrNotConverged) }

// Result returns the outcome so far, without secrets.
func (r *Run) Result() report.Scenario {
	result := r.outcome.result
	result.Warnings = r.warnings.texts
	if r.execution != nil {
		result.Evidence = r.execution.evidence.Link()
	}
	return result.Redact(r.options.Secrets.Redact)
}

// enter opens the session, and prepares it for the first step.
func (r *Run) enter(ctx context.Context) error {
	vars := r.initialVars(r.cluster.Info().RunsContainers)
	room, err := roomOf(r.Run, newPreview(r.Run, vars).vars)
	if err != nil {
		return err
	}
	requirements := r.Requirements()
	// A scenario that costs money runs alone, because the quotas of a cloud account allow only a few clusters at once.
	requirements.Room, requirements.Exclusive = room, requirements.Exclusive || r.costsMoney()
	session, err := Open(ctx, r.cluster, requirements, r.options)
	if err != nil {
		return err
	}
	r.ctx, r.started = session.Context(), time.Now()
	r.outcome.result.VirtualClock = r.cluster.Info().VirtualClock
	r.execution = newExecution(r.config, session, vars, r.warnings.add)
	if err := r.reserveCleanupTime(session); err != nil {
		return err
	}
	if err := checkRoom(r.ctx, session.sandbox, r.options.Profile, room); err != nil {
		return err
	}
	return r.execution.prepare(r.ctx)
}

func (r *Run) costsMoney() bool {
	return !r.cluster.Info().Simulated && slices.ContainsFunc(r.needs, func(c *component.Component) bool { return c.CostsMoney })
}

// reserveCleanupTime aborts a scenario that costs money early enough for teardown to finish, because nothing is cleaned up after the run's deadline.
func (r *Run) reserveCleanupTime(session *Session) error {
	reserve := session.longestClose()
	deadline, hasDeadline := r.ctx.Deadline()
	if !hasDeadline || !r.costsMoney() {
		return nil
	}
	tooLate := fmt.Errorf("a scenario that costs money needs the last %s before the deadline to clean up; raise %s", reserve, r.options.TimeoutFlag)
	if time.Until(deadline) <= reserve {
		return tooLate
	}
	time.AfterFunc(time.Until(deadline)-reserve, func() { session.abort(tooLate) })
	return nil
}
