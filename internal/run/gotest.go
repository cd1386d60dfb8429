package run

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// TestName is the test under which the built-in suite runs its scenarios.
const TestName = "TestScenarios"

// TestBinary is a program that takes the flags of go test. Flags belong to the process, so there is only one.
type TestBinary struct {
	flags     *Flags
	framework *envconf.Config
	ran       bool
}

// Main parses the flags, has runTests run the tests, and returns the exit code.
func (b *TestBinary) Main(inputs Inputs, runTests func() int) int {
	secrets, stderr := HideSecrets(os.Args[1:])
	flag.CommandLine.SetOutput(stderr)
	code, err := b.main(Register(flag.CommandLine, secrets), inputs, runTests)
	if err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	}
	return code
}

func (b *TestBinary) main(flags *Flags, inputs Inputs, runTests func() int) (code int, err error) {
	flags.ReportParseErrors()
	b.framework, err = parseFrameworkFlags()
	if err == nil {
		err = flags.Finish()
	}
	if err != nil {
		return 0, errors.Join(err, flags.ReportFlagError(err, os.Args[1:]))
	}
	b.flags = flags
	inputs.Test = TestName
	out := flags.Secrets.Writer(os.Stdout)
	// Without -v, go test shows nothing until the end, and nothing at all of a pass.
	if flags.UnderGoTest() && !testing.Verbose() {
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			out = flags.Secrets.Writer(terminal)
			progress.To(out)
		}
	}
	if asked, err := Command(flags, inputs, b.framework, out); asked {
		return 0, err
	}
	if flags.NeedsEnclosing() || flags.Watch {
		return b.withoutTests(inputs, out)
	}
	code = runTests()
	if code != 0 || b.ran {
		return code, nil
	}
	if err := whyNothingRan(flags, inputs); err != nil {
		return 0, errors.Join(err, flags.ReportFailure(err))
	}
	return 0, nil
}

// withoutTests hands the whole command to a copy of this process, or watches files.
func (b *TestBinary) withoutTests(inputs Inputs, out io.Writer) (int, error) {
	plan, err := Prepare(b.flags, inputs, b.framework)
	if err != nil {
		return 0, err
	}
	if b.flags.NeedsEnclosing() {
		return plan.Enclose()
	}
	last, err := plan.Watch(inputs, out)
	if last.Verdict() == report.Failed {
		return 1, err
	}
	return 0, err
}

// Such a pattern can be meant for another package's tests, as in go test ./... -run TestOther.
var otherTests = regexp.MustCompile(`^\^?(\$|(Test|Fuzz|Example|Benchmark)(?i:[^S]|S[^c]|Sc[^e]|Sce[^n]))`)

// whyNothingRan returns nil if the command was not meant to run a scenario.
func whyNothingRan(flags *Flags, inputs Inputs) error {
	pattern := flags.other("test.run")
	mayHaveOtherTests := !flags.AnyGiven() && (flags.UnderGoTest() || len(inputs.Own) > 0)
	switch {
	case flags.other("test.list")+flags.other("test.bench") != "":
		return nil
	case mayHaveOtherTests && (pattern == "" || otherTests.MatchString(pattern)):
		return nil
	case pattern == "" || flags.other("test.count") == "0":
		return errors.New("no scenario ran; look at -skip and -count")
	}
	return fmt.Errorf("-run %s matches no scenario; they are named TestScenarios/FOLDER[/CASE], and --list shows them", pattern)
}

// Run runs the selected scenarios as subtests, and writes the report.
func (b *TestBinary) Run(t *testing.T, inputs Inputs) {
	t.Helper()
	b.ran = true
	if b.flags == nil {
		t.Fatal("call Suite.Main from TestMain")
	}
	inputs.Test = t.Name()
	plan, err := Prepare(b.flags, inputs, b.framework)
	if err != nil {
		t.Fatal("\n" + b.flags.Secrets.Redact(err.Error()))
	}
	ctx, stop := Interruptible(context.Background())
	defer stop()
	ctx, cancel := beforeDeadline(ctx, t)
	defer cancel()
	plan.Execute(ctx, goTest{t: t, framework: b.framework, secrets: b.flags.Secrets})
}

// RunAlone is the runTests of a program that go test has not built.
// The testing package exits when the tests end, so it is not called where it would run none and pass.
func (b *TestBinary) RunAlone(inputs Inputs) int {
	wanted, wantedErr := parsePattern(b.flags.other("test.run"))
	unwanted, unwantedErr := parsePattern(b.flags.other("test.skip"))
	name := []string{TestName}
	if wantedErr == nil && unwantedErr == nil && b.flags.other("test.list") == "" {
		isSkipped := b.flags.other("test.skip") != "" && unwanted.matches(name, false)
		if !wanted.matches(name, true) || isSkipped || b.flags.other("test.count") == "0" {
			return 0
		}
	}
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: TestName, F: func(t *testing.T) { b.Run(t, inputs) }}}, nil, nil)
	return 0
}
