package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	kueue "github.com/seatrial-k8s/seatrial/internal/scheduler/kueue/actions"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/mcad"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/yunikorn"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

var explorable = map[string]*explore.Stack{"kueue": &kueue.Stack, "mcad": &mcad.Stack, "yunikorn": &yunikorn.Stack}

const (
	defaultExploreBudget = 5 * time.Minute
	// exploreNodes have room for the pods of all lanes, also while one of them has failed.
	exploreNodes = 4
)

// planExploration takes the place of a selection of scenarios.
func (p *Plan) planExploration() error {
	name := p.flags.Explore
	if explorable[name] == nil {
		return fmt.Errorf("--explore=%s: the explorer has actions and properties for %s", name, strings.Join(slices.Sorted(maps.Keys(explorable)), ", "))
	}
	for _, given := range slices.Concat(p.real, p.flags.Faults) {
		if other, _, _ := strings.Cut(given, "/"); other != name && len(p.Components.Named(other)) > 0 {
			return fmt.Errorf("--real or --fault names %s, which --explore=%s does not use", other, name)
		}
	}
	p.Profile.Simulation.Nodes = []profile.NodeGroup{{Count: exploreNodes}}
	return nil
}

// explore opens the clusters of a search, and runs it.
func (e *execution) explore(ctx context.Context) error {
	name := e.flags.Explore
	opened, closeOpened, err := e.openFor(ctx, e.target(e.host.Failed), name)
	if err != nil {
		return err
	}
	defer closeOpened()
	explorer := &explore.Explorer{Stack: explorable[name], NewRun: e.runsOn(ctx, opened), Seed: e.flags.Seed}
	if !opened.Info().VirtualClock {
		if slices.ContainsFunc(opened.Info().Components, func(c report.Component) bool { return c.Name == name && c.Fake }) {
			return fmt.Errorf("%s would be a fake on the local cluster; give its program as --real=%[1]s=PATH, or explore it in simulation", name)
		}
		simulation, closeSimulation, err := e.openFor(ctx, cluster.Simulation{Config: e.Config}, name)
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
	limit := &budget{length: e.flags.Budget}
	if !e.flags.given("budget") {
		limit.length = defaultExploreBudget
	}
	limit.begin()
	explorer.IsLate = limit.isSpent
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

func (e *execution) openFor(ctx context.Context, target cluster.Target, component string) (_ cluster.Cluster, closeIt func(), _ error) {
	opened, err := target.Open(ctx, []string{component})
	if err != nil {
		return nil, nil, err
	}
	e.report.Clusters = append(e.report.Clusters, opened.Info())
	return opened, func() {
		e.fail(closeWithin(ctx, e.Profile.Timeouts.Teardown.Time(), opened))
	}, nil
}

// findingsDir is where the scenarios of findings go.
func (e *execution) findingsDir() string { return filepath.Join(e.flags.Artifacts, "findings") }

func (e *execution) runsOn(ctx context.Context, opened cluster.Cluster) explore.NewRun {
	return func(spec scenario.Spec, isReported bool) (*engine.Run, error) {
		options := e.options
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

func (e *execution) saveFinding(finding explore.Finding, after time.Duration) error {
	root := e.findingsDir()
	if finding.Confirmed == nil {
		root = filepath.Join(e.flags.Artifacts, "unconfirmed")
	}
	spec := finding.Scenario
	name, err := spec.WriteNumbered(e.flags.Path(root))
	if err != nil {
		return err
	}
	dir := filepath.Join(root, name)
	if finding.Confirmed == nil {
		e.notice("%s was seen and did not repeat. Its history is in %s.", filepath.Base(spec.Name), dir)
	} else {
		result := *finding.Confirmed
		result.Reason += fmt.Sprintf("\nfound:    after %s, and shrunk to %d steps\nscenario: %s", after, len(spec.Setup)+len(spec.Steps), shellescape.Quote("--scenarios="+dir))
		e.add(result)
		e.host.Fail(result.Name + ": " + result.Reason)
	}
	return nil
}

func (e *execution) reportTotals(totals explore.Totals, comparedWithFake bool) {
	if totals.Histories == 0 {
		return
	}
	name := e.flags.Explore
	summary := fmt.Sprintf("%d histories with %d actions were checked, from the seed %d. That is %.1f histories a minute, without shrinking.",
		totals.Histories, totals.Actions, e.flags.Seed, float64(totals.Histories)/totals.Playing.Minutes())
	e.notice("%s", summary)
	if comparedWithFake {
		e.notice("The fake agreed on %d of them, and refused a part of %d.", totals.Agreed, totals.Refused)
	}
	for _, finding := range slices.Sorted(maps.Keys(totals.Violations)) {
		e.notice("%d ended with %s.", totals.Violations[finding], finding)
		if reason, isKnown := e.Profile.KnownFindings[name+"/"+finding]; isKnown {
			e.add(report.Scenario{Name: name + "/" + finding, Description: "A finding that the profile lists.", Status: report.Known, Reason: reason})
		}
	}
}

// notice prints a sentence, and puts it into the report.
func (e *execution) notice(format string, args ...any) {
	progress.Say(format, args...)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.report.Notices = append(e.report.Notices, fmt.Sprintf(format, args...))
}
