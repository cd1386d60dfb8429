package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// runStep runs a step, and adds it to the report. The phase is "setup ", or empty for one of the scenario's main steps.
func (r *Run) runStep(step *scenario.Step, phase string) {
	entry := report.Step{Label: strconv.Itoa(step.Number), Name: step.Title(), Verb: string(step.Verb)}
	if phase != "" {
		entry.Label = strings.ToUpper(phase[:1]) + entry.Label
	}
	where := fmt.Sprintf("%s%s: %sstep %d (%s)", step.Pos, step.Includes, phase, step.Number, step.Title())
	r.record(&entry, where, func(ctx context.Context) error {
		if phase == "" && r.Pause > 0 {
			if err := r.execution.session.Sleep(ctx, r.Pause.Time()); err != nil {
				return err
			}
		}
		return r.execution.runStep(ctx, step, where, &entry)
	})
}

func (r *Run) runFinalChecks() {
	entry := report.Step{Name: goldenStep, Verb: goldenStep}
	at := r.Pos
	switch golden := r.Golden(); {
	case r.IsFeature():
		entry.Name = finalChecksStep
	case golden != nil:
		at = golden.Pos
	case !r.options.Update:
		skip(&entry, "the scenario has no golden file")
	}
	r.record(&entry, at.String()+": after the last step", r.execution.runFinalChecks)
}

// record calls work through attempt, and adds the result to the report as a step.
func (r *Run) record(entry *report.Step, where string, work func(context.Context) error) {
	result := &r.outcome.result
	entry.From = r.execution.timeline.BeginStep(len(result.Steps))
	r.attempt(where, work)
	entry.To = r.execution.timeline.Elapsed()
	entry.Status = cmp.Or(entry.Status, report.Passed)
	switch {
	case result.Status == report.Skipped:
		skip(entry, result.Reason)
	case r.Stopped():
		entry.Status, entry.Reason = report.Failed, ""
	}
	result.Steps = append(result.Steps, *entry)
}

// attempt calls work, and stops the scenario if work fails. The parameter where is the prefix of the failure message.
func (r *Run) attempt(where string, work func(context.Context) error) {
	err := hook.CatchPanic(func() error { return work(r.ctx) })
	cause := context.Cause(r.ctx)
	// A step in Go goes on after a failed assertion, and a later skip must not hide that failure.
	if _, isSkip := errors.AsType[hook.Skip](cause); cause != nil && (!isSkip || !r.IsFeature() || !isAssertion(err)) {
		err = cause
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
	ctx, message := context.WithoutCancel(r.ctx), err.Error()
	if r.execution != nil {
		message = r.execution.evidence.Explain(ctx, err)
		if r.options.Command != nil && r.options.Artifacts != "" {
			message += "\nrepeat:   " + r.options.Command(r.FullName())
		}
	}
	if refusal, ok := errors.AsType[*hook.Unmodelled](err); ok {
		r.outcome.result.Unmodelled = true
		if r.execution != nil {
			where = cmp.Or(r.execution.authorOf(ctx, refusal.Object), where)
		}
		if r.options.RealCommand != nil && refusal.Flag() != "" {
			message += "\nfor real: " + r.options.RealCommand(r.FullName(), refusal.Flag())
		}
	}
	r.outcome.fail(where + ": " + message)
}

func skip(entry *report.Step, reason string) { entry.Status, entry.Reason = report.Skipped, reason }
