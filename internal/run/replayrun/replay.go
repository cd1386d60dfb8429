// Package replayrun implements seatrial replay. It reads the traces and the configurations, plays them with package replay, and writes the report.
package replayrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/run/checkrun"
	"github.com/seatrial-k8s/seatrial/internal/scheduler"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// Request holds the options that are specific to seatrial replay.
type Request struct {
	// Traces are the files of the jobs, and Reading says how to read them.
	Traces  []string
	Reading trace.Options
	// Queues names the configuration, its nodes and the old configuration.
	Queues  checkrun.Request
	Mapping replay.Mapping
	Playing replay.Options
	// Require has CEL conditions on the figures.
	Require []string
}

// side is one configuration of a replay.
type side struct {
	staged    *check.Staged
	scheduler replay.Scheduler
	// component is the name of the scheduler's component.
	component string
	assigned  *replay.Assignment
	cluster   report.Cluster
	// result is nil until the side has been played, at least in part.
	result *replay.Result
}

func (s *side) notes() []string { return slices.Concat(s.staged.Notes(), s.scheduler.Notes()) }

// plan is a replay whose input has been read and checked.
type plan struct {
	Request
	setup *run.Setup
	// sides has the configuration, and then the old one if there is one.
	sides        []*side
	requirements replay.Requirements
	// notes are those on the traces. said has all notes that were printed.
	notes, said []string
}

const needsVirtualClock = "a replay needs the virtual clock, because on the wall's it would take as long as the trace, and with shortened times its waits would be wrong"

// Run plays the traces on a local cluster, and writes the report. A cluster that the options name is only read.
func Run(ctx context.Context, o run.Options, request Request, artifacts *run.Artifacts) (result report.Report, err error) {
	result.Started = time.Now()
	if o.Clock == cluster.WallClock {
		return result, errors.New(needsVirtualClock + "; leave out --clock=wall")
	}
	if err := clock.Check(); err != nil {
		return result, fmt.Errorf("%s; this machine cannot have one: %w", needsVirtualClock, err)
	}
	if err := artifacts.BeginReplay(request.Traces); err != nil {
		return result, err
	}
	o.Real, o.Clock = append(slices.Clone(o.Real), component.All), cluster.VirtualClock
	p := &plan{Request: request}
	if p.setup, err = run.Configure(o); err != nil {
		return result, err
	}
	if err := p.read(ctx); err != nil {
		return result, err
	}
	// Say these now, because the user may want to stop and fix the input.
	p.sayNotes()
	err = p.play(ctx)
	p.sayNotes()
	if err != nil && (ctx.Err() == nil || p.sides[0].result == nil) {
		return result, err
	}
	p.fillReport(&result, context.Cause(ctx), err == nil)
	return result, artifacts.Write(result)
}

// read does all that needs no cluster.
func (p *plan) read(ctx context.Context) error {
	jobs, err := trace.Read(p.Traces, p.Reading)
	if err != nil {
		return err
	}
	given, gaps, err := checkrun.ReadSides(ctx, p.setup, p.Queues)
	if err != nil {
		return err
	}
	p.notes, p.Playing.InventedNodes = slices.Concat(jobs.Notes, gaps), !given[0].Input.HasNodes()
	var schedulers []replay.Scheduler
	for i, each := range given {
		staged, err := scheduler.ForCheck(each.Component).Stage(each.Input, each.Profile)
		if err != nil {
			return ofSide(i, err)
		}
		player, err := scheduler.ForReplay(each.Component, staged, p.Playing.QuotaOnly)
		if err != nil {
			return ofSide(i, err)
		}
		p.sides, schedulers = append(p.sides, &side{staged: staged, scheduler: player, component: each.Component.Name}), append(schedulers, player)
	}
	// An error may name a queue that only these notes explain.
	p.sayNotes()
	assigned, unused, err := replay.Assign(jobs.Jobs, p.Mapping, schedulers...)
	if err != nil {
		return err
	}
	for i, s := range p.sides {
		s.assigned = assigned[i]
	}
	p.notes = append(p.notes, unused...)
	if !slices.ContainsFunc(jobs.Jobs, func(job trace.Job) bool { return len(job.Requests) > 0 }) {
		p.notes = append(p.notes, "No job in the trace asks for any resource, so only defaults and a quota of pods can make one wait.")
	}
	p.requirements, err = replay.CompileRequirements(p.Require, assigned[0], append(assigned, nil)[1])
	return err
}

func ofSide(index int, err error) error {
	if index > 0 && err != nil {
		return fmt.Errorf("--against: %w", err)
	}
	return err
}

// allNotes returns the notes on the input. Those of the old configuration are left out if the new one has them too.
func (p *plan) allNotes() []string {
	notes := slices.Concat(p.notes, p.sides[0].notes())
	for _, old := range p.sides[1:] {
		own := lists.Filter(old.notes(), func(note string) bool { return !slices.Contains(notes, note) })
		notes = append(notes, lists.Map(own, func(note string) string { return "In the old configuration: " + note })...)
	}
	return notes
}

func (p *plan) sayNotes() {
	for _, note := range p.allNotes() {
		if !slices.Contains(p.said, note) {
			p.said = append(p.said, note)
			progress.Say("%s", note)
		}
	}
}

// play plays the sides in parallel, each on its own cluster.
func (p *plan) play(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, s := range p.sides {
		options := p.Playing
		if len(p.sides) > 1 {
			options.Label = []string{"new: ", "old: "}[i]
		}
		group.Go(func() error {
			return ofSide(i, s.staged.Run(ctx, p.setup.StarterForReplay(s.component), !options.QuotaOnly, func(ctx context.Context, session *engine.Session, info report.Cluster) (err error) {
				s.cluster = info
				s.result, err = replay.Play(ctx, session, s.assigned, options)
				return err
			}))
		})
	}
	return group.Wait()
}

// fillReport describes the result. signal is what has interrupted a replay that is not complete.
func (p *plan) fillReport(r *report.Report, signal error, isComplete bool) {
	now := p.sides[0]
	played := &report.Replay{Words: now.scheduler.Words(), QuotaOnly: p.Playing.QuotaOnly, CheckpointSeconds: p.Playing.Checkpoint.Seconds(), Figures: now.result.Figures()}
	r.Run, r.Replay, r.Notices, r.Clusters = p.setup.Run, played, p.allNotes(), []report.Cluster{now.cluster}
	defer func() { r.Seconds = time.Since(r.Started).Round(time.Millisecond).Seconds() }()
	if !isComplete {
		r.Interrupted = true
		r.Errors = []string{fmt.Sprintf("the replay was interrupted (%v) at %s; %d jobs were still waiting and have no wait in the figures, and nothing was compared or required",
			signal, played.To.UTC().Format(time.DateTime), played.Total.Jobs-played.Total.Started)}
		return
	}
	for _, old := range p.sides[1:] {
		if old.component != now.component {
			played.OldScheduler = old.scheduler.Words().Scheduler
		}
		old.cluster.Name += " of the old configuration"
		played.Old, played.Changes, r.Clusters = new(old.result.Figures()), replay.Compare(old.result, now.result), append(r.Clusters, old.cluster)
	}
	if played.Total.Started == 0 {
		played.Requirements = append(played.Requirements, report.Requirement{Expression: "total.started > 0", Failure: "no job has started, so there is no wait to report"})
	}
	played.Requirements = append(played.Requirements, p.requirements.Check(played)...)
	r.Scenarios = []report.Scenario{{Name: "replay", Description: "The trace is played to its end.", Status: report.Passed}}
	for i, requirement := range played.Requirements {
		result := report.Scenario{Name: fmt.Sprint("require/", i+1), Description: requirement.Expression, Status: report.Passed}
		if requirement.Failure != "" {
			result.Status, result.Reason = report.Failed, requirement.Expression+": "+requirement.Failure
		}
		r.Scenarios = append(r.Scenarios, result)
	}
}
