package run

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// execution is a plan on its way.
type execution struct {
	*Plan
	host    Host
	options engine.Options
	pausing sync.Mutex

	mu     sync.Mutex
	report report.Report
}

// Execute runs the selected scenarios, and writes and returns the report.
func (p *Plan) Execute(ctx context.Context, host Host) report.Report {
	// The heap is small and short-lived, and by default collecting it takes an eighth of the time.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	e := &execution{Plan: p, host: host, report: report.Report{Run: p.Run, Started: time.Now(), Shard: p.shard}, options: engine.Options{
		RunID: p.Run, Profile: p.Profile, Components: p.Components, Hooks: p.Hooks, Faults: p.flags.Faults, Artifacts: p.flags.Path(p.flags.Artifacts),
		Update: p.flags.Update, Keep: p.flags.Keep, Secrets: p.flags.Secrets,
		Command:     func(name string) string { return p.flags.command(p.test, name, "") },
		RealCommand: func(name, realFlag string) string { return p.flags.command(p.test, name, realFlag) },
	}}
	// Under --watch, the report of the last round is still there.
	if err := p.takeArtifacts(); err != nil {
		e.fail(err)
		return e.report
	}
	if p.flags.FaultMatrix {
		e.proveFaults(ctx)
		if host.Failed() {
			e.fail(p.flags.ReportFailure(errors.New("the fault matrix does not hold")))
		}
		return e.report
	}
	switch {
	case p.flags.Explore != "":
		e.fail(e.explore(ctx))
	case p.flags.Crash != "":
		e.crashEverywhere(ctx)
	default:
		e.forEachGroup(ctx, func(clusters *fleet, runs []scenario.Run) error { return clusters.work(ctx, e.tasksOf(ctx, runs)) })
	}
	e.conclude(ctx)
	return e.report
}

func (p *Plan) newFleet(failed func() bool) *fleet {
	return &fleet{target: p.target(failed), config: p.Config, flags: p.flags, closeLimit: p.Profile.Timeouts.Teardown.Time()}
}

// forEachGroup provides clusters for one group of scenarios after the other. The first error ends the run.
func (e *execution) forEachGroup(ctx context.Context, work func(*fleet, []scenario.Run) error) {
	clusters := e.kept
	if clusters == nil {
		clusters = e.newFleet(e.host.Failed)
		defer func() { e.fail(clusters.close(ctx)) }()
	}
	installations, err := e.installations()
	for _, each := range installations {
		if err = e.workOn(ctx, clusters, each, work); err != nil {
			break
		}
	}
	// Whoever stopped the run reports why.
	if ctx.Err() == nil {
		e.fail(err)
	}
}

func (e *execution) workOn(ctx context.Context, clusters *fleet, installed installation, work func(*fleet, []scenario.Run) error) error {
	if err := clusters.useConfig(ctx, installed.config); err != nil {
		return err
	}
	for _, group := range cluster.Groups(clusters.target, installed.runs) {
		err := clusters.turnTo(ctx, group)
		if err == nil {
			e.report.Clusters = append(e.report.Clusters, clusters.clusters[0].Info())
			e.buildAhead(ctx, clusters.clusters[0], group)
			err = work(clusters, group)
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
	}
	return nil
}

// buildAhead builds the releases that the runs name before the first run begins.
// A build keeps all cores busy for minutes, and scenarios beside it would run out of time.
func (e *execution) buildAhead(ctx context.Context, opened cluster.Cluster, runs []scenario.Run) {
	local, isLocal := opened.(*cluster.LocalCluster)
	if !isLocal {
		return
	}
	namesRelease := func(step *scenario.Step) bool { return step.With[scenario.ReleaseSetting] != nil }
	for _, run := range runs {
		if slices.ContainsFunc(run.AllSteps(), namesRelease) {
			local.BuildAhead(ctx, engine.New(run, 0, local, e.options).Requirements())
		}
	}
}

func (e *execution) tasksOf(ctx context.Context, runs []scenario.Run) (tasks []task) {
	for _, run := range runs {
		tasks = append(tasks, task{alone: e.runsAlone(run), effort: e.effort(run), needs: run.Needs, do: func(opened cluster.Cluster, free func()) {
			if ctx.Err() != nil {
				return
			}
			options := e.options
			options.OnLeave = free
			r := e.newRun(ctx, run, opened, options)
			e.host.Play(ctx, r)
			if r.Began() {
				e.add(r.Result())
			}
		}})
	}
	return tasks
}

func (e *execution) newRun(ctx context.Context, run scenario.Run, opened cluster.Cluster, options engine.Options) *engine.Run {
	if e.flags.Pause {
		options.BeforeTeardownOfFailure = func(failed report.Scenario, namespace string) { e.pause(ctx, opened, failed, namespace) }
	}
	return engine.New(run, int(e.numbers.Add(1)), opened, options)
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
		e.host.Fail(err.Error())
	}
}
