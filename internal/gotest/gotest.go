// Package gotest is the front end for go test, and for a binary from go test -c. It shows each scenario as an e2e-framework feature.
package gotest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

// defaultTest is the usual name of the test that calls Run.
const defaultTest = "TestScenarios"

// Suite adds a Go module's own scenarios, features, profile, CRDs and validators to the options.
type Suite func(*run.Options)

// Binary is a test binary. Flags belong to the process, so there is only one.
type Binary struct {
	in        *frontend.Invocation
	launcher  launcher
	framework *envconf.Config
	ran       bool
}

// Main parses the flags and returns the exit code. It calls runTests, unless the flags select another mode such as --list or --sweep.
func (b *Binary) Main(suite Suite, runTests func() int) int {
	args := os.Args[1:]
	b.launcher = findLauncher(args)
	b.in = frontend.New(args, b.launcher.root, b.launcher.dialect())
	code, err := b.main(args, suite, runTests)
	if err != nil {
		fmt.Fprintln(b.in.Stderr, err)
		return 1
	}
	return code
}

func (b *Binary) main(args []string, suite Suite, runTests func() int) (code int, err error) {
	if b.framework, err = parseFlags(b.in, b.launcher, args); err != nil {
		return 0, b.in.Fail(err)
	}
	o, out := b.options(suite, defaultTest), b.in.Stdout
	// Write to the terminal directly, because without -v, go test shows no output until the end, and none at all if the test passes.
	if b.launcher.isGoTest && !testing.Verbose() {
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			out = o.Secrets.Writer(terminal)
			progress.To(out)
		}
	}
	switch {
	case o.Sweep:
		ctx, stop := frontend.Interruptible("")
		defer stop()
		return 0, run.Sweep(ctx, o, out)
	case o.List || o.Lint:
		return 0, run.List(o, out)
	case o.Watch || b.in.NeedsEnclosing():
		code, err = b.in.RunOnConsole(o, out)
		code = min(code, frontend.ExitFailed)
	default:
		if code = runTests(); code == 0 && !b.ran {
			err = b.whyNothingRan(o)
		}
	}
	if err != nil {
		return 0, b.in.Fail(err)
	}
	return code, nil
}

func (b *Binary) options(suite Suite, test string) run.Options {
	o := b.in.Options
	o.Selection.Parent = test
	suite(&o)
	return o
}

// otherTests matches a value of -run that may be meant for other tests, as in go test ./... -run TestOther.
var otherTests = regexp.MustCompile(`^\^?(\$|(Test|Fuzz|Example|Benchmark)(?i:[^S]|S[^c]|Sc[^e]|Sce[^n]))`)

// whyNothingRan explains why Run was not called. It returns nil if the command was not meant to run a scenario.
func (b *Binary) whyNothingRan(o run.Options) error {
	testFlag := func(name string) string { return flag.Lookup("test." + name).Value.String() }
	mayHaveOtherTests := b.launcher.isGoTest || len(o.Suite)+len(o.Features) > 0
	flag.Visit(func(f *flag.Flag) { mayHaveOtherTests = mayHaveOtherTests && strings.HasPrefix(f.Name, "test.") })
	pattern := o.Selection.Run
	switch {
	case testFlag("list")+testFlag("bench") != "":
		return nil
	case mayHaveOtherTests && (pattern == "" || otherTests.MatchString(pattern)):
		return nil
	case pattern == "" || testFlag("count") == "0":
		return fmt.Errorf("no scenario ran; look at %s and %s", b.launcher.flag("skip"), b.launcher.flag("count"))
	}
	return fmt.Errorf("%s %s matches no scenario; they are named %s/FOLDER[/CASE]; %s", b.launcher.flag("run"), pattern, defaultTest, o.ListAdvice())
}

// Run runs the selected scenarios as subtests, and writes the report.
func (b *Binary) Run(t *testing.T, suite Suite) {
	t.Helper()
	b.ran = true
	if b.in == nil {
		t.Fatal("call Suite.Main from TestMain")
	}
	o := b.options(suite, t.Name())
	plan, err := run.NewPlan(o)
	if err != nil {
		t.Fatal("\n" + o.Secrets.Redact(b.in.Fail(err).Error()))
	}
	ctx, stop := frontend.Start(plan.SweepCommand)
	defer stop()
	if deadline, ok := t.Deadline(); ok {
		// At go test's own deadline the process panics, so the run must stop early enough to clean up.
		margin := min(time.Until(deadline)/3, 2*time.Minute)
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, deadline.Add(-margin), errors.New("stopped ahead of the test's deadline; raise "+o.Advice.TimeoutFlag))
		defer cancel()
	}
	run.Execute(ctx, plan, b.in.Artifacts, host{t: t, framework: b.framework, options: o})
}

// host shows each scenario as a subtest.
type host struct {
	t         *testing.T
	framework *envconf.Config
	options   run.Options
}

func (h host) Play(ctx context.Context, r *engine.Run) {
	if h.options.FailFast && h.t.Failed() {
		return
	}
	environment, err := env.NewWithContext(ctx, h.framework)
	if err != nil {
		h.t.Error(err)
		return
	}
	environment.Test(h.t, feature(r))
}

func (h host) Fail(text string) { h.t.Error(h.options.Secrets.Redact(text)) }

func (h host) Failed() bool { return h.t.Failed() }
