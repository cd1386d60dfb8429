package suite

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/e2e-framework/pkg/env"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// execution is a plan on its way.
type execution struct {
	*Plan
	t       *testing.T
	options engine.Options
	numbers atomic.Int64

	mu     sync.Mutex
	report report.Report
}

// Execute runs the selected scenarios as subtests, and writes the report.
func (p *Plan) Execute(t *testing.T) {
	t.Helper()
	// The heap is small and short-lived, and by default collecting it takes an eighth of the time.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	ctx, stop := interruptible(context.Background())
	defer stop()
	ctx, cancel := beforeDeadline(ctx, t)
	defer cancel()
	e := &execution{Plan: p, t: t, report: report.Report{Run: p.Run, Started: time.Now()}, options: engine.Options{
		RunID: p.Run, Profile: p.Profile, Components: p.Components, Hooks: p.Hooks, Faults: p.flags.Faults, Artifacts: p.flags.Path(p.flags.Artifacts),
		Update: p.flags.Update, Keep: p.flags.Keep,
		Command:     func(name string) string { return p.flags.command(t.Name(), name, "") },
		RealCommand: func(name, realFlag string) string { return p.flags.command(t.Name(), name, realFlag) },
	}}
	if err := os.MkdirAll(e.options.Artifacts, 0o755); err != nil {
		t.Fatalf("--artifacts: %v", err)
	}
	if p.flags.FaultMatrix {
		e.proveFaults(ctx)
		if t.Failed() {
			e.fail(p.flags.ReportFailure(errors.New("the fault matrix does not hold")))
		}
		return
	}
	e.fail(p.flags.ReportFailure(errors.New("the run has not finished")))
	switch {
	case p.flags.Explore != "":
		e.fail(e.explore(ctx))
	case p.flags.Crash != "":
		e.crashEverywhere(ctx)
	default:
		e.onEachCluster(ctx, func(opened cluster.Cluster, runs []scenario.Run, pool *errgroup.Group) {
			for _, run := range runs {
				pool.Go(func() error {
					e.runFeature(ctx, opened, run)
					return nil
				})
			}
		})
	}
	e.conclude(ctx)
}

// submitter puts a cluster's scenarios into a pool.
type submitter func(cluster.Cluster, []scenario.Run, *errgroup.Group)

// onEachCluster opens one control plane after the other, except in pure simulation, where no verdict depends on the load.
func (e *execution) onEachCluster(ctx context.Context, submit submitter) {
	target, clusters := e.target(e.t.Failed), &errgroup.Group{}
	if _, simulated := target.(cluster.Simulation); !simulated || e.flags.given("test.parallel") {
		clusters.SetLimit(1)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for _, group := range cluster.Groups(target, e.runs) {
		clusters.Go(func() error {
			if ctx.Err() != nil {
				return nil //nolint:nilerr // Whoever stopped the run reports why.
			}
			opened, err := target.Open(ctx, cluster.NeedsOf(group))
			if err == nil {
				e.use(ctx, opened, group, submit)
			} else if ctx.Err() == nil {
				stop(errors.New("another control plane could not be opened"))
				e.fail(err)
			}
			return nil
		})
	}
	_ = clusters.Wait()
}

func (e *execution) use(ctx context.Context, opened cluster.Cluster, runs []scenario.Run, submit submitter) {
	e.mu.Lock()
	e.report.Clusters = append(e.report.Clusters, opened.Info())
	e.mu.Unlock()
	pool := &errgroup.Group{}
	pool.SetLimit(opened.Parallelism())
	if limit, err := strconv.Atoi(e.flags.other("test.parallel")); err == nil && e.flags.given("test.parallel") {
		pool.SetLimit(limit)
	}
	submit(opened, sharersFirst(runs), pool)
	_ = pool.Wait()
	e.close(ctx, opened)
}

func (e *execution) close(ctx context.Context, opened cluster.Cluster) {
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.Profile.Timeouts.Teardown.Time())
	defer cancel()
	e.fail(opened.Close(closing))
}

// sharersFirst keeps scenarios that take turns from holding up those that can run side by side.
func sharersFirst(runs []scenario.Run) []scenario.Run {
	rank := func(run scenario.Run) int {
		if run.Exclusive || slices.ContainsFunc(run.AllSteps(), func(s *scenario.Step) bool { return s.Component != "" || s.Verb == scenario.Node }) {
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(runs), func(a, b scenario.Run) int { return cmp.Compare(rank(a), rank(b)) })
}

func (e *execution) newRun(run scenario.Run, opened cluster.Cluster, options engine.Options) *engine.Run {
	return engine.New(run, int(e.numbers.Add(1)), opened, options)
}

func (e *execution) runFeature(ctx context.Context, opened cluster.Cluster, run scenario.Run) {
	if ctx.Err() != nil || e.framework.FailFast() && e.t.Failed() {
		return
	}
	environment, err := env.NewWithContext(ctx, e.framework)
	if err != nil {
		e.fail(err)
		return
	}
	r := e.newRun(run, opened, e.options)
	environment.Test(e.t, feature(r))
	if r.Began() {
		e.add(r.Result())
	}
}

func (e *execution) add(result report.Scenario) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.report.Scenarios = append(e.report.Scenarios, result)
}

func (e *execution) fail(err error) {
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.report.Errors = append(e.report.Errors, err.Error())
		e.t.Error(err)
	}
}
