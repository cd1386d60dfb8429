package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// verb carries out one kind of step.
type verb interface {
	run(ctx context.Context, step *scenario.Step, vars expr.Vars) error
}

// verb gives each verb the parts that it uses.
func (s *session) verb(step *scenario.Step) verb {
	client := s.sandbox.Client()
	timeouts := s.options.Profile.Timeouts
	switch step.Verb {
	case scenario.Apply:
		if step.Given {
			return givenVerb{resolver: s.resolver, writer: s.writer, warnings: s.warnings, existing: s.info().Existing}
		}
		return applyVerb{resolver: s.resolver, writer: s.writer, bystanders: s.bystanders, beforeWrite: s.beforeWrite}
	case scenario.Reject:
		return rejectVerb{resolver: s.resolver, writer: s.writer, bystanders: s.bystanders}
	case scenario.Patch:
		return patchVerb{client: client, resolver: s.resolver, bystanders: s.bystanders, beforeWrite: s.beforeWrite}
	case scenario.Delete:
		return deleteVerb{client: client, resolver: s.resolver, cache: s.cache, waiter: s.waiter, timeout: timeouts.Step.Time(), existing: s.info().Existing}
	case scenario.Expect:
		return s.expectVerb()
	case scenario.Hold:
		return holdVerb{assertions: s.assertions, cache: s.cache, watches: s.watches, waiter: s.waiter, length: timeouts.Hold.Time()}
	case scenario.Logs:
		return s.logsVerb()
	case scenario.Start:
		return startVerb{controls: s.controls, timeout: timeouts.Start.Time()}
	case scenario.Stop:
		return stopVerb{controls: s.controls, timeout: timeouts.Start.Time()}
	case scenario.Restart:
		return restartVerb{controls: s.controls, timeout: timeouts.Start.Time()}
	case scenario.Node:
		return nodeVerb{sandbox: s.sandbox, warnings: s.warnings}
	case scenario.Validate:
		return validateVerb{validators: s.options.Hooks.Validators(), scene: s.scene()}
	}
	panic("unknown verb " + step.Verb)
}

// beforeWrite shows an object that a step is about to write to the parts that look for mistakes.
func (s *session) beforeWrite(at yamlfile.Pos, object *kube.Object) {
	s.reactions.noteWrite(object)
	s.references.add(at, object)
	warnAboutKeys(at, object, s.needs, s.warnings)
}

func (s *session) expectVerb() expectVerb {
	return expectVerb{
		assertions: s.assertions, cache: s.cache, watches: s.watches, waiter: s.waiter, reactions: s.reactions,
		timeout: s.options.Profile.Timeouts.Step.Time(),
	}
}

func (s *session) logsVerb() logsVerb {
	return logsVerb{
		sandbox: s.sandbox, runsContainers: s.info().RunsContainers,
		resolver: s.resolver, expect: s.expectVerb(), waiter: s.waiter, evidence: s.evidence, warnings: s.warnings,
	}
}

// runStep carries out a step. It notes in the report's entry if the step is skipped, and the settings that it gives.
func (s *session) runStep(ctx context.Context, step *scenario.Step, entry *report.Step) error {
	vars, err := s.VarsAt(step.Pos, step.Includes, s.vars)
	if err != nil {
		return err
	}
	reason, err := s.reasonToSkip(ctx, step, vars)
	if err != nil {
		return err
	}
	if reason != "" {
		skip(entry, reason)
		s.skippedLogs = s.skippedLogs || step.Verb == scenario.Logs
		return nil
	}
	if step.Component != "" && len(step.With) > 0 {
		settings, err := renderMap(step.With, vars)
		if err != nil {
			return err
		}
		entry.Settings = s.cache.secrets.scrub(settings).(map[string]any)
	}
	// Controllers finish their work before a step acts. expect and hold do not wait, because they observe that work.
	if step.Verb != scenario.Expect && step.Verb != scenario.Hold {
		if err := s.sandbox.Settle(ctx); err != nil {
			return err
		}
	}
	if err := s.checkStepLookups(ctx, step, vars); err != nil {
		return err
	}
	s.warnOfIgnoredControls(step)
	s.warnOfSharedManifests(step, vars)
	warnAboutPlaceholders(step, s.warnings)
	observes := slices.Contains([]scenario.Verb{scenario.Expect, scenario.Hold, scenario.Logs}, step.Verb)
	if !observes {
		if err := s.reactions.conclude(ctx); err != nil {
			return err
		}
		s.reactions.beginAction(step)
		defer s.reactions.endAction()
	}
	if !step.Verb.Checks() {
		s.assertions.absences.noteAction()
	}
	err = s.verb(step).run(ctx, step, vars)
	// A fake's caveat may depend on objects that came only while the step waited.
	if err == nil && step.Verb == scenario.Expect {
		err = s.checkStepLookups(ctx, step, vars)
	}
	s.checked = s.checked || step.Verb.Checks()
	return s.verdictOn(ctx, step, err)
}

// verdictOn adds the invariants to the result of a step. A broken one comes before the step's own failed assertion, which a profile may excuse.
func (s *session) verdictOn(ctx context.Context, step *scenario.Step, result error) error {
	if result != nil && !isAssertion(result) {
		return result
	}
	err := s.invariants.check(ctx)
	broken, isBreach := errors.AsType[breach](err)
	switch {
	case isBreach && broken.step == step:
		return broken.Failure
	case isBreach, result == nil:
		return err
	}
	return result
}

// reasonToSkip is empty for a step that must run. Mistakes in a step are errors even if it is skipped.
func (s *session) reasonToSkip(ctx context.Context, step *scenario.Step, vars expr.Vars) (string, error) {
	if err := s.assertions.saved.check(vars, step.WhenExpr, step.CheckExpr); err != nil {
		return "", err
	}
	if step.WhenExpr != nil {
		wanted, err := step.WhenExpr.Bool(vars)
		if err != nil {
			return "", fmt.Errorf("when: %w", err)
		}
		if !wanted {
			s.mayLackPods = s.mayLackPods || step.Verb == scenario.Apply && dependsOnContainers(step.WhenExpr)
			return "left out, because this is false: " + step.WhenExpr.Source, nil
		}
	}
	if step.Verb == scenario.Logs && !s.info().RunsContainers {
		readable, err := s.logsVerb().rehearse(ctx, step, vars, s.mayLackPods)
		if readable || err != nil {
			return "", err
		}
		s.sayLogsAreSkipped(step)
		return "no containers run on this cluster", nil
	}
	return "", nil
}

func dependsOnContainers(when *expr.Expr) bool {
	references, _ := when.References()
	return slices.ContainsFunc(references, func(r expr.Reference) bool {
		return r.Root == "cluster" && slices.Equal(r.Path, []string{"runsContainers"})
	})
}

func skip(entry *report.Step, reason string) {
	entry.Status, entry.Reason = report.Skipped, reason
}
