package run

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// crashes runs each scenario once to learn a component's writes, and then again with a crash after each.
type crashes struct {
	*execution
	budget *budget
	// points counts those that were learnt. Of the tried ones, some are missed, because a real controller does not always write the same.
	points, tried, missed, findings atomic.Int64
}

// crashTrial is one scenario with one crash.
type crashTrial struct {
	run   scenario.Run
	point crash.Point
}

func (e *execution) crashEverywhere(ctx context.Context) {
	c := &crashes{execution: e, budget: &budget{length: e.flags.Budget}}
	e.forEachGroup(ctx, func(clusters *fleet, runs []scenario.Run) error {
		c.budget.begin()
		trials, err := c.learn(ctx, clusters, runs)
		if err != nil {
			return err
		}
		var tasks []task
		for _, trial := range trials {
			tasks = append(tasks, crashTask(trial.run, func(opened cluster.Cluster) {
				if ctx.Err() == nil && !c.budget.isSpent() {
					c.try(ctx, opened, trial)
				}
			}))
		}
		return clusters.work(ctx, tasks)
	})
	e.notice("%s had %d crash points. %d were tried, of which %d were not reached and %d failed their scenario.",
		e.flags.Crash, c.points.Load(), c.tried.Load(), c.missed.Load(), c.findings.Load())
	if c.tried.Load() == c.missed.Load() && !e.host.Failed() {
		e.fail(fmt.Errorf("%s never crashed, so this run proves nothing; the budget may be too short, or it writes nothing there", e.flags.Crash))
	}
}

// crashTask runs alone, because a real controller serves all scenarios of its cluster. All have one effort, so they keep their order.
func crashTask(run scenario.Run, do func(cluster.Cluster)) task {
	return task{alone: true, effort: 10 * time.Second, needs: run.Needs, do: func(opened cluster.Cluster, _ func()) { do(opened) }}
}

// learn runs each scenario without a crash, and returns the trials of those that pass. It takes at most half the budget.
// Scenarios and trials are shuffled by the seed, so that a budget which ends early has touched all parts of the suite.
func (c *crashes) learn(ctx context.Context, clusters *fleet, runs []scenario.Run) (trials []crashTrial, _ error) {
	random := rand.New(rand.NewPCG(c.flags.Seed, 0))
	runs = slices.Clone(runs)
	random.Shuffle(len(runs), func(a, b int) { runs[a], runs[b] = runs[b], runs[a] })
	learnt := make([][]crash.Point, len(runs))
	var tasks []task
	for i, run := range runs {
		tasks = append(tasks, crashTask(run, func(opened cluster.Cluster) { learnt[i] = c.pointsOf(ctx, opened, run) }))
	}
	if err := clusters.work(ctx, tasks); err != nil {
		return nil, err
	}
	for i, points := range learnt {
		for _, point := range points {
			trials = append(trials, crashTrial{run: runs[i], point: point})
		}
	}
	random.Shuffle(len(trials), func(a, b int) { trials[a], trials[b] = trials[b], trials[a] })
	c.points.Add(int64(len(trials)))
	return trials, nil
}

func (c *crashes) pointsOf(ctx context.Context, opened cluster.Cluster, run scenario.Run) []crash.Point {
	switch {
	case ctx.Err() != nil:
		return nil
	case c.flags.crashAt != nil:
		return []crash.Point{*c.flags.crashAt}
	case c.budget.isHalfSpent():
		c.add(report.Scenario{Name: run.FullName(), Description: run.Description, Status: report.Skipped, Reason: "the budget had no time for it"})
		return nil
	}
	tap := &crash.Tap{Component: c.flags.Crash}
	result := c.play(ctx, opened, run, tap)
	c.add(result)
	if result.Status == report.Failed {
		c.host.Fail(fmt.Sprintf("%s fails without a crash:\n%s", run.FullName(), result.Reason))
	}
	if result.Status != report.Passed {
		return nil
	}
	return tap.Points()
}

func (c *crashes) try(ctx context.Context, opened cluster.Cluster, trial crashTrial) {
	tap := &crash.Tap{Component: c.flags.Crash, At: trial.point}
	result := c.play(ctx, opened, trial.run, tap)
	if ctx.Err() != nil {
		return
	}
	c.tried.Add(1)
	happened, reached := tap.Hit()
	if !reached {
		c.missed.Add(1)
		happened = "the crash point " + trial.point.String() + " was not reached"
	}
	if result.Status == report.Failed {
		c.findings.Add(1)
		result.Reason = happened + ", and then:\n" + result.Reason
		c.host.Fail(fmt.Sprintf("%s: %s", result.Name, result.Reason))
	}
	switch {
	case c.flags.crashAt != nil:
		c.add(result)
	case result.Status == report.Failed:
		result.Name += " at " + trial.point.String()
		c.add(result)
	}
}

func (c *crashes) play(ctx context.Context, opened cluster.Cluster, run scenario.Run, tap *crash.Tap) report.Scenario {
	options := c.options
	options.Crash = tap
	if tap.At != (crash.Point{}) && c.flags.crashAt == nil {
		options.Command = func(name string) string { return c.options.Command(name) + " --crash-at=" + tap.At.String() }
	}
	// In simulation the fake is back before the next step.
	if !opened.Info().VirtualClock {
		ctx = kube.OutlastingWebhooks(ctx)
	}
	r := c.newRun(ctx, run, opened, options)
	r.Begin(ctx)
	r.Advance(r.Length())
	tap.Close()
	r.End()
	return r.Result()
}

// keepCrashable leaves out the scenarios that do not need the component.
func (p *Plan) keepCrashable() error {
	p.runs = slices.DeleteFunc(p.runs, func(run scenario.Run) bool { return !slices.Contains(run.Needs, p.flags.Crash) })
	switch {
	case len(p.runs) == 0:
		return fmt.Errorf("--crash=%s: no selected scenario needs it", p.flags.Crash)
	case p.flags.crashAt != nil && len(p.runs) > 1:
		names := []string{p.runs[0].FullName(), p.runs[1].FullName()}
		return fmt.Errorf("--crash-at is for one scenario, and %d are selected, such as %s", len(p.runs), strings.Join(names, " and "))
	}
	return nil
}
