// Package e2e runs Seatrial's scenarios, and features that are written in Go, with go test. A module needs one test file:
//
//	var suite = e2e.Suite{Scenarios: "scenarios", Features: []e2e.Feature{quota}}
//
//	func TestMain(m *testing.M)      { suite.Main(m) }
//	func TestScenarios(t *testing.T) { suite.Run(t) }
package e2e

import (
	"os"
	"testing"

	"github.com/seatrial-k8s/seatrial/internal/gotest"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Suite consists of the built-in scenarios and the tests that a module adds. Its paths are relative to the test's directory.
type Suite struct {
	// Scenarios is a folder of further scenarios, and of the component.yaml files that they need.
	Scenarios string
	// Profile is the path of a profile file. Profiles that are passed with --config override it.
	Profile string
	// CRDs is a folder of manifests that the simulation and KinD install first.
	CRDs string
	// Features are tests that are written in Go. They run together with the scenarios.
	Features []Feature
	// Validators are checks, written in Go, that a scenario's validate step can call by name.
	Validators map[string]Validator
}

var binary gotest.Binary

// Main parses the flags, runs the tests and exits. Call it from TestMain.
func (s Suite) Main(m *testing.M) { os.Exit(binary.Main(s.addTo, m.Run)) }

// Run runs the selected scenarios as subtests.
func (s Suite) Run(t *testing.T) {
	t.Helper()
	binary.Run(t, s.addTo)
}

func (s Suite) addTo(o *run.Options) {
	o.SuiteProfile, o.Validators = s.Profile, map[string]hook.Validator{}
	for name, validator := range s.Validators {
		o.Validators[name] = validator.internal
	}
	for _, feature := range s.Features {
		o.Features = append(o.Features, feature.scenario())
	}
	if s.Scenarios != "" {
		o.Suite = []scenario.Root{{Dir: s.Scenarios, Shown: s.Scenarios}}
	}
	if s.CRDs != "" {
		o.CRDs = os.DirFS(s.CRDs)
	}
}
