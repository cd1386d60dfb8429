package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// The verdicts in the table that do not depend on the scheduler.
const (
	Yes         = "yes"
	No          = "no"
	NoQuota     = "no quota"
	Held        = "held"
	NotLent     = "not lent"
	NotMeasured = "not measured"
	// NotApplicable fills the cells of a row that runs nothing, or has nothing to take back.
	NotApplicable = "-"
)

// Row is a measured row.
type Row struct {
	Cells report.QueueRow
	// Name is that of its test case. Subject names it in a sentence, after "the".
	Name, Subject string
	// Failed has its problems. The text of each follows the subject.
	Failed []report.Finding
	// Skipped, if not empty, says why it was not measured in full.
	Skipped string
}

// Table is all that a check has found.
type Table struct {
	// Queues has the scheduler's words, and what the report shows besides the rows and findings.
	Queues report.Queues
	Findings
	Rows []Row
	// IsComplete is set if everything was measured.
	IsComplete bool
}

// Fill writes the table into a report. The profile says which findings are accepted.
func (t Table) Fill(r *report.Report, settings profile.Profile) {
	queues := &t.Queues
	queues.Accepted = t.accept(settings)
	queues.Rows, queues.Problems, queues.Warnings = []report.QueueRow{}, slices.Concat(t.Problems, t.rowProblems()), t.Warnings
	for _, problem := range t.Problems {
		r.Scenarios = append(r.Scenarios, report.Scenario{Name: "configuration/" + problem.At, Status: report.Failed, Reason: problem.String()})
	}
	for _, row := range t.Rows {
		row.Cells.Failed = len(row.Failed) > 0
		queues.Rows, r.Scenarios = append(queues.Rows, row.Cells), append(r.Scenarios, row.testCase())
	}
	if t.IsComplete && r.Count(report.Skipped) == len(r.Scenarios) {
		// All rows were skipped, for example because every queue is held. Add a passing test case. The warnings say what was not measured.
		r.Scenarios = append(r.Scenarios, report.Scenario{Name: "configuration", Description: queues.Scheduler + " accepts the configuration.", Status: report.Passed})
	}
	r.Queues, r.Notices, r.Seconds = queues, t.Notes, time.Since(r.Started).Round(time.Millisecond).Seconds()
}

// accept removes the findings that the profile accepts, and returns them with their reasons. It reports a problem for an entry of the profile that matches no
// finding, because the entry would hide the finding if it came back.
func (t *Table) accept(settings profile.Profile) (accepted []report.Accepted) {
	entries, matched := settings.AcceptedFindings, map[string]bool{}
	var known []string
	remove := func(list *[]report.Finding, prefix string) {
		*list = slices.DeleteFunc(slices.Clone(*list), func(f report.Finding) bool {
			reason, isAccepted := entries[f.ID]
			if known = append(known, f.ID); !isAccepted || f.ID == "" {
				return false
			}
			f.Text = prefix + f.Text
			accepted, matched[f.ID] = append(accepted, report.Accepted{Finding: f, Reason: reason}), true
			return true
		})
	}
	remove(&t.Problems, "")
	remove(&t.Warnings, "")
	for i := range t.Rows {
		remove(&t.Rows[i].Failed, "the "+t.Rows[i].Subject+" ")
	}
	// Report unmatched entries only if the check is complete. An incomplete check may have stopped before it reached the finding.
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		if t.IsComplete && !matched[id] {
			t.Fatalf(settings.AcceptedAt[id], "the profile accepts the finding %q, and there is no such finding; remove the entry%s", id, Suggestion(id, known))
		}
	}
	return accepted
}

// rowProblems returns the problems of the rows. Rows with the same problem share one finding.
func (t *Table) rowProblems() (problems []report.Finding) {
	const maxNamed = 4
	subjects := map[report.Finding][]string{}
	for _, row := range t.Rows {
		for _, problem := range row.Failed {
			if subjects[problem] == nil {
				problems = append(problems, problem)
			}
			subjects[problem] = append(subjects[problem], "the "+row.Subject)
		}
	}
	for i, problem := range problems {
		named := subjects[problem]
		if len(named) > maxNamed {
			named = append(named[:maxNamed-1], fmt.Sprintf("%d more", len(named)-maxNamed+1))
		}
		problems[i].Text = strings.Join(named, " and ") + " " + problem.Text
	}
	return problems
}

func (r Row) testCase() report.Scenario {
	result := report.Scenario{Name: r.Name, Description: "What the " + r.Subject + " gets.", Status: report.Passed}
	switch {
	case len(r.Failed) > 0:
		result.Status, result.Reason = report.Failed, fmt.Sprintf("%s: the %s %s", r.Failed[0].At, r.Subject, r.Failed[0].Text)
	case r.Skipped != "":
		result.Status, result.Reason = report.Skipped, r.Skipped
	}
	return result
}

// Numbers converts amounts for the JSON report: CPU to cores, and each other resource in its own unit. It returns nil for nil.
func Numbers(amounts capacity.Amounts) map[corev1.ResourceName]float64 {
	if amounts == nil {
		return nil
	}
	converted := map[corev1.ResourceName]float64{}
	for name, amount := range amounts {
		if converted[name] = float64(amount); name == corev1.ResourceCPU {
			converted[name] /= 1000
		}
	}
	return converted
}

// WithRemarks appends the remarks that are not empty to a cell, in parentheses.
func WithRemarks(text string, remarks ...string) string {
	if remarks = slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }); len(remarks) > 0 {
		return fmt.Sprintf("%s (%s)", text, strings.Join(remarks, "; "))
	}
	return text
}
