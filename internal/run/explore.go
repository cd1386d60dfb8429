package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const (
	defaultExploreBudget = 5 * time.Minute
	// longestLook limits the first part of the budget, in which the explorer shrinks nothing.
	longestLook = 4 * time.Minute
	// exploreNodes is enough nodes for the pods of all sequences that the explorer runs in parallel, even while one node has failed.
	exploreNodes = 4
)

// prepareExploration checks the options of the explorer, and gives the profile the nodes that it needs.
func prepareExploration(s *Setup) error {
	name := s.Options.Explore
	explorable := lists.Map(lists.Filter(s.Components.Components, scheduler.CanExplore), func(c *component.Component) string { return c.Name })
	if !slices.Contains(explorable, name) {
		return fmt.Errorf("cannot explore %s: the explorer has actions and properties for %s; for your own, give scheduler.queue.create in its component.yaml",
			name, strings.Join(slices.Sorted(slices.Values(explorable)), ", "))
	}
	if s.Fakes[name] == nil && !s.real.has(name) {
		return fmt.Errorf("cannot explore %s in simulation, because it has no fake; add --real=%[1]s", name)
	}
	s.Profile.Simulation.Nodes = []profile.NodeGroup{{Count: exploreNodes}}
	return checkAreUsed(s, []string{name}, "the explorer of "+name+" does not use")
}

// exploration runs the explorer, and saves what it finds as scenarios.
type exploration struct{ *execution }

func (e exploration) run(ctx context.Context) error {
	name := e.Options.Explore
	stacks, err := scheduler.ForExplorer(e.Components.Named(name)[0], e.Profile)
	if err != nil {
		return err
	}
	if _, isLocal := e.clusters.target.(cluster.Local); !isLocal {
		stacks = lists.Filter(stacks, func(stack *explore.Stack) bool { return !stack.Real })
	}
	opened, closeOpened, err := e.open(ctx, e.clusters.target, lists.FlatMap(stacks, func(stack *explore.Stack) []string { return stack.Needs })...)
	if err != nil {
		return err
	}
	defer closeOpened()
	explorer := &explore.Explorer{Stacks: stacks, NewRun: e.runsOn(ctx, opened), Seed: e.Options.Seed}
	if !opened.Info().IsSimulation() && e.Fakes[name] != nil {
		if isFake(opened, name) {
			return fmt.Errorf("%s would be a fake on the local cluster; give its program as --real=%[1]s=PATH, or explore it in simulation", name)
		}
		simulation, closeSimulation, err := e.open(ctx, cluster.Simulation{Config: e.Config})
		if err != nil {
			return err
		}
		defer closeSimulation()
		explorer.NewFakeRun = e.runsOn(ctx, simulation)
	}
	for known := range e.Profile.KnownFindings {
		if finding, isOwn := strings.CutPrefix(known, name+"/"); isOwn {
			explorer.Known = append(explorer.Known, finding)
		}
	}
	limit := &budget{length: cmp.Or(e.Options.Budget, defaultExploreBudget)}
	limit.begin()
	explorer.OutOfTime, explorer.ShrinkTime = limit.isSpent, limit.length/4
	explorer.OnlyLooks = func() bool { return limit.used() < min(limit.length/2, longestLook) }
	explorer.OnFinding = func(finding explore.Finding) error { return e.saveFinding(finding, limit.used()) }
	totals, err := explorer.Run(ctx)
	e.reportTotals(totals, explorer.NewFakeRun != nil)
	if err == nil && totals.Actions == 0 {
		return errors.New("no action was checked, so this run proves nothing")
	}
	if err == nil && !e.host.Failed() {
		e.add(report.Scenario{Name: name, Description: "The explorer confirmed no new finding.", Status: report.Passed, Seconds: limit.used().Seconds()})
	}
	return err
}

func (e exploration) open(ctx context.Context, target cluster.Target, others ...string) (_ cluster.Cluster, closeIt func(), _ error) {
	opened, err := target.Open(ctx, slices.Concat([]string{e.Options.Explore}, e.Components.Named(e.Options.Explore)[0].Needs, lists.Unique(others)))
	if err != nil {
		return nil, nil, err
	}
	e.report.Clusters = append(e.report.Clusters, opened.Info())
	return opened, func() { e.fail(closeCluster(ctx, e.Config, opened)) }, nil
}

// findingsDir returns the folder in which findings are saved as scenarios.
func (e exploration) findingsDir() string { return filepath.Join(e.Options.Artifacts, "findings") }

func (e exploration) runsOn(ctx context.Context, opened cluster.Cluster) explore.NewRun {
	return func(spec scenario.Spec, isReported bool) (*engine.Run, error) {
		options := e.engine
		options.Command, options.RealCommand = nil, nil
		var built *scenario.Scenario
		var err error
		if isReported {
			built, err = spec.LoadAsWritten(e.findingsDir(), e.Vocabulary())
		} else {
			options.Artifacts = ""
			built, err = spec.Build(e.Vocabulary())
		}
		if err != nil {
			return nil, err
		}
		return e.newRun(ctx, built.Runs()[0], opened, options), nil
	}
}

func (e exploration) saveFinding(finding explore.Finding, after time.Duration) error {
	root := e.findingsDir()
	if finding.Confirmed == nil {
		root = filepath.Join(e.Options.Artifacts, "unconfirmed")
	}
	spec := finding.Scenario
	name, err := spec.WriteNumbered(e.Options.Path(root))
	if err != nil {
		return err
	}
	dir := filepath.Join(root, name)
	if finding.Confirmed == nil {
		e.notice("%s was seen and did not repeat. Its history is in %s.", filepath.Base(spec.Name), dir)
	} else {
		result, again := *finding.Confirmed, e.Options.unfiltered()
		again.Scenarios = []string{dir}
		if !filepath.IsLocal(dir) {
			// The user's own component is found above the finding only if that is in the working directory.
			again.Scenarios = append(again.Scenarios, e.Options.Scenarios...)
		}
		result.Reason += fmt.Sprintf("\nfound:    after %s, and shrunk to %d steps\nscenario: %s\nrepeat:   %s", after, len(spec.Setup)+len(spec.Steps), dir, again.command())
		e.add(result)
		e.host.Fail(result.Name + ": " + result.Reason)
	}
	return nil
}

func (e exploration) reportTotals(totals explore.Totals, comparedWithFake bool) {
	if totals.Histories == 0 {
		return
	}
	name := e.Options.Explore
	e.notice("%d histories with %d actions were checked, from the seed %d. That is %.1f histories a minute, without shrinking.",
		totals.Histories, totals.Actions, e.Options.Seed, float64(totals.Histories)/totals.Playing.Minutes())
	if totals.LeftOut > 0 {
		e.notice("%d more actions were left out, because they were refused or found no object.", totals.LeftOut)
	}
	if comparedWithFake {
		e.notice("The fake agreed on %d histories, and refused a part of %d.", totals.Agreed, totals.Refused)
	}
	for _, finding := range slices.Sorted(maps.Keys(totals.Violations)) {
		e.notice("%d ended with %s.", totals.Violations[finding], finding)
		if reason, isKnown := e.Profile.KnownFindings[name+"/"+finding]; isKnown {
			e.add(report.Scenario{Name: name + "/" + finding, Description: "A finding that the profile lists.", Status: report.Known, Reason: reason})
		}
	}
}
