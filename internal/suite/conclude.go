package suite

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// conclude completes the report and writes it.
func (e *execution) conclude(ctx context.Context) {
	if ctx.Err() != nil {
		e.fail(context.Cause(ctx))
	}
	ran := len(e.report.Scenarios)
	for _, run := range e.runs {
		if !slices.ContainsFunc(e.report.Scenarios[:ran], func(s report.Scenario) bool { return s.Name == run.FullName() }) {
			e.report.Scenarios = append(e.report.Scenarios, report.Scenario{
				Name: run.FullName(), Description: run.Description, Status: report.Skipped, Reason: "the run ended before it began",
			})
		}
	}
	slices.SortFunc(e.report.Scenarios, func(a, b report.Scenario) int { return cmp.Compare(a.Name, b.Name) })
	if len(e.runs) > 0 && e.report.Count(report.Skipped) == len(e.runs) && !e.host.Failed() && e.shard == nil {
		first := e.report.Scenarios[0]
		e.fail(fmt.Errorf("all %d selected scenarios were skipped, so this run proves nothing; %s: %s", len(e.runs), first.Name, first.Reason))
	}
	for _, name := range e.flags.Faults {
		e.report.Notices = append(e.report.Notices, "The fault "+name+" was switched on.")
	}
	if e.flags.Update {
		e.report.Notices = append(e.report.Notices, "Golden files were rewritten, and not compared.")
	}
	if e.host.Failed() && e.report.Verdict() != report.Failed {
		e.fail(errors.New("go test failed the run outside its scenarios; see its output"))
	}
	// With -count, each round writes the same files, and a failure in any of them must stay there.
	if e.flags.lastRound != nil {
		e.report = e.report.After(*e.flags.lastRound)
	}
	if !e.flags.Watch {
		e.flags.lastRound = &e.report
	}
	e.report.Seconds = time.Since(e.report.Started).Round(time.Millisecond).Seconds()
	e.fail(e.report.Write(e.options.Artifacts))
	for _, warning := range e.report.Warnings() {
		progress.Say("warning: %s", warning)
	}
	progress.Say("%s; the report is in %s", e.report.Totals(), e.options.Artifacts)
}

// ReportFailure writes a report without scenarios, so that an earlier run's cannot pass for this one's.
func (f *Flags) ReportFailure(cause error) error {
	dir := f.Path(f.Artifacts)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return report.Report{Started: time.Now(), Errors: []string{cause.Error()}}.Write(dir)
}

// ReportFlagError is ReportFailure for a command line that may have been parsed only in part.
func (f *Flags) ReportFlagError(cause error, args []string) error {
	if slices.ContainsFunc(args, func(arg string) bool { return slices.Contains([]string{"h", "help", "list", "lint"}, flagName(arg)) }) {
		return nil
	}
	if err := f.findRoot(slices.ContainsFunc(args, func(arg string) bool { return flagName(arg) == goTestFlag })); err != nil {
		return err
	}
	for i, arg := range args {
		_, value, hasValue := strings.Cut(arg, "=")
		if !hasValue && i+1 < len(args) {
			value = args[i+1]
		}
		if flagName(arg) == "artifacts" {
			f.Artifacts = value
		}
	}
	f.Artifacts = cmp.Or(f.Artifacts, defaultArtifacts)
	return f.ReportFailure(cause)
}

// ReportParseErrors has a flag that cannot be parsed leave a failed report. The flag package exits before any other code can act.
func (f *Flags) ReportParseErrors() {
	usage := flag.Usage
	flag.Usage = func() {
		usage()
		if err := f.ReportFlagError(errors.New("the command line has an unknown flag, or a bad value"), os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

// flagName is empty for an argument that is no flag.
func flagName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}
