package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// Finding is a violation that has been shrunk and written as a scenario.
type Finding struct {
	// Name is the same for violations that most likely have one cause.
	Name string
	// Scenario is the text of its scenario.yaml.
	Scenario string
	// Steps counts those of the scenario, with its set-up.
	Steps int
	// Confirmed is the failed run of that scenario, or nil if the violation did not repeat.
	Confirmed *report.Scenario
}

// scriptOfFinding returns a scenario that states the broken promise.
func (s *Stack) scriptOfFinding(t trial) script {
	violation, actions := *t.violation, stepsOf(t.history.actions())
	switch {
	case violation.before == Step{}:
	case violation.Property == Restarts:
		actions = slices.Insert(actions, len(actions)-1, violation.before)
	default:
		actions = append(actions, violation.before)
	}
	return script{
		description: fmt.Sprintf("After these steps, %s. The explorer found otherwise (%s).", violation.Proof.Name, violation.Property),
		component:   s.Component,
		// The scenario cannot see when the cluster is at rest, so it waits for as long as that took at worst.
		pause: (t.slowest + s.Quiet + time.Second).Truncate(time.Second),
		setup: stepsOf(t.history.setup()), steps: append(actions, violation.Proof),
	}
}

// study repeats a violation, shrinks it and confirms it.
func (e *Explorer) study(ctx context.Context, t trial) (Finding, error) {
	againstFake := t.violation.Property == Agreement
	s := &shrinker{best: t, lanes: e.Stack.Lanes, isLate: e.IsLate, examine: e.subject.play}
	if againstFake {
		s.examine = e.compare
	}
	// A controller that fails takes all lanes with it.
	if t.violation.Rule == stepFails {
		s.lanes = 1
	}
	repeats, err := s.repeats(ctx, againstFake)
	if repeats {
		err = s.shrink(ctx)
	}
	written := e.Stack.scriptOfFinding(s.best)
	finding := Finding{Name: t.name(), Scenario: written.String(), Steps: len(written.setup) + len(written.steps)}
	if repeats && err == nil {
		finding.Confirmed, err = e.confirm(ctx, finding, *s.best.violation)
	}
	return finding, err
}

// confirm runs a finding as any scenario is run. It returns nil unless that fails where it should.
func (e *Explorer) confirm(ctx context.Context, finding Finding, violation Violation) (*report.Scenario, error) {
	const attempts = 2
	stage := e.Stage
	if violation.Property == Agreement {
		stage = e.Fake
		for range attempts {
			if result, _, err := playScenario(ctx, e.Stage, "", finding.Scenario); err != nil || result.Status != report.Passed {
				return nil, err
			}
		}
	}
	for range attempts {
		result, byDefect, err := playScenario(ctx, stage, finding.Name, finding.Scenario)
		if err != nil {
			return nil, err
		}
		if byDefect && (strings.HasSuffix(violation.Rule, stepFails) || result.Steps[len(result.Steps)-1].Name == violation.Proof.Name) {
			return &result, nil
		}
		if result.Status == report.Failed && !byDefect {
			return nil, fmt.Errorf("the scenario of %s cannot run: %s", finding.Name, result.Reason)
		}
	}
	return nil, nil
}

func playScenario(ctx context.Context, stage Stage, name, text string) (_ report.Scenario, byDefect bool, _ error) {
	run, err := stage(name, text)
	if err != nil {
		return report.Scenario{}, false, err
	}
	result := run.Play(ctx)
	return result, showsDefect(run), context.Cause(ctx)
}
