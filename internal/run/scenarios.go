package run

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/fixtures"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Select loads the scenarios, and keeps those that the flags ask for.
func (p *Plan) Select(inputs Inputs, config *envconf.Config) error {
	p.framework = config
	if p.flags.Explore != "" {
		return p.planExploration()
	}
	if err := p.loadScenarios(inputs); err != nil {
		return err
	}
	p.hideScenarioSecrets()
	var runs []scenario.Run
	names := map[string]*scenario.Scenario{}
	for _, s := range p.all {
		for _, run := range s.Runs() {
			if other := names[testName(run.FullName())]; other != nil {
				return s.Errorf("its name %s is also that of %s", run.FullName(), other.Pos.File)
			}
			runs = append(runs, run)
			names[testName(run.FullName())] = s
		}
	}
	var err error
	if p.runs, err = selectRuns(runs, p.test, p.flags.other("test.run"), p.flags.other("test.skip"), config); err != nil {
		return err
	}
	p.whole = len(p.runs) == len(runs)
	if len(p.runs) == 0 {
		return fmt.Errorf("the selection matches none of the %d scenarios; they are named like %s, and --list shows them", len(runs), path.Join(p.test, runs[0].FullName()))
	}
	if p.flags.Crash != "" {
		if err := p.keepCrashable(); err != nil {
			return err
		}
	}
	if err := errors.Join(p.checkSelected(), p.checkKnownFailures(), p.checkNewParams()); err != nil || p.flags.shard == nil {
		return err
	}
	return p.keepShard()
}

// builtInRoot names the folder on disk, for --update and --watch, only when the command runs inside this repository.
func (p *Plan) builtInRoot() scenario.Root {
	root := scenario.Root{FS: fixtures.FS, Shown: "fixtures"}
	_, source, _, _ := runtime.Caller(0)
	if repository := filepath.Join(source, "../../.."); repository == p.flags.Root {
		root.Dir = filepath.Join(repository, "fixtures")
		if p.flags.Watch {
			root.FS = nil
		}
	}
	return root
}

func (p *Plan) loadScenarios(inputs Inputs) error {
	known := p.Vocabulary()
	p.all = nil
	var problems []error
	if len(p.flags.Scenarios) == 0 {
		builtIn, err := scenario.LoadAll(p.builtInRoot(), known)
		p.builtIn, p.all, problems = builtIn, slices.Clone(builtIn), append(problems, err)
	}
	var empty error
	for _, root := range p.userRoots(inputs) {
		loaded, err := scenario.LoadAll(root, known)
		if errors.Is(err, scenario.ErrNoScenario) && slices.Contains(p.componentRoots, root.Dir) {
			empty, err = err, nil
		}
		p.all, problems = append(p.all, loaded...), append(problems, err)
	}
	if err := errors.Join(problems...); err != nil || len(p.all) > 0 {
		return err
	}
	return empty
}

// userRoots are the folders that --scenarios names, or else the suite's own.
func (p *Plan) userRoots(inputs Inputs) (roots []scenario.Root) {
	if len(p.flags.Scenarios) == 0 {
		return inputs.Own
	}
	for _, dir := range p.flags.Scenarios {
		roots = append(roots, scenario.Root{Dir: p.flags.Path(dir), Shown: dir})
	}
	return roots
}

func (p *Plan) selected() []*scenario.Scenario {
	var scenarios []*scenario.Scenario
	for _, run := range p.runs {
		scenarios = append(scenarios, run.Scenario)
	}
	return slices.Compact(scenarios)
}

func (p *Plan) checkSelected() (err error) {
	vars := engine.Variables(p.Profile, true)
	for _, s := range p.selected() {
		_, configErr := p.configFor(s)
		err = errors.Join(err, s.CheckVariables(vars), configErr)
		needs := p.Components.Named(s.Needs...)
		for _, c := range needs {
			if i := slices.IndexFunc(needs, c.Clashes); i >= 0 {
				return s.Errorf("%s and %s cannot share a cluster", c.Name, needs[i].Name)
			}
		}
	}
	err = errors.Join(err, p.CheckSettings(p.target(nil), p.runs))
	// Otherwise a green run would seem to have tried them.
	for _, given := range slices.Concat(p.real, p.flags.Faults) {
		name, _, _ := strings.Cut(given, "/")
		if !slices.Contains(p.Local().WithCompanions(cluster.NeedsOf(p.runs)), name) && len(p.Components.Named(name)) > 0 {
			err = errors.Join(err, fmt.Errorf("--real or --fault names %s, which no selected scenario needs", name))
		}
	}
	return err
}

func (p *Plan) checkKnownFailures() (err error) {
	for _, known := range p.Profile.KnownFailures {
		i := slices.IndexFunc(p.all, func(s *scenario.Scenario) bool {
			return s.Name == known.Scenario || slices.ContainsFunc(s.Runs(), func(r scenario.Run) bool { return r.FullName() == known.Scenario })
		})
		isStep := func(step *scenario.Step) bool { return step.Is(string(known.Step)) }
		switch {
		case i < 0 && len(p.flags.Scenarios) == 0:
			err = errors.Join(err, known.Errorf("there is no scenario %q", known.Scenario))
		case i >= 0 && known.Step != "golden" && !slices.ContainsFunc(p.all[i].Steps, isStep):
			err = errors.Join(err, known.Errorf("%s has no step %q", known.Scenario, known.Step))
		}
	}
	return err
}
