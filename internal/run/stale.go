package run

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// staleViews is the disturbance of --stale. Each event that the component watches has two points.
type staleViews struct{ *execution }

func (staleViews) name() string { return "stale" }

// record runs the scenario even for a single point, because that run shows which of its expectations last.
func (s staleViews) record(ctx context.Context, opened cluster.Cluster, run scenario.Run) ([]*trial, *report.Scenario) {
	recorder := &stale.View{Name: s.Options.Stale, Lasting: sets.New[int]()}
	undisturbed, points := s.play(ctx, opened, run, recorder), []stale.Point{s.Options.StaleAt}
	if !s.Options.hasOnePoint() {
		points = recorder.Points()
	}
	return lists.Map(points, func(point stale.Point) *trial {
		return &trial{
			Point: report.Point{Step: point.Step, Point: point.String()},
			verb:  point.Verb, resource: point.Resource, number: point.Number, isSecondVariant: point.Relists,
			play: func(ctx context.Context, opened cluster.Cluster) (result trialResult) {
				view := &stale.View{Name: recorder.Name, At: point, Lasting: recorder.Lasting}
				result.Scenario = s.play(ctx, opened, run, view)
				result.happened, _ = view.Hit()
				if result.Status == report.Failed && result.happened != "" {
					control := &stale.View{Name: recorder.Name, At: point, Lasting: recorder.Lasting, IsControl: true}
					result.isInconclusive = failsNoLater(result.Scenario, s.play(ctx, opened, run, control))
				}
				return result
			},
		}
	}), &undisturbed
}

// failsNoLater reports whether the control run explains a trial's failure. It does not if it got further than the trial.
func failsNoLater(trial, control report.Scenario) bool {
	return control.Status == report.Failed && len(control.Steps) <= len(trial.Steps)
}

func (s staleViews) play(ctx context.Context, opened cluster.Cluster, run scenario.Run, view *stale.View) report.Scenario {
	options, again := s.engine, s.Options.repeating(run.FullName())
	options.Stale, again.StaleAt = view, view.At
	if view.IsControl {
		options.Artifacts = ""
	}
	// With one point, the profile's known failures are about the run at that point.
	if s.Options.hasOnePoint() && (view.IsControl || view.At == stale.Point{}) {
		options.Profile.KnownFailures = nil
	}
	return s.playUntilTeardown(ctx, opened, run, options, again, view.Close)
}
