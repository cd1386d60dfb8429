package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

func (r *Result) fillReport() {
	queues := &report.Queues{Rows: []report.QueueRow{}, Problems: slices.Concat(r.problems, r.rowProblems()), Warnings: r.warnings, Workloads: r.verdicts}
	for _, problem := range r.problems {
		r.Report.Scenarios = append(r.Report.Scenarios, report.Scenario{Name: "configuration/" + problem.At, Status: report.Failed, Reason: problem.String()})
	}
	for _, each := range r.rows {
		queues.Rows = append(queues.Rows, each.cells())
		r.Report.Scenarios = append(r.Report.Scenarios, each.result())
	}
	if len(r.rows) > 0 {
		for _, h := range slices.Concat(byName(r.cohorts), byName(r.clusterQueues)) {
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
		problems[i].Text = strings.Join(subjects[problem], " and ") + " " + problem.Text
	}
	return problems
}

func (r *row) cells() report.QueueRow {
	cells := report.QueueRow{
		Namespace: r.local.namespace, LocalQueue: r.local.name, ClusterQueue: r.local.spec.ClusterQueue, Flavor: cmp.Or(r.share.flavor, notApplicable),
		Runs: r.runs, Guaranteed: notApplicable, WithBorrowing: notApplicable, TakesBack: cmp.Or(r.takesBack, notApplicable), Failed: len(r.failed) > 0,
	}
	if r.runs == noQuota {
		cells.Guaranteed, cells.WithBorrowing = describe(nil), describe(nil)
	}
	if r.runs == yes {
		cells.Guaranteed, cells.WithBorrowing = describePart(r.guaranteed, r.nominal), describe(r.borrowing)
	}
	if r.limit != "" {
		cells.WithBorrowing += " (" + r.limit + ")"
	}
	return cells
}

// result is the row as a test case, for JUnit.
func (r *row) result() report.Scenario {
	result := report.Scenario{Name: path.Join(r.local.namespace, r.local.name, r.share.flavor), Description: "What the " + r.String() + " gets.", Status: report.Passed}
	switch {
	case len(r.failed) > 0:
		result.Status, result.Reason = report.Failed, fmt.Sprintf("%s: the %s %s", r.failed[0].At, r, r.failed[0].Text)
	case r.runs != yes:
		result.Status, result.Reason = report.Skipped, r.runs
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
			if r.isRequested(quota.Name) && (tree.Kind == "ClusterQueue" || !quota.NominalQuota.IsZero()) {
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
	isUsed := false
	for _, each := range r.rows {
		if each.queue == h && each.share.flavor == of.flavor {
			guaranteed, most, isUsed = max(guaranteed, each.guaranteed[of.resource]), max(most, each.borrowing[of.resource]), true
		}
	}
	borrowed := max(most-guaranteed, 0)
	percent := func(amount int64) float64 { return 100 * float64(amount) / float64(max(of.whole(h.root()), 1)) }
	share := report.Share{Flavor: of.flavor, Resource: string(of.resource), Guaranteed: percent(guaranteed), Borrowed: percent(borrowed)}
	share.Text = fmt.Sprintf("%s guaranteed, %s more by borrowing", quantityText(of.resource, guaranteed), quantityText(of.resource, borrowed))
	if !isUsed {
		share.Text = fmt.Sprintf("has %s to lend", quantityText(of.resource, of.nominal(h)))
	}
	return share
}
