package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// conclude completes the report and writes it.
func (e *execution) conclude(ctx context.Context) {
	if ctx.Err() != nil {
		e.fail(context.Cause(ctx))
	}
	for _, run := range e.runs {
		if !slices.ContainsFunc(e.report.Scenarios, func(s report.Scenario) bool { return s.Name == run.FullName() }) {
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
	for _, name := range e.Options.Faults {
		e.report.Notices = append(e.report.Notices, "The fault "+name+" was switched on.")
	}
	if e.Options.Update {
		e.report.Notices = append(e.report.Notices, "Golden files were rewritten, and not compared.")
	}
	if e.host.Failed() && e.report.Verdict() != report.Failed {
		e.fail(errors.New("a test failed outside the scenarios; see the output"))
	}
	// Each round of go test's -count writes the same files, and a failure in any round must stay in them.
	if e.artifacts.earlier != nil {
		e.report = e.report.After(*e.artifacts.earlier)
	}
	if !e.Options.Watch {
		e.artifacts.earlier = &e.report
	}
	e.report.Seconds = time.Since(e.report.Started).Round(time.Millisecond).Seconds()
	e.fail(e.artifacts.redactEvidence(e.Run))
	e.fail(e.artifacts.Write(e.report))
	printSummary(e.report, e.artifacts.dir)
}

func printSummary(r report.Report, dir string) {
	for _, warning := range r.Warnings() {
		progress.Say("warning: %s", warning)
	}
	progress.Say("%s; the report is in %s", r.Totals(), dir)
}
