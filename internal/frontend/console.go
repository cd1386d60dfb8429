package frontend

import (
	"io"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

// The exit codes of the command. A test binary uses only the first two.
const (
	ExitPassed = 0
	// ExitFailed means that a scenario, a check or a controller failed.
	ExitFailed = 1
	// ExitWrong means that the input or the setup is invalid.
	ExitWrong = 2
)

// ExitCode returns the exit code for a report.
func ExitCode(result report.Report) int {
	switch {
	case result.Count(report.Failed) > 0, result.DataRace:
		return ExitFailed
	case result.Verdict() == report.Failed:
		return ExitWrong
	}
	return ExitPassed
}

// RunOnConsole runs the scenarios without go test's subtests, and returns the exit code.
func (in *Invocation) RunOnConsole(o run.Options, out io.Writer) (int, error) {
	plan, err := run.NewPlan(o)
	if err != nil {
		return 0, err
	}
	if in.NeedsEnclosing() {
		return in.enclose(plan)
	}
	ctx, stop := Start(plan.SweepCommand)
	defer stop()
	if o.Watch {
		last, err := run.Watch(ctx, plan, in.Artifacts, out)
		return ExitCode(last), err
	}
	console := run.NewConsole(out, plan)
	result := run.Execute(ctx, plan, in.Artifacts, console)
	console.PrintFailures()
	// The report of --faults lists no scenarios, so the console's failures decide the exit code in that mode.
	switch {
	case !o.FaultMatrix || len(result.Errors) > 0:
		return ExitCode(result), nil
	case console.Failed():
		return ExitFailed, nil
	}
	return ExitPassed, nil
}
