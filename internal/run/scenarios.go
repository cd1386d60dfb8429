package run

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/seatrial-k8s/seatrial/fixtures"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// loadedScenarios are all scenarios of a run, selected or not.
type loadedScenarios struct {
	all, builtIn []*scenario.Scenario
	// runs has one entry for each case of each scenario.
	runs []scenario.Run
}

// loadScenarios returns at least one scenario, or an error. It adds the secrets of the scenarios to those of the run.
func loadScenarios(s *Setup) (l loadedScenarios, err error) {
	o, known := s.Options, s.Vocabulary()
	add := func(scenarios []*scenario.Scenario, problem error) {
		l.all, err = append(l.all, scenarios...), errors.Join(err, problem)
	}
	if len(o.Scenarios) == 0 {
		add(scenario.LoadAll(builtInRoot(o), known))
		l.builtIn = slices.Clone(l.all)
		for _, feature := range o.Features {
			resolved, err := known.ResolveFeature(*feature)
			add([]*scenario.Scenario{resolved}, err)
		}
	}
	var noScenario error
	for _, root := range o.userRoots() {
		if loaded, err := scenario.LoadAll(root, known); errors.Is(err, scenario.ErrNoScenario) && slices.Contains(s.componentRoots, root.Dir) {
			noScenario = err
		} else {
			add(loaded, err)
		}
	}
	if err != nil {
		return l, err
	}
	if len(l.all) == 0 {
		return l, noScenario
	}
	if l.runs, err = uniqueRuns(l.all); err == nil {
		hideScenarioSecrets(o.Secrets, l.runs, s.Profile)
	}
	return l, err
}

// builtInRoot returns the root of the embedded scenarios. Inside Seatrial's own repository it includes their folder on disk, for Update and Watch.
func builtInRoot(o Options) scenario.Root {
	root := scenario.Root{FS: fixtures.FS, Shown: "fixtures"}
	_, source, _, _ := runtime.Caller(0)
	if repository := filepath.Join(source, "../../.."); repository == o.Root {
		root.Dir = filepath.Join(repository, "fixtures")
		if o.Watch {
			root.FS = nil
		}
	}
	return root
}

// uniqueRuns returns the runs of the scenarios. It returns an error if go test would give two runs the same name.
func uniqueRuns(scenarios []*scenario.Scenario) (runs []scenario.Run, _ error) {
	byName := map[string]*scenario.Scenario{}
	for _, s := range scenarios {
		for _, run := range s.Runs() {
			name := testName(run.FullName())
			if other := byName[name]; other != nil {
				return nil, s.Errorf("its name %s is also that of %s", run.FullName(), other.Pos.File)
			}
			runs, byName[name] = append(runs, run), s
		}
	}
	return runs, nil
}

// checkKnownFailures returns an error if a known failure names a step that does not exist. With mustExist, an unknown scenario is an error too.
func (l loadedScenarios) checkKnownFailures(settings profile.Profile, mustExist bool) (err error) {
	for _, known := range settings.KnownFailures {
		i := slices.IndexFunc(l.runs, func(run scenario.Run) bool { return isFailureOf(known, run) })
		isStep := func(step *scenario.Step) bool { return step.Is(string(known.Step)) }
		switch {
		case i < 0 && mustExist:
			err = errors.Join(err, known.Errorf("there is no scenario %q", known.Scenario))
		case i >= 0 && known.Step != "golden" && !slices.ContainsFunc(l.runs[i].Steps, isStep):
			err = errors.Join(err, known.Errorf("%s has no step %q", known.Scenario, known.Step))
		}
	}
	return err
}

func isFailureOf(known profile.KnownFailure, run scenario.Run) bool {
	return known.Scenario == run.Name || known.Scenario == run.FullName()
}

// checkAreRead returns an error for each parameter that no scenario reads, because setting it would have no effect.
func (l loadedScenarios) checkAreRead(params []string) (err error) {
	for _, name := range params {
		if !slices.ContainsFunc(l.all, func(s *scenario.Scenario) bool { return s.Reads("params", name) }) {
			err = errors.Join(err, fmt.Errorf("--set params.%s: no profile has it, and no scenario reads it", name))
		}
	}
	return err
}
