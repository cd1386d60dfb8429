package e2e

import (
	"cmp"
	"context"
	"path/filepath"
	"reflect"
	"runtime"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Feature is a test that is written in Go. It is selected, run, cleaned up and reported as a scenario is, on every target.
type Feature struct {
	// Name is a path, such as "platform/admits-jobs". It must differ from the names of all scenarios and other features.
	Name string
	// Description says in one sentence what the feature shows. It is optional.
	Description string
	// Labels are for --labels and --skip-labels.
	Labels map[string]string
	// Needs names the components that must run, such as "kueue".
	Needs []string
	// Catches names faults, as COMPONENT/NAME, under which the feature must fail. --faults checks that it does.
	Catches []string
	// Real skips the feature if one of the needed components would be a fake.
	Real bool
	// VirtualClock skips the feature on a cluster that runs on the wall clock, where it would take too long.
	VirtualClock bool
	// Exclusive runs the feature alone. It may then create cluster-scoped objects with fixed names, and write to shared namespaces.
	Exclusive bool
	// Disruptive allows [T.Restart]. On an existing cluster such a feature is skipped, unless the run has --allow-disruptive.
	Disruptive bool

	// Setup, which is optional, runs first.
	Setup func(t *T)
	// Assess has the checks. They run in order, and the first that fails ends the feature.
	Assess []Step
	// Teardown, which is optional, runs last, even after a failure. It need not delete any object, because Seatrial does that afterwards.
	Teardown func(t *T)
}

// Step is one named check of a feature.
type Step struct {
	Name string
	Run  func(t *T)
}

// scenario returns the scenario that runs the feature. It is validated later, together with the loaded ones.
func (f Feature) scenario() *scenario.Scenario {
	s := &scenario.Scenario{
		Name: f.Name, Pos: yamlfile.Pos{File: "Suite.Features"}, Disruptive: f.Disruptive,
		File: scenario.File{
			Description: f.Description, Labels: f.Labels, Needs: f.Needs, Catches: f.Catches, Real: f.Real, VirtualClock: f.VirtualClock, Exclusive: f.Exclusive,
		},
	}
	if f.Setup != nil {
		s.Setup = []*scenario.Step{f.step(1, Step{"setup", f.Setup})}
	}
	for i, step := range f.Assess {
		s.Steps = append(s.Steps, f.step(i+1, step))
	}
	if f.Teardown != nil {
		s.Teardown = f.step(1, Step{"teardown", f.Teardown})
	}
	if len(s.Steps) > 0 {
		s.Pos = cmp.Or(s.Steps[0].Pos, s.Pos)
	}
	return s
}

func (f Feature) step(number int, step Step) *scenario.Step {
	if step.Run == nil {
		return &scenario.Step{Number: number}
	}
	run := func(ctx context.Context, session *engine.Session) error {
		return (&T{ctx: ctx, session: session, feature: &f}).run(step.Run)
	}
	return &scenario.Step{
		StepFormat: scenario.StepFormat{Pos: positionOf(step.Run), Name: step.Name}, Number: number, Verb: scenario.Validate, Go: engine.GoStep(run),
	}
}

// positionOf returns where a function is defined. As in the output of go test, the file has no folder.
func positionOf(function func(*T)) yamlfile.Pos {
	pc := reflect.ValueOf(function).Pointer()
	file, line := runtime.FuncForPC(pc).FileLine(pc)
	return yamlfile.Pos{File: filepath.Base(file), Line: line}
}
