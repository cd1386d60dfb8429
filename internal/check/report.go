package check

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

func (r *Result) fillReport() {
	accepted := r.accept()
	queues := &report.Queues{Rows: []report.QueueRow{}, Accepted: accepted, Problems: slices.Concat(r.problems, r.rowProblems()), Warnings: r.warnings, Workloads: r.verdicts}
	for _, problem := range r.problems {
		r.Report.Scenarios = append(r.Report.Scenarios, report.Scenario{Name: "configuration/" + problem.At, Status: report.Failed, Reason: problem.String()})
	}
	for _, each := range r.rows {
		// After an interrupt, a row may have nothing to show.
		if each.runs != "" {
			queues.Rows = append(queues.Rows, each.cells())
			r.Report.Scenarios = append(r.Report.Scenarios, each.result())
		}
	}
	if r.isComplete && r.Report.Count(report.Skipped) == len(r.Report.Scenarios) {
		// Queues that are all held are deliberate, and their warnings say that nothing more was measured.
		r.Report.Scenarios = append(r.Report.Scenarios, report.Scenario{Name: "configuration", Description: "Kueue accepts the configuration.", Status: report.Passed})
	}
	if r.isComplete {
		for _, h := range r.holders() {
			if h.parent == nil {
				queues.Trees = append(queues.Trees, r.treeOf(h))
			}
		}
	}
	r.Report.Queues, r.Report.Notices = queues, r.notes
	r.Report.Seconds = time.Since(r.Report.Started).Round(time.Millisecond).Seconds()
}

// rowProblems joins the rows that have the same problem.
func (r *Result) rowProblems() (problems []report.Finding) {
	const mostNamed = 4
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
		if len(named) > mostNamed {
			named = append(named[:mostNamed-1], fmt.Sprintf("%d more", len(named)-mostNamed+1))
		}
		problems[i].Text = strings.Join(named, " and ") + " " + problem.Text
	}
	return problems
}

// result is the row as a test case, for JUnit.
func (r *row) result() report.Scenario {
	result := report.Scenario{Name: path.Join(r.local.namespace, r.local.name, r.share.flavor), Description: "What the " + r.String() + " gets.", Status: report.Passed}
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

func (r *Result) treeOf(h *holder) report.QueueTree {
	tree := report.QueueTree{Name: h.name, Kind: "Cohort"}
	if r.clusterQueues[h.name] == h {
		tree.Kind = "ClusterQueue"
	}
	for _, share := range h.shares {
		for _, quota := range share.quotas {
			if tree.Kind == "ClusterQueue" || !quota.NominalQuota.IsZero() {
				tree.Shares = append(tree.Shares, r.shareOf(h, pool{flavor: share.flavor, resource: quota.Name}))
			}
		}
	}
	for _, child := range h.children {
		tree.Children = append(tree.Children, r.treeOf(child))
	}
	return tree
}

// shareOf shows the most that any LocalQueue of a ClusterQueue got. For a holder without one, it shows the quota that it brings.
func (r *Result) shareOf(h *holder, of pool) report.Share {
	var guaranteed, most int64
	share := report.Share{Flavor: of.flavor, Resource: string(of.resource), Text: fmt.Sprintf("has %s to lend", quantityText(of.resource, h.account(of).subtree-h.account(of).kept))}
	if len(h.children) > 0 {
		share.Text = fmt.Sprintf("has %s of its own", quantityText(of.resource, h.account(of).nominal))
	}
	for _, each := range r.rows {
		switch {
		case each.queue != h || each.share.flavor != of.flavor:
		case each.isMeasurable() && each.isNoLimit(of.resource, each.most[of.resource]):
			share.Text = "no limit"
		case each.isMeasurable():
			guaranteed, most = max(guaranteed, each.guaranteed[of.resource]), max(most, each.borrowing[of.resource])
			share.Text = fmt.Sprintf("%s guaranteed, %s more by borrowing", quantityText(of.resource, guaranteed), quantityText(of.resource, max(most-guaranteed, 0)))
		case most == 0:
			share.Text = "runs: " + each.runs
		}
	}
	percent := func(amount int64) float64 { return 100 * float64(amount) / float64(max(h.root().account(of).whole, 1)) }
	share.Guaranteed, share.Borrowed = percent(guaranteed), percent(max(most-guaranteed, 0))
	return share
}
