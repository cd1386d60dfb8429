package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/engine/vacuity"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// verbs has the function that carries out each kind of step.
var verbs = map[scenario.Verb]func(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error{
	scenario.Apply: runApply, scenario.Reject: runReject, scenario.Patch: runPatch, scenario.Delete: runDelete,
	scenario.Expect: runExpect, scenario.Hold: runHold, scenario.Logs: runLogs, scenario.Validate: runValidate,
	scenario.Start: runStart, scenario.Stop: runStop, scenario.Restart: runStart, scenario.Node: runNode,
}

// runStep carries out a step. It records in the report's entry whether the step is skipped, and the settings that it gives.
func (e *execution) runStep(ctx context.Context, step *scenario.Step, where string, entry *report.Step) error {
	e.where = where
	defer e.session.polls.EndStep()
	vars, err := e.VarsAt(step.Pos, step.Includes, e.vars)
	if err != nil {
		return err
	}
	reason, err := e.reasonToSkip(ctx, step, vars)
	if err != nil {
		return err
	}
	if reason != "" {
		skip(entry, reason)
		e.skippedLogs = e.skippedLogs || step.Verb == scenario.Logs
		return nil
	}
	if step.Component != "" && len(step.With) > 0 {
		settings, err := renderMap(step.With, vars)
		if err != nil {
			return err
		}
		entry.Settings = e.options.Secrets.Scrub(settings).(map[string]any)
	}
	// Let the controllers finish their work before a step acts. Skip this for expect and hold, because they observe that work as it happens.
	observes := step.Verb == scenario.Expect || step.Verb == scenario.Hold
	if !observes {
		err = e.settle(ctx)
		e.options.Crash.BeginStep(entry.Label)
		e.options.Stale.BeginStep(ctx, entry.Label)
	} else if step.Verb == scenario.Hold {
		err = e.catchUpForHold(ctx)
	}
	if err != nil {
		return err
	}
	if err := (lookups{e}).checkStep(ctx, step, vars); err != nil {
		return err
	}
	warnAboutComponentStep(e, step, vars)
	vacuity.WarnAboutPlaceholders(step, e.warn)
	if !observes && step.Verb != scenario.Logs {
		if err := e.vacuity.BeforeAction(ctx, step); err != nil {
			return err
		}
		defer func() { e.vacuity.AfterAction(e.session.watches.Scopes()) }()
	}
	if !step.Verb.Checks() {
		e.invariants.countAction()
	}
	err = verbs[step.Verb](ctx, e, step, vars)
	// Check the lookups again, because a fake's caveat may depend on objects that appeared while the step waited.
	if err == nil && step.Verb == scenario.Expect {
		err = lookups{e}.checkStep(ctx, step, vars)
	}
	e.checked = e.checked || step.Verb.Checks()
	return e.withInvariants(ctx, step, err)
}

// withInvariants returns the error of a broken invariant if there is one, and otherwise the step's result.
// A broken invariant takes precedence over the step's failed assertion, because the profile may list that assertion as a known failure.
func (e *execution) withInvariants(ctx context.Context, step *scenario.Step, result error) error {
	if result != nil && !isAssertion(result) {
		return result
	}
	err := e.invariants.check(ctx)
	broken, isViolation := errors.AsType[violation](err)
	switch {
	case isViolation && broken.step == step:
		return broken.Failure
	case isViolation, result == nil:
		return err
	}
	return result
}

// reasonToSkip returns why a step is skipped, or "" if it must run. It returns an error for a mistake in the step, even if the step is skipped.
func (e *execution) reasonToSkip(ctx context.Context, step *scenario.Step, vars expr.Vars) (string, error) {
	subjects := assertion.Subjects{Saved: e.saved.Kinds}
	if err := cmp.Or(subjects.Check(step.WhenExpr, vars), subjects.Check(step.CheckExpr, vars)); err != nil {
		return "", err
	}
	if step.WhenExpr != nil {
		wanted, err := step.WhenExpr.Bool(vars)
		if err != nil {
			return "", fmt.Errorf("when: %w", err)
		}
		if !wanted {
			e.mayLackPods = e.mayLackPods || step.Verb == scenario.Apply && dependsOnContainers(step.WhenExpr)
			return "left out, because this is false: " + step.WhenExpr.Source, nil
		}
	}
	if step.Verb != scenario.Logs || e.session.cluster.Info().RunsContainers {
		return "", nil
	}
	if readable, err := checkLogsStep(ctx, e, step, vars); readable || err != nil {
		return "", err
	}
	const text = "this logs step was skipped, because no containers run on this cluster; use --run-pods, or a real cluster"
	if !step.Optional {
		e.warn(step.Pos, text)
	} else if e.options.Artifacts != "" {
		progress.Say("%s: %s: %s", e.FullName(), step.Pos, text)
	}
	return "no containers run on this cluster", nil
}

func dependsOnContainers(when *expr.Expr) bool {
	references, _ := when.References()
	return slices.ContainsFunc(references, func(r expr.Reference) bool {
		return r.Root == "cluster" && slices.Equal(r.Path, []string{"runsContainers"})
	})
}

// runValidate runs Go code: a step of a feature, or the validator that the step names.
func runValidate(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) (err error) {
	if step.Go != nil {
		return step.Go.(GoStep)(ctx, e.session)
	}
	scene := e.session.scene()
	if scene.Args, err = renderMap(step.With, vars); err != nil {
		return err
	}
	if scene.Timeout, err = step.Timeout.Eval(vars, 0); err != nil {
		return err
	}
	// The watches that the validator starts end with its step.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return e.options.Hooks.Validators()[step.Validate](ctx, scene)
}
