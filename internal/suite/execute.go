package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/e2e-framework/pkg/env"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/runner"
	"github.com/seatrial-k8s/seatrial/internal/scenario"
	"github.com/seatrial-k8s/seatrial/internal/target"
)

// execution is a plan on its way.
type execution struct {
	*Plan
	t       *testing.T
	options runner.Options
	numbers atomic.Int64

	mu     sync.Mutex
	report report.Report
}

// Execute runs the selected scenarios as subtests, and writes the report.
func (p *Plan) Execute(t *testing.T) {
	t.Helper()
	ctx, stop := Interruptible(context.Background())
	defer stop()
	ctx, cancel := beforeDeadline(ctx, t)
	defer cancel()
	e := &execution{Plan: p, t: t, report: report.Report{Run: p.Run, Started: time.Now()}, options: runner.Options{
		RunID: p.Run, Profile: p.Profile, Components: p.Components, Faults: p.faults, Artifacts: p.flags.Path(p.flags.Artifacts),
		Update: p.flags.Update, Keep: p.flags.Keep, Command: func(name string) string { return p.flags.command(t.Name(), name) },
	}}
	if err := os.MkdirAll(e.options.Artifacts, 0o755); err != nil {
		t.Fatalf("--artifacts: %v", err)
	}
	if p.flags.FaultMatrix {
		e.proveFaults(ctx)
		return
	}
	e.onEachVenue(ctx, func(venue target.Venue, runs []scenario.Run, pool *errgroup.Group) {
		for _, run := range runs {
			pool.Go(func() error { e.runFeature(ctx, venue, run); return nil })
		}
	})
	e.conclude(ctx)
}

// Interruptible returns a context that the first Ctrl-C or SIGTERM ends. A second one ends the process.
func Interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	// If go test dies first, writing to it must not end the cleanup.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	quiet := context.AfterFunc(ctx, func() {
		progress.Say("%v: saving evidence and cleaning up; a second signal leaves that to --sweep", context.Cause(ctx))
		// go test hands on a signal that the terminal has already sent to both.
		time.AfterFunc(time.Second, stop)
	})
	return ctx, func() { quiet(); stop() }
}

// beforeDeadline ends the steps while there is still time to clean up, since go test's own timeout is a panic.
func beforeDeadline(ctx context.Context, t *testing.T) (context.Context, context.CancelFunc) {
	deadline, ok := t.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	margin := min(time.Until(deadline)/3, 2*time.Minute)
	return context.WithDeadlineCause(ctx, deadline.Add(-margin), errors.New("stopped ahead of go test's deadline; raise -timeout"))
}

// onEachVenue opens one control plane after the other, and has submit put its scenarios into a pool.
func (e *execution) onEachVenue(ctx context.Context, submit func(target.Venue, []scenario.Run, *errgroup.Group)) {
	where := e.target()
	for _, group := range target.Groups(where, e.runs) {
		if ctx.Err() != nil {
			return
		}
		venue, err := where.Open(ctx, needsOf(group))
		if err != nil {
			e.fail(err)
			return
		}
		e.report.Clusters = append(e.report.Clusters, venue.Info())
		pool := &errgroup.Group{}
		pool.SetLimit(venue.Parallelism())
		if limit, err := strconv.Atoi(e.flags.other("test.parallel")); err == nil && e.flags.given("test.parallel") {
			pool.SetLimit(limit)
		}
		submit(venue, sharersFirst(group), pool)
		_ = pool.Wait()
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.Profile.Timeouts.Teardown.Time())
		e.fail(venue.Close(closing))
		cancel()
	}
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

func (e *execution) newRun(run scenario.Run, venue target.Venue, options runner.Options) *runner.Run {
	return runner.New(run, int(e.numbers.Add(1)), venue, options)
}

func (e *execution) runFeature(ctx context.Context, venue target.Venue, run scenario.Run) {
	if ctx.Err() != nil || e.config.FailFast() && e.t.Failed() {
		return
	}
	environment, err := env.NewWithContext(ctx, e.config)
	if err != nil {
		e.fail(err)
		return
	}
	r := e.newRun(run, venue, e.options)
	environment.Test(e.t, r.Feature())
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.Began() {
		e.report.Scenarios = append(e.report.Scenarios, r.Result())
	}
}

func (e *execution) fail(err error) {
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.report.Errors = append(e.report.Errors, err.Error())
		e.t.Error(err)
	}
}

func (e *execution) conclude(ctx context.Context) {
	if ctx.Err() != nil {
		e.fail(context.Cause(ctx))
	}
	ran := len(e.report.Scenarios)
	for _, run := range e.runs {
		if !slices.ContainsFunc(e.report.Scenarios[:ran], func(s report.Scenario) bool { return s.Name == run.FullName() }) {
			e.report.Scenarios = append(e.report.Scenarios, report.Scenario{
				Name: run.FullName(), Description: run.Description, Status: report.Skipped, Reason: "the run ended before it began",
			})
		}
	}
	slices.SortFunc(e.report.Scenarios, func(a, b report.Scenario) int { return cmp.Compare(a.Name, b.Name) })
	if e.report.Count(report.Skipped) == len(e.runs) && !e.t.Failed() {
		first := e.report.Scenarios[0]
		e.fail(fmt.Errorf("all %d selected scenarios were skipped, so this run proves nothing; %s: %s", len(e.runs), first.Name, first.Reason))
	}
	for _, name := range e.flags.Faults {
		e.report.Notices = append(e.report.Notices, "The fault "+name+" was switched on.")
	}
	e.report.Seconds = time.Since(e.report.Started).Round(time.Millisecond).Seconds()
	e.fail(e.report.Write(e.options.Artifacts))
	progress.Say("%s; the report is in %s", e.report.Totals(), e.options.Artifacts)
}
