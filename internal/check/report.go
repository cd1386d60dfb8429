package check

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

func (r *Result) fillReport() {
	accepted := r.accept()
	queues := &report.Queues{Rows: []report.QueueRow{}, Accepted: accepted, Problems: slices.Concat(r.problems, r.rowProblems()), Warnings: r.warnings, Workloads: r.verdicts}
	for _, problem := range r.problems {
		r.Report.Scenarios = append(r.Report.Scenarios, report.Scenario{Name: "configuration/" + problem.At, Status: report.Failed, Reason: problem.String()})
	}
	for _, each := range r.rows {
		// Skip a row that was not measured at all, which happens if the check is interrupted.
		if each.runs != "" {
			queues.Rows = append(queues.Rows, each.cells())
			r.Report.Scenarios = append(r.Report.Scenarios, each.result())
		}
	}
	if r.isComplete && r.Report.Count(report.Skipped) == len(r.Report.Scenarios) {
		// All rows were skipped, for example because every queue is held. Add a passing test case. The warnings say what was not measured.
		r.Report.Scenarios = append(r.Report.Scenarios, report.Scenario{Name: "configuration", Description: "Kueue accepts the configuration.", Status: report.Passed})
	}
	if r.isComplete {
		for _, m := range r.members() {
			if m.Parent == nil {
				queues.Trees = append(queues.Trees, r.treeOf(m))
			}
		}
	}
	r.Report.Queues, r.Report.Notices = queues, r.notes
	r.Report.Seconds = time.Since(r.Report.Started).Round(time.Millisecond).Seconds()
}

// rowProblems returns the problems of the rows. Rows with the same problem share one finding.
func (r *Result) rowProblems() (problems []report.Finding) {
	const maxNamed = 4
	subjects := map[report.Finding][]string{}
	for _, each := range r.rows {
		for _, problem := range each.failed {
			if subjects[problem] == nil {
				problems = append(problems, problem)
			}
			subjects[problem] = append(subjects[problem], "the "+each.String())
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

// result returns the row as a JUnit test case.
func (r *row) result() report.Scenario {
	result := report.Scenario{Name: path.Join(r.local.namespace, r.local.name, r.FlavorName), Description: "What the " + r.String() + " gets.", Status: report.Passed}
	switch {
	case len(r.failed) > 0:
		result.Status, result.Reason = report.Failed, fmt.Sprintf("%s: the %s %s", r.failed[0].At, r, r.failed[0].Text)
	case !r.isMeasurable():
		result.Status, result.Reason = report.Skipped, r.runs
	case r.guaranteed == nil:
		result.Status, result.Reason = report.Skipped, "its guarantee was "+notMeasured
	}
	return result
}

func (r *Result) treeOf(m *member) report.QueueTree {
	tree := report.QueueTree{Name: m.Name, Kind: "Cohort"}
	if r.clusterQueues[m.Name] == m {
		tree.Kind = "ClusterQueue"
	}
	for _, entry := range m.Flavors {
		for _, quota := range entry.Resources {
			if tree.Kind == "ClusterQueue" || !quota.NominalQuota.IsZero() {
				tree.Shares = append(tree.Shares, r.shareOf(m, kueue.FlavorResource{Flavor: entry.FlavorName, Resource: quota.Name}))
			}
		}
	}
	tree.Children = lists.Map(m.Children, r.treeOf)
	return tree
}

// shareOf describes a member's quota for the report's diagram of the cohort tree. It shows the most that any of the member's LocalQueues got, or the member's
// own quota if it has no LocalQueue.
func (r *Result) shareOf(m *member, of kueue.FlavorResource) report.Share {
	var guaranteed, most int64
	share := report.Share{Flavor: of.Flavor, Resource: string(of.Resource), Text: fmt.Sprintf("has %s to lend", quantityText(of.Resource, m.Quota(of).Lendable()))}
	if len(m.Children) > 0 {
		share.Text = fmt.Sprintf("has %s of its own", quantityText(of.Resource, m.Quota(of).Nominal))
	}
	for _, each := range r.rows {
		switch {
		case each.queue != m || each.FlavorName != of.Flavor:
		case each.isMeasurable() && each.isUnlimited(of.Resource, each.maxQuota[of.Resource]):
			share.Text = "no limit"
		case each.isMeasurable():
			guaranteed, most = max(guaranteed, each.guaranteed[of.Resource]), max(most, each.borrowing[of.Resource])
			share.Text = fmt.Sprintf("%s guaranteed, %s more by borrowing", quantityText(of.Resource, guaranteed), quantityText(of.Resource, max(most-guaranteed, 0)))
		case most == 0:
			share.Text = "runs: " + each.runs
		}
	}
	percent := func(amount int64) float64 { return 100 * float64(amount) / float64(max(m.Root().Quota(of).Total, 1)) }
	share.Guaranteed, share.Borrowed = percent(guaranteed), percent(max(most-guaranteed, 0))
	return share
}
