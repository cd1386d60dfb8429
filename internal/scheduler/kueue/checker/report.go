package checker

import (
	"fmt"
	"path"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

func (r *measurement) fillReport() {
	table := check.Table{Findings: r.Findings, IsComplete: r.isComplete, Queues: report.Queues{
		Scheduler: kueue.Title, KeyHeadings: []string{kueue.LocalQueue.Kind, kueue.ClusterQueue.Kind, "Flavor"}, TreeHeading: "Cohorts", Workloads: r.verdicts,
	}}
	for _, each := range r.rows {
		// Skip a row that was not measured at all, which happens if the check is interrupted.
		if each.runs != "" {
			table.Rows = append(table.Rows, each.result())
		}
	}
	for _, m := range r.members() {
		if r.isComplete && m.Parent == nil {
			table.Queues.Trees = append(table.Queues.Trees, r.treeOf(m))
		}
	}
	table.Fill(&r.Report, r.profile)
}

func (r *row) result() check.Row {
	result := check.Row{Cells: r.cells(), Name: path.Join(r.local.Namespace, r.local.Name, r.FlavorName), Subject: r.String(), Failed: r.failed}
	switch {
	case !r.isMeasurable():
		result.Skipped = r.runs
	case r.guaranteed == nil:
		result.Skipped = "its guarantee was " + check.NotMeasured
	}
	return result
}

func (r *measurement) treeOf(m *member) report.QueueTree {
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
func (r *measurement) shareOf(m *member, of kueue.FlavorResource) report.Share {
	var guaranteed, most int64
	share := report.Share{Flavor: of.Flavor, Resource: string(of.Resource), Text: fmt.Sprintf("has %s to lend", capacity.QuantityText(of.Resource, m.Quota(of).Lendable()))}
	if len(m.Children) > 0 {
		share.Text = fmt.Sprintf("has %s of its own", capacity.QuantityText(of.Resource, m.Quota(of).Nominal))
	}
	for _, each := range r.rows {
		switch {
		case each.queue != m || each.FlavorName != of.Flavor:
		case each.isMeasurable() && each.isUnlimited(of.Resource, each.maxQuota[of.Resource]):
			share.Text = "no limit"
		case each.isMeasurable():
			guaranteed, most = max(guaranteed, each.guaranteed[of.Resource]), max(most, each.borrowing[of.Resource])
			share.Text = fmt.Sprintf("%s guaranteed, %s more by borrowing", capacity.QuantityText(of.Resource, guaranteed), capacity.QuantityText(of.Resource, max(most-guaranteed, 0)))
		case most == 0:
			share.Text = "runs: " + each.runs
		}
	}
	percent := func(amount int64) float64 { return 100 * float64(amount) / float64(max(m.Root().Quota(of).Total, 1)) }
	share.Guaranteed, share.Borrowed = percent(guaranteed), percent(max(most-guaranteed, 0))
	return share
}
