package engine

import (
	"context"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// verb carries out one kind of step.
type verb interface {
	run(ctx context.Context, step *scenario.Step, vars expr.Vars) error
}

// verb gives each verb the parts that it uses.
func (s *session) verb(name scenario.Verb) verb {
	client := s.sandbox.Client()
	timeouts := s.options.Profile.Timeouts
	expect := expectVerb{assertions: s.assertions, cache: s.cache, watches: s.watches, waiter: s.waiter, timeout: timeouts.Step.Time()}
	switch name {
	case scenario.Apply:
		return applyVerb{resolver: s.resolver, writer: s.writer}
	case scenario.Reject:
		return rejectVerb{resolver: s.resolver, writer: s.writer}
	case scenario.Patch:
		return patchVerb{client: client, resolver: s.resolver}
	case scenario.Delete:
		return deleteVerb{client: client, resolver: s.resolver, cache: s.cache, waiter: s.waiter, timeout: timeouts.Step.Time()}
	case scenario.Expect:
		return expect
	case scenario.Hold:
		return holdVerb{assertions: s.assertions, cache: s.cache, watches: s.watches, waiter: s.waiter, length: timeouts.Hold.Time()}
	case scenario.Logs:
		return logsVerb{client: client, resolver: s.resolver, expect: expect, waiter: s.waiter, evidence: s.evidence}
	case scenario.Start:
		return startVerb{controls: s.controls, timeout: timeouts.Start.Time()}
	case scenario.Stop:
		return stopVerb{controls: s.controls, timeout: timeouts.Start.Time()}
	case scenario.Restart:
		return restartVerb{controls: s.controls, timeout: timeouts.Start.Time()}
	case scenario.Node:
		return nodeVerb{sandbox: s.sandbox}
	case scenario.Validate:
		return validateVerb{validators: s.options.Hooks.Validators(), scene: s.scene()}
	}
	panic("unknown verb " + name)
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
	if err := s.verb(step.Verb).run(ctx, step, vars); err != nil {
		return err
	}
	s.checked = s.checked || step.Verb.Checks()
	return s.invariants.check(ctx)
}

// reasonToSkip is empty for a step that must run. Mistakes in a step are errors even if it is skipped.
func (s *session) reasonToSkip(ctx context.Context, step *scenario.Step, vars expr.Vars) (string, error) {
	if err := s.assertions.saved.checkFields(step.WhenExpr, step.CheckExpr); err != nil {
		return "", err
	}
	if step.WhenExpr != nil {
		wanted, err := step.WhenExpr.Bool(vars)
		if err != nil {
			return "", fmt.Errorf("when: %w", err)
		}
		if !wanted {
			return "left out, because this is false: " + step.WhenExpr.Source, nil
		}
	}
	if step.Verb == scenario.Logs && !s.info().RunsContainers {
		_, err := s.resolver.selections(ctx, step.Objects, vars)
		return "no containers run on this cluster", err
	}
	return "", nil
}

func skip(entry *report.Step, reason string) {
	entry.Status, entry.Reason = report.Skipped, reason
}
