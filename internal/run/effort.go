package run

import (
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// effort estimates how long a run takes on real controllers. It reads only the files, so it is the same on every machine.
func effort(run scenario.Run, config cluster.Config) time.Duration {
	const perStep, perRestart = 300 * time.Millisecond, 3 * time.Second
	timeouts := config.Profile.Timeouts
	total := time.Second
	if run.Golden() != nil {
		total += timeouts.Hold.Time()
	}
	if endsWithRestart(run, config) {
		total += perRestart
	}
	for _, step := range run.AllSteps() {
		total += perStep + run.Pause.Time()
		switch {
		case isKnownFailure(run, step, config) && step.Verb != scenario.Hold:
			total += estimate(step.Timeout, timeouts.Step.Time())
		case step.Verb == scenario.Hold:
			total += estimate(step.For, timeouts.Hold.Time())
		case step.Component != "":
			total += perRestart
		default:
			// A step that sets its own timeout probably waits for a long time.
			total += estimate(step.Timeout, 0) / 10
		}
	}
	if run.VirtualClock {
		// Its long waits take only moments.
		return min(total, 30*time.Second)
	}
	return total
}

// estimate returns a duration, or the fallback if it is not set or known only at run time.
func estimate(duration *scenario.Duration, fallback time.Duration) time.Duration {
	if known, err := duration.Eval(nil, fallback); err == nil {
		return known
	}
	return fallback
}

func isKnownFailure(run scenario.Run, step *scenario.Step, config cluster.Config) bool {
	return slices.ContainsFunc(config.Profile.KnownFailures, func(known profile.KnownFailure) bool {
		return isFailureOf(known, run) && step.Is(string(known.Step))
	})
}

func endsWithRestart(run scenario.Run, config cluster.Config) bool {
	return slices.ContainsFunc(config.Components.Named(run.Needs...), func(c *component.Component) bool { return c.RestartAfterUse })
}

// runsAlone guesses whether a run needs a whole cluster. The guess is only used to order the work, because the cluster enforces exclusive access.
func runsAlone(run scenario.Run, config cluster.Config) bool {
	return run.Exclusive || endsWithRestart(run, config) ||
		slices.ContainsFunc(run.AllSteps(), func(s *scenario.Step) bool { return s.Component != "" || s.Verb == scenario.Node })
}
