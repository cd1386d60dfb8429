package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Options are the same for all scenarios of a run.
type Options struct {
	RunID      string
	Profile    profile.Profile
	Components component.Set
	Faults     []*sim.Fault
	// Artifacts is the folder for evidence. Without one, none is saved.
	Artifacts    string
	Update, Keep bool
	// Command returns the command that runs a scenario again.
	Command func(name string) string
}

// Run is one scenario, in one of its cases, on its way from set-up to teardown.
type Run struct {
	scenario.Run
	options       Options
	venue         Venue
	id, namespace string
	needs         []*component.Component

	// life ends when teardown has; ctx ends when the steps must stop.
	life, ctx      context.Context
	endLife, abort context.CancelCauseFunc
	stage          Stage
	client         *kube.Client
	sight          *sight
	vars           expr.Vars
	saved          map[string]any
	savedSchemas   map[string]*match.Schema
	secrets        secrets
	timeline       *timeline

	synced     map[kube.Scope]bool
	everywhere []kube.Kind
	applied    map[objectKey]*kube.Object
	outside    []*kube.Object
	made       map[types.UID]bool
	nodes      []string
	controls   map[string]*control
	invariants []*invariant
	mustExist  []*selection
	before     []func(context.Context) error
	after      []func(context.Context) error

	started time.Time
	done    int
	checked bool
	torn    bool
	// cause is what ended the scenario early.
	cause  error
	exited string
	known  *profile.KnownFailure
	result report.Scenario
}

// New prepares a run. The number makes its id unique.
func New(run scenario.Run, number int, venue Venue, options Options) *Run {
	id := fmt.Sprintf("%s-%d", options.RunID, number)
	r := &Run{
		Run: run, options: options, venue: venue, id: id, namespace: "seatrial-" + id, needs: options.Components.Named(run.Needs...),
		saved: map[string]any{}, synced: map[kube.Scope]bool{}, applied: map[objectKey]*kube.Object{}, controls: map[string]*control{},
		savedSchemas: map[string]*match.Schema{}, made: map[types.UID]bool{},
		result: report.Scenario{Name: run.FullName(), Description: strings.TrimSpace(run.Description), Status: report.Passed},
	}
	r.vars = Variables(options.Profile, venue.Info().RunsContainers).WithNamespace(r.namespace)
	r.vars["id"], r.vars["saved"], r.vars[expr.FilesVar] = id, r.saved, run.Files[run.Pos.File]
	r.vars["case"] = map[string]any(run.Case)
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

// Begin waits for the scenario's turn and sets it up.
func (r *Run) Begin(ctx context.Context) {
	r.life, r.endLife = context.WithCancelCause(context.WithoutCancel(ctx))
	r.ctx, r.abort = context.WithCancelCause(ctx)
	r.started = time.Now()
	if r.attempt(r.Pos, "set-up", r.enter) != nil {
		return
	}
	for _, step := range r.Setup {
		if r.step(step, true) != nil {
			return
		}
	}
	_ = r.attempt(r.Pos, "set-up", r.watchInvariants)
	r.checked = len(r.Invariants) > 0
}

// Advance runs steps until so many are done, or one fails.
func (r *Run) Advance(count int) {
	for ; r.done < count && r.cause == nil; r.done++ {
		if r.done < len(r.Steps) {
			step := r.Steps[r.done]
			r.matchKnown(r.step(step, false), step.Is)
		} else {
			r.matchKnown(r.conclude(), func(name string) bool { return name == goldenStep })
		}
	}
}

func (r *Run) step(step *scenario.Step, inSetup bool) error {
	entry := report.Step{Label: fmt.Sprint(step.Number), Name: step.Title(), Verb: string(step.Verb)}
	title := fmt.Sprintf("step %d (%s)", step.Number, step.Title())
	if inSetup {
		entry.Label, title = "S"+entry.Label, "setup "+title
	}
	return r.record(entry, func() (skipped string, err error) {
		err = r.attempt(step.Pos, title, func() error {
			skipped, err = r.carryOut(step)
			return err
		})
		return skipped, err
	})
}

func (r *Run) record(entry report.Step, work func() (skipped string, err error)) error {
	entry.Status, entry.From = report.Passed, r.timeline.beginStep(len(r.result.Steps))
	skipped, err := work()
	switch entry.To = r.timeline.elapsed(); {
	case err != nil:
		entry.Status = report.Failed
	case skipped != "":
		entry.Status, entry.Reason = report.Skipped, skipped
	}
	r.result.Steps = append(r.result.Steps, entry)
	return err
}

// attempt does some work, and ends the scenario if it fails.
func (r *Run) attempt(at yamlfile.Pos, title string, work func() error) error {
	err := guard(work)
	if r.ctx.Err() != nil {
		err = context.Cause(r.ctx)
	}
	if err == nil {
		return nil
	}
	if exit, ok := errors.AsType[*sim.ExitError](err); ok {
		r.exited, err = exit.Name, hook.Failf("%v", exit)
	}
	r.cause = err
	if skip, ok := errors.AsType[hook.Skip](err); ok {
		r.result.Status, r.result.Reason = report.Skipped, string(skip)
		return err
	}
	r.fail(fmt.Sprintf("%s: %s: %s", at, title, r.explain(err)))
	return err
}

func guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

func (r *Run) fail(reason string) {
	if r.result.Status == report.Failed {
		reason = r.result.Reason + "\n" + reason
	}
	r.result.Status, r.result.Reason = report.Failed, reason
}

// FailedAssertion reports whether a step, not the set-up, saw the cluster depart from the scenario.
func (r *Run) FailedAssertion() bool { return isAssertion(r.cause) && r.done > 0 }

func isAssertion(err error) bool {
	_, ok := errors.AsType[*hook.Failure](err)
	return ok
}

// Result is the outcome so far, without secrets.
func (r *Run) Result() report.Scenario {
	result := r.result
	result.Reason = r.secrets.redact(result.Reason)
	return result
}

func (r *Run) labels() map[string]string {
	return map[string]string{kube.RunLabel: r.options.RunID, kube.ScenarioLabel: r.id}
}

// Began reports whether Begin was called.
func (r *Run) Began() bool { return r.life != nil }
