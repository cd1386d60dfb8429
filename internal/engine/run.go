package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Options are the same for all scenarios of a run.
type Options struct {
	RunID      string
	Profile    profile.Profile
	Components component.Set
	Hooks      hook.Registry
	// Faults are switched on in the fakes, by name.
	Faults []string
	// Crash, which may be nil, hears the writes of one component. It serves one scenario.
	Crash *crash.Tap
	// Artifacts is the folder for evidence. Without one, none is saved.
	Artifacts    string
	Update, Keep bool
	// Secrets, which may be nil, is shared by all scenarios of a run, so that each hides the others' secrets too.
	Secrets *redact.Secrets
	// Command returns the command that runs a scenario again.
	Command func(name string) string
	// RealCommand returns the command that runs it with one more flag, which is --real or --run-pods.
	RealCommand func(name, realFlag string) string
	// BeforeTeardownOfFailure, which may be nil, can hold a failed scenario as it is.
	BeforeTeardownOfFailure func(failed report.Scenario, namespace string)
	// OnLeave, which may be nil, is called when the scenario's turn ends. Its teardown may go on.
	OnLeave func()
}

// config is what is known about a run before it begins. It does not change.
type config struct {
	scenario.Run
	options       Options
	id, namespace string
	needs         []*component.Component
}

// labels mark what the scenario creates.
func (c config) labels() map[string]string {
	return map[string]string{kube.RunLabel: c.options.RunID, kube.ScenarioLabel: c.id}
}

// components returns Kubernetes itself, and then the components that the scenario needs.
func (c config) components() []*component.Component {
	if core := c.options.Components.Kubernetes; core != nil {
		return append([]*component.Component{core}, c.needs...)
	}
	return c.needs
}

// Run takes one scenario, in one of its cases, from set-up to teardown.
type Run struct {
	config
	cluster Cluster
	outcome *outcome
	secrets *secrets

	// authors has the step that last applied each object.
	authors map[objectKey]author
	// ctx ends when the steps must stop. life ends after teardown.
	ctx, life context.Context
	abort     context.CancelCauseFunc
	endLife   context.CancelFunc
	// session is nil until the scenario has a sandbox.
	session *session

	started   time.Time
	stepsDone int
	tornDown  bool
}

// New prepares a run. The number makes its id unique.
func New(run scenario.Run, number int, cluster Cluster, options Options) *Run {
	id := fmt.Sprintf("%s-%d", options.RunID, number)
	r := &Run{
		config:  config{Run: run, options: options, id: id, namespace: "seatrial-" + id, needs: options.Components.Named(run.Needs...)},
		cluster: cluster,
		outcome: newOutcome(run, options.Profile.KnownFailures),
		secrets: &secrets{shared: options.Secrets}, authors: map[objectKey]author{},
	}
	r.learnWrittenSecrets()
	return r
}

// Play carries out the whole scenario.
func (r *Run) Play(ctx context.Context) report.Scenario {
	r.Begin(ctx)
	r.Advance(r.Length())
	r.End()
	return r.Result()
}

// Length counts the steps, and the final checks as one more.
func (r *Run) Length() int { return len(r.Steps) + 1 }

// StepName names a step by its index, from 0 to Length()-1.
func (r *Run) StepName(index int) string {
	if index == len(r.Steps) {
		return goldenStep
	}
	return fmt.Sprintf("%02d %s", index+1, r.secrets.redact(r.Steps[index].Title()))
}

// Begin waits for the scenario's turn and sets it up.
func (r *Run) Begin(ctx context.Context) {
	r.life, r.endLife = context.WithCancel(context.WithoutCancel(ctx))
	r.ctx, r.abort = context.WithCancelCause(ctx)
	r.started = time.Now()
	where := fmt.Sprintf("%s: set-up", r.Pos)
	r.attempt(where, r.enter)
	for _, step := range r.Setup {
		if !r.Stopped() {
			r.runStep(step, true)
		}
	}
	if !r.Stopped() {
		r.attempt(where, r.session.beginChecks)
	}
}

// Advance runs steps until count of them are done, or one fails.
func (r *Run) Advance(count int) {
	for ; r.stepsDone < count && !r.Stopped(); r.stepsDone++ {
		if r.stepsDone < len(r.Steps) {
			step := r.Steps[r.stepsDone]
			r.runStep(step, false)
			r.outcome.matchKnownFailure(step.Is)
		} else {
			r.runFinalChecks()
			r.outcome.matchKnownFailure(func(name string) bool { return name == goldenStep })
		}
	}
}

// End removes what the scenario made and restores what it changed. A second call does nothing.
func (r *Run) End() {
	if r.tornDown || !r.Began() {
		return
	}
	r.tornDown = true
	defer r.endLife()
	defer r.abort(nil)
	r.outcome.checkKnownFailures()
	result := &r.outcome.result
	if r.session != nil {
		result.Tracks, result.OmittedTracks = r.session.timeline.close()
		r.session.stopChecks()
		if hold := r.options.BeforeTeardownOfFailure; hold != nil && result.Status == report.Failed {
			hold(r.Result(), r.namespace)
		}
		kept, err := r.session.cleanup.run(r.life, r.options.Keep && result.Status == report.Failed)
		if kept {
			result.Reason += r.keptNote()
		}
		if err != nil {
			r.outcome.fail(fmt.Sprintf("%s: teardown: %v", r.Pos, err))
		}
		if err := r.session.bystanders.conclude(r.life, r.outcome.cause, r.session.warnings); err != nil {
			r.outcome.fail(fmt.Sprintf("%s: %v", r.Pos, err))
		}
	}
	result.Seconds = time.Since(r.started).Round(time.Millisecond).Seconds()
}

// keptNote tells the user what is left when teardown did not remove the scenario's objects.
func (r *Run) keptNote() string {
	switch {
	case !r.cluster.Info().Simulated:
		return "\nkept:     namespace " + r.namespace + "; --sweep removes it"
	case r.options.Keep:
		return "\nkept:     only the evidence, since a simulated cluster ends with the run"
	}
	return ""
}

// Began reports whether Begin was called.
func (r *Run) Began() bool { return r.life != nil }

// Stopped reports whether a failure or a skip has ended the steps early.
func (r *Run) Stopped() bool { return r.outcome.cause != nil }

// TornDown reports whether End has run.
func (r *Run) TornDown() bool { return r.tornDown }

// FailedAssertion reports whether a step, not the set-up, saw the cluster depart from the scenario.
func (r *Run) FailedAssertion() bool { return isAssertion(r.outcome.cause) && r.stepsDone > 0 }

// Restless reports whether the scenario ended because its fakes kept undoing each other's work.
func (r *Run) Restless() bool { return errors.Is(r.outcome.cause, hook.ErrNoRest) }

// Result is the outcome so far, without secrets.
func (r *Run) Result() report.Scenario {
	result := r.outcome.result
	if r.session != nil {
		result.Evidence = r.session.evidence.link
		result.Warnings = r.session.warnings.texts
	}
	return r.secrets.redactResult(result)
}

// enter waits for a sandbox and prepares it.
func (r *Run) enter(ctx context.Context) error {
	info := r.cluster.Info()
	vars := r.initialVars(info.RunsContainers)
	cache := newCache(r.life, newOwnership(r.id, r.namespace), r.secrets, r.abort)
	preview := newPreview(r.Run, vars)
	room, err := roomOf(r.Run, preview.vars)
	if err != nil {
		return err
	}
	requirements := requirementsOf(r.config, preview, r.cluster.Namespaced)
	requirements.Observer, requirements.Room = cache, room
	// An account's quotas hold few clusters at once.
	requirements.Exclusive = requirements.Exclusive || r.costsMoney()
	sandbox, err := r.cluster.Enter(ctx, requirements)
	if err != nil {
		return err
	}
	r.started = time.Now()
	r.outcome.result.VirtualClock = info.VirtualClock
	r.session = newSession(r.config, r.cluster.Info, sandbox, cache, vars)
	if err := r.reserveCleanupTime(ctx); err != nil {
		return err
	}
	if err := checkRoom(ctx, sandbox, r.options.Profile, room); err != nil {
		return err
	}
	return r.session.prepare(ctx)
}

func (r *Run) costsMoney() bool {
	return !r.cluster.Info().Simulated && slices.ContainsFunc(r.needs, func(c *component.Component) bool { return c.CostsMoney })
}

// reserveCleanupTime ends a scenario that costs money long before the run's deadline, because nothing cleans up after that.
func (r *Run) reserveCleanupTime(ctx context.Context) error {
	reserve := r.cleanupTime()
	deadline, hasDeadline := ctx.Deadline()
	if !hasDeadline || !r.costsMoney() {
		return nil
	}
	tooLate := fmt.Errorf("a scenario that costs money needs the last %s before go test's deadline to clean up; raise -timeout", reserve)
	if time.Until(deadline) <= reserve {
		return tooLate
	}
	time.AfterFunc(time.Until(deadline)-reserve, func() { r.abort(tooLate) })
	return nil
}

func (r *Run) runStep(step *scenario.Step, inSetup bool) {
	entry := report.Step{Label: strconv.Itoa(step.Number), Name: step.Title(), Verb: string(step.Verb)}
	title := fmt.Sprintf("step %d (%s)", step.Number, step.Title())
	if inSetup {
		entry.Label = "S" + entry.Label
		title = "setup " + title
	}
	where := fmt.Sprintf("%s%s: %s", step.Pos, step.Includes, title)
	r.record(&entry, where, func(ctx context.Context) error {
		defer r.noteAuthor(step, where)
		if !inSetup && r.Pause > 0 {
			if err := r.session.pause(ctx, r.Pause.Time()); err != nil {
				return err
			}
		}
		return r.session.runStep(ctx, step, &entry)
	})
}

func (r *Run) runFinalChecks() {
	entry := report.Step{Name: goldenStep, Verb: goldenStep}
	at := r.Pos
	if golden := r.Golden(); golden != nil {
		at = golden.Pos
	} else if !r.options.Update {
		skip(&entry, "the scenario has no golden file")
	}
	r.record(&entry, at.String()+": after the last step", r.session.runFinalChecks)
}

// record attempts some work, and adds it to the report as a step.
func (r *Run) record(entry *report.Step, where string, work func(context.Context) error) {
	result := &r.outcome.result
	entry.From = r.session.timeline.beginStep(len(result.Steps))
	r.attempt(where, work)
	entry.To = r.session.timeline.elapsed()
	entry.Status = cmp.Or(entry.Status, report.Passed)
	switch {
	case result.Status == report.Skipped:
		skip(entry, result.Reason)
	case r.Stopped():
		entry.Status, entry.Reason = report.Failed, ""
	}
	result.Steps = append(result.Steps, *entry)
}

// attempt does some work, and stops the scenario if it fails. The failure's message begins with where.
func (r *Run) attempt(where string, work func(context.Context) error) {
	err := catchPanic(func() error { return work(r.ctx) })
	if r.ctx.Err() != nil {
		err = context.Cause(r.ctx)
	}
	if err == nil {
		return
	}
	// A controller that exits is a defect of the stack, so it counts as a failed assertion.
	if exit, ok := errors.AsType[*hook.ExitError](err); ok {
		err = hook.Failf("%v", exit)
	}
	r.outcome.cause = err
	if reason, ok := errors.AsType[hook.Skip](err); ok {
		r.outcome.skip(string(reason))
		return
	}
	message := err.Error()
	if r.session != nil {
		message = r.session.evidence.explain(r.life, err)
	}
	if refusal, ok := errors.AsType[*hook.Unmodelled](err); ok {
		r.outcome.result.Unmodelled = true
		where = cmp.Or(r.authorOf(refusal.Object), where)
		if r.options.RealCommand != nil && refusal.Flag() != "" {
			message += "\nfor real: " + r.options.RealCommand(r.FullName(), refusal.Flag())
		}
	}
	r.outcome.fail(where + ": " + message)
}

func catchPanic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
