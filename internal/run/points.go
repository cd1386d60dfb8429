package run

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// disturbance is what a search does to a controller at a point: a crash, or a stale view.
type disturbance interface {
	// name is the word for it in "crash point".
	name() string
	// record returns the trials of a scenario, and the result of the undisturbed run if one was needed.
	record(ctx context.Context, opened cluster.Cluster, run scenario.Run) ([]*trial, *report.Scenario)
}

// trial is one scenario with one disturbance.
type trial struct {
	report.Point
	run scenario.Run
	// verb, resource and the step make the kind of a point. number is its place among the points of its verb and resource.
	verb, resource string
	number         int
	// isSecondVariant tells the two trials of one write or event apart.
	isSecondVariant bool
	play            func(ctx context.Context, opened cluster.Cluster) trialResult
}

type trialResult struct {
	report.Scenario
	// happened describes the disturbance. It is empty if the point was not reached.
	happened       string
	isInconclusive bool
}

// pointSearch runs each scenario once to record its points, and then once for each point.
type pointSearch struct {
	*execution
	disturbance
	budget *budget
	random *rand.Rand
}

func searchPoints(ctx context.Context, e *execution, d disturbance) {
	s := &pointSearch{execution: e, disturbance: d, budget: &budget{length: e.Options.Budget}, random: rand.New(rand.NewPCG(e.Options.Seed, 0))}
	var trying time.Duration
	e.forEachGroup(ctx, func(runs []scenario.Run) error {
		s.budget.begin()
		trials, err := s.recordAll(ctx, runs)
		if err != nil {
			return err
		}
		began := time.Now()
		err = e.clusters.run(ctx, lists.Map(inTrialOrder(trials, s.random), func(t *trial) task {
			return taskAlone(t.run, func(opened cluster.Cluster) { s.try(ctx, opened, t) })
		}))
		trying += time.Since(began)
		e.report.Points = append(e.report.Points, lists.Map(trials, func(t *trial) report.Point { return t.Point })...)
		return err
	})
	s.reportTotals(trying)
}

// taskAlone returns a task that runs alone, because a disturbance of a real controller would hit all scenarios on its cluster.
// All such tasks have the same effort, so the pool keeps their order.
func taskAlone(run scenario.Run, do func(cluster.Cluster)) task {
	return task{alone: true, effort: 10 * time.Second, needs: run.Needs, do: func(opened cluster.Cluster, _ func()) { do(opened) }}
}

// recordAll returns the selected trials of the scenarios that pass undisturbed. It takes at most half the budget.
// The seed shuffles the scenarios, so that a short budget still samples the whole suite.
func (s *pointSearch) recordAll(ctx context.Context, runs []scenario.Run) ([]*trial, error) {
	recorded := make([][]*trial, len(runs))
	err := s.clusters.run(ctx, lists.Map(s.random.Perm(len(runs)), func(i int) task {
		return taskAlone(runs[i], func(opened cluster.Cluster) { recorded[i] = s.trialsOf(ctx, opened, runs[i]) })
	}))
	// This cannot fail, because searchable has compiled the expression.
	selected := regexp.MustCompile(s.Options.Points)
	return lists.Filter(slices.Concat(recorded...), func(t *trial) bool { return selected.MatchString(t.Point.Point) }), err
}

func (s *pointSearch) trialsOf(ctx context.Context, opened cluster.Cluster, run scenario.Run) []*trial {
	switch {
	case ctx.Err() != nil:
		return nil
	case s.budget.isHalfSpent():
		s.add(report.Scenario{Name: run.FullName(), Description: run.Description, Status: report.Skipped, Reason: "the budget had no time for it"})
		return nil
	}
	trials, result := s.record(ctx, opened, run)
	passed := result == nil || result.Status == report.Passed
	if !passed || !s.Options.hasOnePoint() {
		s.add(*result)
	}
	if !passed {
		if result.Status == report.Failed {
			s.host.Fail(fmt.Sprintf("%s fails undisturbed:\n%s", run.FullName(), result.Reason))
		}
		return nil
	}
	for _, t := range trials {
		t.run, t.Scenario, t.Result = run, run.FullName(), report.PointNotTried
	}
	return trials
}

// inTrialOrder puts one point of each kind first, and then its other variant, so that a small budget tries as many different things as it can.
// Within each such round, the verbs and resources take turns. The rest of the order is random.
func inTrialOrder(trials []*trial, random *rand.Rand) []*trial {
	type kind struct {
		scenario, step, verb, resource string
		isSecondVariant                bool
		round                          int
	}
	ordered := slices.Clone(trials)
	random.Shuffle(len(ordered), func(a, b int) { ordered[a], ordered[b] = ordered[b], ordered[a] })
	// placeIn returns the place of each trial, in the current order, among those with the same key.
	placeIn := func(keyOf func(*trial) kind) map[*trial]int {
		counts, places := map[kind]int{}, map[*trial]int{}
		for _, t := range ordered {
			places[t] = counts[keyOf(t)]
			counts[keyOf(t)]++
		}
		return places
	}
	// The earliest point of a kind comes first, because a controller is the most likely to reach it again.
	slices.SortStableFunc(ordered, func(a, b *trial) int { return a.number - b.number })
	round := placeIn(func(t *trial) kind {
		return kind{scenario: t.Scenario, step: t.Step, verb: t.verb, resource: t.resource}
	})
	random.Shuffle(len(ordered), func(a, b int) { ordered[a], ordered[b] = ordered[b], ordered[a] })
	turn := placeIn(func(t *trial) kind {
		return kind{verb: t.verb, resource: t.resource, isSecondVariant: t.isSecondVariant, round: round[t]}
	})
	slices.SortStableFunc(ordered, func(a, b *trial) int { return cmp.Or(round[a]-round[b], turn[a]-turn[b]) })
	return ordered
}

func (s *pointSearch) try(ctx context.Context, opened cluster.Cluster, t *trial) {
	if ctx.Err() != nil || s.budget.isSpent() && !s.Options.hasOnePoint() {
		return
	}
	result := t.play(ctx, opened)
	switch {
	case ctx.Err() != nil:
		return
	case result.isInconclusive:
		t.Result, result.Status = report.PointInconclusive, report.Skipped
		result.Reason = "it also fails if it only pauses at that point, and all events arrive in time:\n" + result.Reason
	case result.Status == report.Failed:
		t.Result = report.PointFailed
		result.Reason = cmp.Or(result.happened, fmt.Sprintf("the %s point %s was not reached", s.name(), t.Point.Point)) + ", and then:\n" + result.Reason
		s.host.Fail(fmt.Sprintf("%s: %s", result.Name, result.Reason))
	case result.happened == "" || result.Status == report.Skipped:
		t.Result = report.PointNotReached
	default:
		t.Result = report.PointResult(result.Status)
	}
	switch {
	case s.Options.hasOnePoint():
		s.add(result.Scenario)
	case t.Result == report.PointFailed || t.Result == report.PointKnown:
		result.Name += " at " + t.Point.Point
		s.add(result.Scenario)
	}
}

func (s *pointSearch) reportTotals(trying time.Duration) {
	counts, target := map[report.PointResult]int{}, cmp.Or(s.Options.Crash, s.Options.Stale)
	for _, point := range s.report.Points {
		counts[point.Result]++
	}
	tried := len(s.report.Points) - counts[report.PointNotTried]
	s.notice("%s had %d %s points. %d were tried, of which %d were not reached and %d failed their scenario.",
		target, len(s.report.Points), s.name(), tried, counts[report.PointNotReached], counts[report.PointFailed])
	if count := counts[report.PointInconclusive]; count > 0 {
		s.notice("%d were inconclusive, because their scenario fails if it only pauses there.", count)
	}
	if tried > 1 {
		s.notice("That is %.1f points a minute, without recording.", float64(tried)/trying.Minutes())
	}
	if counts[report.PointPassed]+counts[report.PointKnown] == 0 && !s.host.Failed() {
		s.fail(fmt.Errorf("no %s point of %s gave a result, so this run proves nothing; the budget may be too short, or the selection has no such point", s.name(), target))
	}
}

// playUntilTeardown plays a scenario, and calls beforeTeardown so that teardown is not disturbed. again has the options that repeat it.
func (e *execution) playUntilTeardown(ctx context.Context, opened cluster.Cluster, run scenario.Run, options engine.Options, again Options, beforeTeardown func()) report.Scenario {
	options.Command = func(string) string { return again.command() }
	r := e.newRun(ctx, run, opened, options)
	r.Begin(ctx)
	r.Advance(r.Length())
	beforeTeardown()
	r.End()
	return r.Result()
}

// searchable checks the options of --crash or --stale, and returns the runs that need its component.
func searchable(runs []scenario.Run, o Options, known scenario.Vocabulary) ([]scenario.Run, error) {
	flag, target := "--crash", o.Crash
	if o.Stale != "" {
		flag, target = "--stale", o.Stale
	}
	if _, err := regexp.Compile(o.Points); err != nil {
		return nil, fmt.Errorf("--points: %w", err)
	}
	name, _, _ := strings.Cut(target, "/")
	runs = slices.DeleteFunc(runs, func(run scenario.Run) bool { return !slices.Contains(run.Needs, name) })
	switch err := known.CheckController(target); {
	case len(runs) > 0 && err != nil:
		return nil, fmt.Errorf("%s: %w", flag, err)
	case len(runs) == 0:
		return nil, fmt.Errorf("%s=%s: no selected scenario needs it", flag, target)
	case o.hasOnePoint() && len(runs) > 1:
		return nil, fmt.Errorf("%s-at is for one scenario, and %d are selected, such as %s and %s", flag, len(runs), runs[0].FullName(), runs[1].FullName())
	}
	return runs, nil
}

func (o Options) hasOnePoint() bool { return o.CrashAt != crash.Point{} || o.StaleAt != stale.Point{} }
