// Package e2e runs Seatrial's scenarios as a Go test. A module with scenarios of its own needs one test file:
//
//	var suite = e2e.Suite{Scenarios: "scenarios"}
//
//	func TestMain(m *testing.M)      { suite.Main(m) }
//	func TestScenarios(t *testing.T) { suite.Run(t) }
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/fixtures"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/suite"
)

// Suite is the built-in scenarios, and what a module adds to them. Its paths count from the test's folder.
type Suite struct {
	// Scenarios is a folder of further scenarios, and of the component.yaml files that they need.
	Scenarios string
	// Profile is a profile file. Those that --config names are laid over it.
	Profile string
	// CRDs is a folder of manifests that the simulation and KinD install first.
	CRDs string
	// Validators are checks that the verb validate can name.
	Validators map[string]Validator
}

// Flags belong to the process, so this does too.
var invocation struct {
	flags  *suite.Flags
	config *envconf.Config
	ran    bool
}

// Main parses the flags, runs the tests and exits. Call it from TestMain.
func (s Suite) Main(m *testing.M) {
	code, err := s.main(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// Such a pattern can be meant for another package's tests, as in go test ./... -run TestOther.
var otherTests = regexp.MustCompile(`^\^?(\$|(Test|Fuzz|Example|Benchmark)(?i:[^S]|S[^c]|Sc[^e]|Sce[^n]))`)

func (s Suite) main(m *testing.M) (code int, err error) {
	flags := suite.Register(flag.CommandLine)
	flags.ReportParseErrors()
	invocation.config, err = suite.ParseFrameworkFlags()
	if err == nil {
		err = flags.Finish()
	}
	if err != nil {
		return 0, errors.Join(err, flags.ReportFlagError(err, os.Args[1:]))
	}
	invocation.flags = flags
	var out io.Writer = os.Stdout
	// Without -v, go test shows nothing until the end, and nothing at all of a pass.
	if flags.UnderGoTest() && !testing.Verbose() {
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			out = terminal
			progress.To(terminal)
		}
	}
	if asked, err := suite.Command(flags, s.inputs("TestScenarios"), invocation.config, out); asked {
		return 0, err
	}
	if flags.NeedsEnclosing() {
		return s.enclose(flags)
	}
	code = m.Run()
	if code != 0 || invocation.ran {
		return code, nil
	}
	if err := s.whyNothingRan(flags); err != nil {
		return 0, errors.Join(err, flags.ReportFailure(err))
	}
	return 0, nil
}

// enclose hands the whole command to a copy of this process.
func (s Suite) enclose(flags *suite.Flags) (code int, err error) {
	inputs := s.inputs("TestScenarios")
	plan, err := suite.Configure(flags, inputs)
	if err == nil {
		err = plan.Select(inputs, invocation.config)
	}
	if err == nil {
		code, err = plan.Enclose()
	}
	if err != nil {
		return 0, errors.Join(err, flags.ReportFailure(err))
	}
	return code, nil
}

// whyNothingRan returns nil if the command was not meant to run a scenario.
func (s Suite) whyNothingRan(flags *suite.Flags) error {
	value := func(name string) string { return flag.Lookup(name).Value.String() }
	pattern := value("test.run")
	mayHaveOtherTests := !flags.AnyGiven() && (flags.UnderGoTest() || s.Scenarios != "")
	switch {
	case value("test.list")+value("test.bench") != "":
		return nil
	case mayHaveOtherTests && (pattern == "" || otherTests.MatchString(pattern)):
		return nil
	case pattern == "" || value("test.count") == "0":
		return errors.New("no scenario ran; look at -skip and -count")
	}
	return fmt.Errorf("-run %s matches no scenario; they are named TestScenarios/FOLDER[/CASE], and --list shows them", pattern)
}

// Run runs the selected scenarios as subtests.
func (s Suite) Run(t *testing.T) {
	t.Helper()
	invocation.ran = true
	if invocation.flags == nil {
		t.Fatal("call Suite.Main from TestMain")
	}
	inputs := s.inputs(t.Name())
	plan, err := suite.Configure(invocation.flags, inputs)
	if err == nil {
		err = plan.Select(inputs, invocation.config)
	}
	if err != nil {
		t.Fatalf("\n%v", errors.Join(err, invocation.flags.ReportFailure(err)))
	}
	plan.Execute(t)
}

func (s Suite) inputs(test string) suite.Inputs {
	inputs := suite.Inputs{BuiltIn: builtIn(), Profile: s.Profile, Validators: map[string]hook.Validator{}, Test: test}
	for name, validator := range s.Validators {
		inputs.Validators[name] = validator.internal
	}
	if s.Scenarios != "" {
		inputs.Own = []scenario.Root{{Dir: s.Scenarios, Shown: s.Scenarios}}
	}
	if s.CRDs != "" {
		inputs.CRDs = os.DirFS(s.CRDs)
	}
	return inputs
}

// builtIn names the folder on disk, for --update, only when the test runs inside this repository.
func builtIn() scenario.Root {
	root := scenario.Root{FS: fixtures.FS, Shown: "fixtures"}
	_, source, _, _ := runtime.Caller(0)
	if repository := filepath.Dir(filepath.Dir(source)); repository == invocation.flags.Root {
		root.Dir = filepath.Join(repository, "fixtures")
	}
	return root
}
