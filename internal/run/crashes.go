package run

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// crashes is the disturbance of --crash. Each write of the component has two points.
type crashes struct{ *execution }

func (crashes) name() string { return "crash" }

func (c crashes) record(ctx context.Context, opened cluster.Cluster, run scenario.Run) (_ []*trial, undisturbed *report.Scenario) {
	recorder, points := crash.NewTap(c.Options.Crash, crash.Point{}), []crash.Point{c.Options.CrashAt}
	if !c.Options.hasOnePoint() {
		undisturbed = new(c.play(ctx, opened, run, recorder))
		points = recorder.Points()
	}
	return lists.Map(points, func(point crash.Point) *trial {
		return &trial{
			Point: report.Point{Step: recorder.StepOf(point), Point: point.String()},
			verb:  point.Verb, resource: point.Resource, number: point.Number, isSecondVariant: point.LosesAnswer,
			play: func(ctx context.Context, opened cluster.Cluster) (result trialResult) {
				tap := crash.NewTap(c.Options.Crash, point)
				result.Scenario = c.play(ctx, opened, run, tap)
				result.happened, _ = tap.Hit()
				return result
			},
		}
	}), undisturbed
}

func (c crashes) play(ctx context.Context, opened cluster.Cluster, run scenario.Run, tap *crash.Tap) report.Scenario {
	options, again := c.engine, c.Options.repeating(run.FullName())
	options.Crash, again.CrashAt = tap, tap.At
	// Retry failed webhook calls while a real controller restarts. In simulation, the fake has restarted before the next step.
	if !opened.Info().IsSimulation() {
		ctx = kube.WithWebhookRetries(ctx)
	}
	return c.playUntilTeardown(ctx, opened, run, options, again, tap.Close)
}
