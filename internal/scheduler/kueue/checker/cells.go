package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// cells formats a row for the report. A column that the check did not reach says "not measured".
func (r *row) cells() report.QueueRow {
	cells := report.QueueRow{
		Namespace: r.local.Namespace, LocalQueue: r.local.Name, StandIn: r.local.standIn, ClusterQueue: r.local.spec.ClusterQueue, Flavor: cmp.Or(r.FlavorName, check.NotApplicable),
		Runs: r.runsCell(), Guaranteed: check.NotApplicable, WithBorrowing: check.NotApplicable, AllWant: check.NotApplicable, TakesBack: check.NotApplicable,
		Amounts: report.Amounts{Nominal: check.Numbers(r.nominal)},
	}
	switch {
	case r.runs == check.NoQuota:
		cells.Guaranteed, cells.WithBorrowing, cells.AllWant = capacity.Describe(nil), capacity.Describe(nil), capacity.Describe(nil)
		nothing := capacity.Amounts{}
		nothing.Add(r.maxQuota, 0)
		cells.Amounts.Guaranteed, cells.Amounts.WithBorrowing, cells.Amounts.AllWant = check.Numbers(nothing), check.Numbers(nothing), check.Numbers(nothing)
	case r.isMeasurable():
		cells.Guaranteed, cells.WithBorrowing, cells.AllWant, cells.TakesBack = r.guaranteedCell(), r.borrowingCell(), r.allWantCell(), r.takesBackCell()
		cells.Amounts.Guaranteed, cells.Amounts.WithBorrowing = check.Numbers(r.guaranteed), check.Numbers(r.borrowing)
		if r.contention != nil {
			cells.Amounts.AllWant = check.Numbers(r.contention.amounts)
		}
		cells.Amounts.NoLimit = r.noLimitOn(r.maxQuota)
	}
	return cells
}

func (r *row) runsCell() string {
	if r.runs != check.Yes {
		return r.runs
	}
	without := slices.Concat(r.uncovered(), r.unusable)
	for _, name := range capacity.Names(capacity.WithoutZeros(r.maxQuota)) {
		if r.quotaOnly.Has(name) && r.isRequested(name) {
			without = append(without, name)
		}
	}
	if len(without) > 0 {
		return "only without " + capacity.JoinNames(without, ", ")
	}
	return check.Yes
}

func (r *row) noLimitOn(quotas capacity.Amounts) []corev1.ResourceName {
	return capacity.Names(capacity.Only(quotas, func(name corev1.ResourceName) bool { return r.isUnlimited(name, quotas[name]) }))
}

// withNoLimit appends to a cell the resources whose quotas are effectively unlimited.
func (r *row) withNoLimit(text string, quotas capacity.Amounts) string {
	names := r.noLimitOn(quotas)
	switch {
	case len(names) == 0:
		return text
	case text == capacity.Describe(nil):
		return "no limit on " + capacity.JoinNames(names, ", ")
	}
	return text + "; no limit on " + capacity.JoinNames(names, ", ")
}

func (r *row) guaranteedCell() string {
	if r.guaranteed == nil {
		return check.NotMeasured
	}
	wanted := capacity.WithoutZeros(capacity.Only(r.nominal, func(name corev1.ResourceName) bool { return !r.isUnlimited(name, r.nominal[name]) }))
	var remark, limit string
	for name, guaranteed := range r.entitled {
		if guaranteed < wanted[name] {
			wanted[name], limit = guaranteed, limitResourceQuota
		}
	}
	if quotaOnlyNames := capacity.Names(capacity.Only(wanted, r.quotaOnly.Has)); len(quotaOnlyNames) > 0 && r.runs == check.Yes {
		remark = capacity.JoinNames(quotaOnlyNames, ", ") + ": " + quotaOnly
	}
	return r.withNoLimit(check.WithRemarks(capacity.DescribePart(r.guaranteed, wanted), remark, limit), r.nominal)
}

func (r *row) borrowingCell() string {
	if r.borrowing == nil {
		return check.NotMeasured
	}
	return r.withNoLimit(check.WithRemarks(capacity.Describe(r.borrowing), r.limit), r.maxQuota)
}

func (r *row) allWantCell() string {
	c := r.contention
	if c == nil || c.amounts == nil {
		return check.NotMeasured
	}
	if len(r.maxQuota) == 1 && r.covers(corev1.ResourcePods) {
		// Queues do not compete for a quota that covers only the number of pods.
		return check.NotApplicable
	}
	text, sharing := capacity.Describe(c.amounts), ""
	if c.firstCome {
		text += " + first come"
	}
	switch {
	case c.percent >= 0:
		sharing = fmt.Sprintf("%.0f%% of the queue", c.percent)
	case c.sharedBy > 1:
		sharing = fmt.Sprintf("shared by %d LocalQueues", c.sharedBy)
	}
	return r.withNoLimit(check.WithRemarks(text, sharing, c.limit), r.maxQuota)
}

// takesBackCell formats the "Takes back" column: the verdict on the row's own quota, and then on the quota of each Cohort above its queue.
func (r *row) takesBackCell() string {
	if r.reclaims == nil {
		return check.NotMeasured
	}
	var parts []string
	for _, each := range r.reclaims {
		if each.owner == r.queue {
			parts = append(parts, each.verdict)
		} else {
			parts = append(parts, fmt.Sprintf("%s (%s's quota)", each.verdict, each.owner.Name))
		}
	}
	return cmp.Or(strings.Join(parts, "; "), check.NotApplicable)
}
