package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Plan holds the scenarios that will run. They have passed all checks that need no cluster.
type Plan struct {
	*Setup
	loaded loadedScenarios
	// runs holds the selected runs. It is empty for --explore.
	runs []scenario.Run
	// shard is nil unless the runs are one part of the selection.
	shard *report.Shard
}

// NewPlan loads all files, and selects the scenarios.
func NewPlan(o Options) (*Plan, error) {
	setup, err := Configure(o)
	if err != nil {
		return nil, err
	}
	if o.Explore != "" {
		if err = prepareExploration(setup); err == nil {
			err = setup.checkInstrumented(setup.Vocabulary().WithIndirectNeeds([]string{o.Explore}))
		}
		return &Plan{Setup: setup}, err
	}
	return planScenarios(setup)
}

func planScenarios(setup *Setup) (_ *Plan, err error) {
	p, o := &Plan{Setup: setup}, setup.Options
	if p.loaded, err = loadScenarios(setup); err != nil {
		return nil, err
	}
	if p.runs, err = o.Selection.apply(p.loaded.runs); err != nil {
		return nil, err
	}
	if len(p.runs) == 0 {
		return nil, fmt.Errorf("the selection matches none of the %d scenarios; they are named like %s; %s",
			len(p.loaded.runs), path.Join(o.Selection.Parent, p.loaded.runs[0].FullName()), o.ListAdvice())
	}
	if o.Crash != "" || o.Stale != "" {
		if p.runs, err = searchable(p.runs, o, p.Vocabulary()); err != nil {
			return nil, err
		}
	}
	err = errors.Join(p.checkRuns(), p.checkInstrumented(cluster.NeedsOf(p.runs)), p.loaded.checkKnownFailures(p.Profile, len(o.Scenarios) == 0), p.loaded.checkAreRead(p.newParams))
	if err == nil && o.Shard.Count > 0 {
		p.runs, p.shard, err = takeShard(p.runs, o.Shard, p.Config)
	}
	return p, err
}

// Download fetches and builds all that the plan needs on the local cluster, so that it can then run without a network.
func (p *Plan) Download(ctx context.Context) error { return p.Local(p.runs...).Download(ctx, p.runs) }

// checkRuns checks the selected runs against the profile, the components and the target.
func (p *Plan) checkRuns() (err error) {
	vars := engine.Variables(p.Profile, true)
	for _, s := range scenariosOf(p.runs) {
		_, configErr := configFor(p.Setup, s)
		err = errors.Join(err, s.CheckVariables(vars), configErr)
		if clash := checkClashes(p.Components.Named(s.Needs...)); clash != nil {
			return s.Errorf("%w", clash)
		}
	}
	used := p.Local().WithCompanions(cluster.NeedsOf(p.runs))
	return errors.Join(err, p.CheckSettings(p.target(p.Config, p.runs, nil), p.runs), checkAreUsed(p.Setup, used, "no selected scenario needs"))
}

// scenariosOf returns each scenario once, however many cases it has.
func scenariosOf(runs []scenario.Run) []*scenario.Scenario {
	return slices.Compact(lists.Map(runs, func(run scenario.Run) *scenario.Scenario { return run.Scenario }))
}

// List loads and checks all files, and prints how many scenarios are selected. With Options.List it prints each one first.
func List(o Options, out io.Writer) error {
	plan, err := NewPlan(o)
	if err != nil {
		return err
	}
	selected := scenariosOf(plan.runs)
	if o.List {
		printScenarios(out, selected, plan.runs)
	}
	fmt.Fprintf(out, "%d scenarios with %d runs, and no problem found\n", len(selected), len(plan.runs))
	return nil
}

func printScenarios(out io.Writer, selected []*scenario.Scenario, runs []scenario.Run) {
	for _, s := range selected {
		cases := lists.Map(lists.Filter(runs, func(run scenario.Run) bool { return run.Scenario == s && run.CaseName() != "" }), scenario.Run.CaseName)
		fmt.Fprintf(out, "%s\n    %s\n", s.Name, strings.Join(strings.Fields(s.Description), " "))
		for i, names := range [][]string{s.Needs, s.Without, cases} {
			if len(names) > 0 {
				fmt.Fprintf(out, "    %s: %s\n", []string{"needs", "without", "cases"}[i], strings.Join(names, ", "))
			}
		}
	}
}
