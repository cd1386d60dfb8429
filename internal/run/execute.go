package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// execution holds the state that all modes share while a plan runs: the clusters, the host and the report.
type execution struct {
	*Plan
	host      Host
	artifacts *Artifacts
	clusters  *pool
	// engine has the options for each scenario. A mode may change a copy.
	engine  engine.Options
	pausing sync.Mutex

	mu     sync.Mutex
	report report.Report
}

// Execute runs a plan in the mode that its options choose. It writes the report, and returns it.
func Execute(ctx context.Context, plan *Plan, artifacts *Artifacts, host Host) report.Report {
	return execute(ctx, plan, artifacts, host, newPool(plan, host.Failed))
}

func execute(ctx context.Context, plan *Plan, artifacts *Artifacts, host Host, clusters *pool) report.Report {
	o := plan.Options
	e := &execution{Plan: plan, host: host, artifacts: artifacts, clusters: clusters}
	e.report = report.Report{Run: plan.Run, Started: time.Now(), Shard: plan.shard}
	e.engine = engine.Options{
		RunID: plan.Run, Profile: plan.Profile, Components: plan.Components, Hooks: plan.Hooks, Faults: o.Faults, Artifacts: artifacts.dir,
		Update: o.Update, Keep: o.Keep, Secrets: o.Secrets, SweepCommand: plan.SweepCommand, TimeoutFlag: o.Advice.TimeoutFlag,
		Command:     func(name string) string { return o.repeating(name).command() },
		RealCommand: func(name, realFlag string) string { return o.repeating(name).withoutFake(realFlag).command() },
	}
	if err := Claim(artifacts, o); err != nil {
		e.fail(err)
		return e.report
	}
	switch {
	case o.FaultMatrix:
		runFaultMatrix(ctx, e)
		return e.report
	case o.Explore != "":
		e.fail(exploration{e}.run(ctx))
	case o.Crash != "":
		searchPoints(ctx, e, crashes{e})
	case o.Stale != "":
		searchPoints(ctx, e, staleViews{e})
	default:
		e.forEachGroup(ctx, func(runs []scenario.Run) error { return clusters.run(ctx, e.tasksOf(ctx, runs)) })
	}
	e.conclude(ctx)
	return e.report
}

// Claim locks the artifacts folder, and marks the report there as failed until the run finishes.
// With --faults it only takes the lock, because that mode writes a report only if it fails.
func Claim(artifacts *Artifacts, o Options) error {
	if o.FaultMatrix {
		return artifacts.lock()
	}
	return artifacts.WriteFailure(errors.New("the run has not finished"))
}

// forEachGroup opens a cluster for each group of runs that can share one, and calls work. The first error ends the run.
func (e *execution) forEachGroup(ctx context.Context, work func([]scenario.Run) error) {
	if !e.Options.Watch {
		defer func() { e.fail(e.clusters.close(ctx)) }()
	}
	all, err := installations(e.Setup, e.runs)
	for _, each := range all {
		if err = e.workOn(ctx, each, work); err != nil {
			break
		}
	}
	// If the run was stopped, conclude reports the cause.
	if ctx.Err() == nil {
		e.fail(err)
	}
}

func (e *execution) workOn(ctx context.Context, installed installation, work func([]scenario.Run) error) error {
	if err := e.clusters.useConfig(ctx, installed.config); err != nil {
		return err
	}
	for _, group := range cluster.Groups(e.clusters.target, installed.runs) {
		err := e.clusters.openFor(ctx, group)
		if err == nil {
			e.report.Clusters = append(e.report.Clusters, e.clusters.open[0].Info())
			e.buildAhead(ctx, e.clusters.open[0], group)
			err = work(group)
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
	}
	return nil
}

// buildAhead builds all releases that the runs use, before any of the runs starts.
// A build keeps all cores busy for minutes, so scenarios that ran meanwhile would time out.
func (e *execution) buildAhead(ctx context.Context, opened cluster.Cluster, runs []scenario.Run) {
	local, isLocal := opened.(*cluster.LocalCluster)
	if !isLocal {
		return
	}
	namesRelease := func(step *scenario.Step) bool { return step.With[scenario.ReleaseSetting] != nil }
	for _, run := range runs {
		if slices.ContainsFunc(run.AllSteps(), namesRelease) {
			local.BuildAhead(ctx, engine.New(run, 0, local, e.engine).Requirements())
		}
	}
}

func (e *execution) tasksOf(ctx context.Context, runs []scenario.Run) (tasks []task) {
	for _, run := range runs {
		tasks = append(tasks, task{alone: runsAlone(run, e.Config), effort: effort(run, e.Config), needs: run.Needs, do: func(opened cluster.Cluster, free func()) {
			if ctx.Err() != nil {
				return
			}
			options := e.engine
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
	if e.Options.Pause {
		options.BeforeTeardownOfFailure = func(failed report.Scenario, namespace string) { e.pause(ctx, opened, failed, namespace) }
	}
	return engine.New(run, int(e.started.Add(1)), opened, options)
}

func (e *execution) add(result report.Scenario) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.report.Scenarios = append(e.report.Scenarios, result)
}

// notice prints a sentence, and adds it to the report.
func (e *execution) notice(format string, args ...any) {
	progress.Say(format, args...)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.report.Notices = append(e.report.Notices, fmt.Sprintf(format, args...))
}

func (e *execution) fail(err error) {
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.report.Errors = append(e.report.Errors, err.Error())
		e.report.DataRace = e.report.DataRace || errors.As(err, new(cluster.DataRace))
		e.host.Fail(err.Error())
	}
}

// conclude completes the report and writes it.
func (e *execution) conclude(ctx context.Context) {
	if ctx.Err() != nil {
		e.fail(context.Cause(ctx))
	}
	for _, run := range e.runs {
		if !slices.ContainsFunc(e.report.Scenarios, func(s report.Scenario) bool { return s.Name == run.FullName() }) {
			e.report.Scenarios = append(e.report.Scenarios, report.Scenario{
				Name: run.FullName(), Description: run.Description, Status: report.Skipped, Reason: "the run ended before it began",
			})
		}
	}
	slices.SortFunc(e.report.Scenarios, func(a, b report.Scenario) int { return cmp.Compare(a.Name, b.Name) })
	if len(e.runs) > 0 && e.report.Count(report.Skipped) == len(e.runs) && !e.host.Failed() && e.shard == nil {
		first := e.report.Scenarios[0]
		e.fail(fmt.Errorf("all %d selected scenarios were skipped, so this run proves nothing; %s: %s", len(e.runs), first.Name, first.Reason))
	}
	if !e.Options.Watch && !e.host.Failed() && (len(e.runs) > 0 || e.Options.Explore != "") {
		e.fail(e.checkCoverage())
	}
	for _, name := range e.Options.Faults {
		e.report.Notices = append(e.report.Notices, "The fault "+name+" was switched on.")
	}
	if e.Options.Update {
		e.report.Notices = append(e.report.Notices, "Golden files were rewritten, and not compared.")
	}
	if e.host.Failed() && e.report.Verdict() != report.Failed {
		e.fail(errors.New("a test failed outside the scenarios; see the output"))
	}
	// Each round of go test's -count writes the same files, and a failure in any round must stay in them.
	if e.artifacts.earlier != nil {
		e.report = e.report.After(*e.artifacts.earlier)
	}
	if !e.Options.Watch {
		e.artifacts.earlier = &e.report
	}
	e.report.Seconds = time.Since(e.report.Started).Round(time.Millisecond).Seconds()
	e.fail(e.artifacts.redactEvidence(e.Run))
	e.fail(e.artifacts.Write(e.report))
	printSummary(e.report, e.artifacts.dir)
}

func printSummary(r report.Report, dir string) {
	for _, warning := range r.Warnings() {
		progress.Say("warning: %s", warning)
	}
	progress.Say("%s; the report is in %s", r.Totals(), dir)
}
