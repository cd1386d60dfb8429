package run

import (
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// effort estimates how long a run takes on real controllers. It reads only the files, so it is the same on every machine.
func (p *Plan) effort(run scenario.Run) time.Duration {
	const perStep, perRestart = 300 * time.Millisecond, 3 * time.Second
	timeouts := p.Profile.Timeouts
	total := time.Second
	if run.Golden() != nil {
		total += timeouts.Hold.Time()
	}
	if p.endsWithRestart(run) {
		total += perRestart
	}
	for _, step := range run.AllSteps() {
		total += perStep + run.Pause.Time()
		switch {
		case p.failsKnowingly(run, step) && step.Verb != scenario.Hold:
			total += estimate(step.Timeout, timeouts.Step.Time())
		case step.Verb == scenario.Hold:
			total += estimate(step.For, timeouts.Hold.Time())
		case step.Component != "":
			total += perRestart
		default:
			// A limit of its own is a sign of a long wait.
			total += estimate(step.Timeout, 0) / 10
		}
	}
	return total
}

// estimate gives the fallback for a duration that depends on the run.
func estimate(duration *scenario.Duration, fallback time.Duration) time.Duration {
	if known, err := duration.Eval(nil, fallback); err == nil {
		return known
	}
	return fallback
}

func (p *Plan) failsKnowingly(run scenario.Run, step *scenario.Step) bool {
	return slices.ContainsFunc(p.Profile.KnownFailures, func(known profile.KnownFailure) bool {
		return (known.Scenario == run.Name || known.Scenario == run.FullName()) && step.Is(string(known.Step))
	})
}

func (p *Plan) endsWithRestart(run scenario.Run) bool {
	return slices.ContainsFunc(p.Components.Named(run.Needs...), func(c *component.Component) bool { return c.RestartAfterUse })
}

// runsAlone is a guess for the order of work. The cluster's turns decide.
func (p *Plan) runsAlone(run scenario.Run) bool {
	return run.Exclusive || p.endsWithRestart(run) ||
		slices.ContainsFunc(run.AllSteps(), func(s *scenario.Step) bool { return s.Component != "" || s.Verb == scenario.Node })
}
