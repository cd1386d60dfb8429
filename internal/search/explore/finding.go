package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Finding is a violation that has been shrunk to a scenario.
type Finding struct {
	// Scenario is named COMPONENT/NAME. Violations that most likely have one cause get the same name.
	Scenario scenario.Spec
	// Confirmed is the failed run of that scenario, or nil if the violation did not repeat.
	Confirmed *report.Scenario
}

// scenarioOfFinding returns a scenario that plays a history and ends with the proof of its violation.
func (s *Stack) scenarioOfFinding(o outcome) scenario.Spec {
	violation, steps := *o.violation, o.history.actions().stepsIn(Lane{})
	if violation.Property == Restarts {
		steps = slices.Insert(steps, len(steps)-1, *violation.save)
	} else if violation.save != nil {
		steps = append(steps, *violation.save)
	}
	spec := s.emptyScenario(o.name(), fmt.Sprintf("After these steps, %s. The explorer found otherwise (%s).", violation.Proof.Name, violation.Property), []Lane{{}})
	// A scenario cannot detect that the cluster is at rest, so pause for the longest time that the history needed to come to rest.
	spec.Pause = profile.Duration((o.slowest + s.Quiet + time.Second).Truncate(time.Second))
	spec.Setup, spec.Steps = append(spec.Setup, o.history.setup().stepsIn(Lane{})...), append(steps, violation.Proof)
	return spec
}

// investigate reproduces a violation, shrinks its history, and confirms it as a scenario.
func (e *search) investigate(ctx context.Context, o outcome) (Finding, error) {
	againstFake := o.violation.Property == Agreement
	began := time.Now()
	isLate := func() bool { return e.OutOfTime() || time.Since(began) >= e.ShrinkTime }
	s := &shrinker{best: o, lanes: e.stack.Lanes, isLate: isLate, play: e.tested.play}
	if againstFake {
		s.play = e.compare
	}
	// Use one lane, because a controller that fails ends the histories of all lanes.
	if o.violation.Rule == controllerFails {
		s.lanes = 1
	}
	repeats, err := s.repeats(ctx, againstFake)
	if repeats {
		err = s.shrink(ctx)
	}
	finding := Finding{Scenario: e.stack.scenarioOfFinding(s.best)}
	if repeats && err == nil {
		finding.Confirmed, err = e.confirm(ctx, finding.Scenario, *s.best.violation)
	}
	return finding, err
}

// confirm runs a finding as an ordinary scenario. It returns nil unless the scenario fails at its proof.
func (e *search) confirm(ctx context.Context, finding scenario.Spec, violation Violation) (*report.Scenario, error) {
	const attempts = 2
	newRun := e.NewRun
	if violation.Property == Agreement {
		newRun = e.fake.newRun
		for range attempts {
			if result, _, err := playScenario(ctx, e.NewRun, finding, false); err != nil || result.Status != report.Passed {
				return nil, err
			}
		}
	}
	for range attempts {
		result, byDefect, err := playScenario(ctx, newRun, finding, true)
		if err != nil {
			return nil, err
		}
		if byDefect && (strings.HasSuffix(violation.Rule, controllerFails) || result.Steps[len(result.Steps)-1].Name == violation.Proof.Name) {
			return &result, nil
		}
		if result.Status == report.Failed && !byDefect {
			return nil, fmt.Errorf("the scenario of %s cannot run: %s", finding.Name, result.Reason)
		}
	}
	return nil, nil
}

func playScenario(ctx context.Context, newRun NewRun, spec scenario.Spec, isReported bool) (_ report.Scenario, byDefect bool, _ error) {
	run, err := newRun(spec, isReported)
	if err != nil {
		return report.Scenario{}, false, err
	}
	result := run.Play(ctx)
	return result, showsDefect(run), context.Cause(ctx)
}
