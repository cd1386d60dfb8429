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

// crashSearch runs each scenario once to record a component's writes, and then once for each write, with a crash after it.
type crashSearch struct {
	*execution
	budget *budget
	// points counts the recorded writes. missed counts the tried crash points that were never reached, because a real controller's writes vary.
	points, tried, missed, findings atomic.Int64
}

// crashTrial is one scenario with one crash.
type crashTrial struct {
	run   scenario.Run
	point crash.Point
}

func runCrashSearch(ctx context.Context, e *execution) {
	c := &crashSearch{execution: e, budget: &budget{length: e.Options.Budget}}
	e.forEachGroup(ctx, func(runs []scenario.Run) error {
		c.budget.begin()
		trials, err := c.record(ctx, runs)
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
		return e.clusters.run(ctx, tasks)
	})
	e.notice("%s had %d crash points. %d were tried, of which %d were not reached and %d failed their scenario.",
		e.Options.Crash, c.points.Load(), c.tried.Load(), c.missed.Load(), c.findings.Load())
	if c.tried.Load() == c.missed.Load() && !e.host.Failed() {
		e.fail(fmt.Errorf("%s never crashed, so this run proves nothing; the budget may be too short, or it writes nothing there", e.Options.Crash))
	}
}

// crashTask returns a task that runs alone, because a crash of a real controller would hit all scenarios on its cluster.
// All such tasks have the same effort, so the pool keeps their order.
func crashTask(run scenario.Run, do func(cluster.Cluster)) task {
	return task{alone: true, effort: 10 * time.Second, needs: run.Needs, do: func(opened cluster.Cluster, _ func()) { do(opened) }}
}

// record runs each scenario without a crash, and returns the trials of those that pass. It takes at most half the budget.
// Scenarios and trials are shuffled by the seed, so that a short budget still samples the whole suite.
func (c *crashSearch) record(ctx context.Context, runs []scenario.Run) (trials []crashTrial, _ error) {
	random := rand.New(rand.NewPCG(c.Options.Seed, 0))
	runs = slices.Clone(runs)
	random.Shuffle(len(runs), func(a, b int) { runs[a], runs[b] = runs[b], runs[a] })
	recorded := make([][]crash.Point, len(runs))
	var tasks []task
	for i, run := range runs {
		tasks = append(tasks, crashTask(run, func(opened cluster.Cluster) { recorded[i] = c.pointsOf(ctx, opened, run) }))
	}
	if err := c.clusters.run(ctx, tasks); err != nil {
		return nil, err
	}
	for i, points := range recorded {
		for _, point := range points {
			trials = append(trials, crashTrial{run: runs[i], point: point})
		}
	}
	random.Shuffle(len(trials), func(a, b int) { trials[a], trials[b] = trials[b], trials[a] })
	c.points.Add(int64(len(trials)))
	return trials, nil
}

func (c *crashSearch) pointsOf(ctx context.Context, opened cluster.Cluster, run scenario.Run) []crash.Point {
	switch {
	case ctx.Err() != nil:
		return nil
	case c.Options.hasCrashPoint():
		return []crash.Point{c.Options.CrashAt}
	case c.budget.isHalfSpent():
		c.add(report.Scenario{Name: run.FullName(), Description: run.Description, Status: report.Skipped, Reason: "the budget had no time for it"})
		return nil
	}
	tap := crash.NewTap(c.Options.Crash, crash.Point{})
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

func (c *crashSearch) try(ctx context.Context, opened cluster.Cluster, trial crashTrial) {
	tap := crash.NewTap(c.Options.Crash, trial.point)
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
	case c.Options.hasCrashPoint():
		c.add(result)
	case result.Status == report.Failed:
		result.Name += " at " + trial.point.String()
		c.add(result)
	}
}

func (c *crashSearch) play(ctx context.Context, opened cluster.Cluster, run scenario.Run, tap *crash.Tap) report.Scenario {
	options, again := c.engine, c.Options.repeating(run.FullName())
	again.CrashAt = tap.At
	options.Crash, options.Command = tap, func(string) string { return again.command() }
	// Retry failed webhook calls while a real controller restarts. In simulation, the fake has restarted before the next step.
	if !opened.Info().IsSimulation() {
		ctx = kube.WithWebhookRetries(ctx)
	}
	r := c.newRun(ctx, run, opened, options)
	r.Begin(ctx)
	r.Advance(r.Length())
	tap.Close()
	r.End()
	return r.Result()
}

// crashable returns the runs that need the component named by --crash.
func crashable(runs []scenario.Run, o Options, known scenario.Vocabulary) ([]scenario.Run, error) {
	name, _, _ := strings.Cut(o.Crash, "/")
	runs = slices.DeleteFunc(runs, func(run scenario.Run) bool { return !slices.Contains(run.Needs, name) })
	switch err := known.CheckController(o.Crash); {
	case len(runs) > 0 && err != nil:
		return nil, fmt.Errorf("--crash: %w", err)
	case len(runs) == 0:
		return nil, fmt.Errorf("--crash=%s: no selected scenario needs it", o.Crash)
	case o.hasCrashPoint() && len(runs) > 1:
		return nil, fmt.Errorf("--crash-at is for one scenario, and %d are selected, such as %s and %s", len(runs), runs[0].FullName(), runs[1].FullName())
	}
	return runs, nil
}

func (o Options) hasCrashPoint() bool { return o.CrashAt != crash.Point{} }
