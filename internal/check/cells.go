package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// cells formats a row for the report. A column that the check did not reach says "not measured".
func (r *row) cells() report.QueueRow {
	cells := report.QueueRow{
		Namespace: r.local.namespace, LocalQueue: r.local.name, StandIn: r.local.standIn, ClusterQueue: r.local.spec.ClusterQueue, Flavor: cmp.Or(r.FlavorName, notApplicable),
		Runs: r.runsCell(), Guaranteed: notApplicable, WithBorrowing: notApplicable, AllWant: notApplicable, TakesBack: notApplicable, Failed: len(r.failed) > 0,
		Amounts: report.Amounts{Nominal: numbers(r.nominal)},
	}
	switch {
	case r.runs == noQuota:
		cells.Guaranteed, cells.WithBorrowing, cells.AllWant = describe(nil), describe(nil), describe(nil)
		nothing := capacity.Amounts{}
		nothing.Add(r.maxQuota, 0)
		cells.Amounts.Guaranteed, cells.Amounts.WithBorrowing, cells.Amounts.AllWant = numbers(nothing), numbers(nothing), numbers(nothing)
	case r.isMeasurable():
		cells.Guaranteed, cells.WithBorrowing, cells.AllWant, cells.TakesBack = r.guaranteedCell(), r.borrowingCell(), r.allWantCell(), r.takesBackCell()
		cells.Amounts.Guaranteed, cells.Amounts.WithBorrowing = numbers(r.guaranteed), numbers(r.borrowing)
		if r.contention != nil {
			cells.Amounts.AllWant = numbers(r.contention.amounts)
		}
		cells.Amounts.NoLimit = r.noLimitOn(r.maxQuota)
	}
	return cells
}

// numbers converts amounts for the JSON report: CPU to cores, and each other resource in its own unit. It returns nil for nil.
func numbers(amounts capacity.Amounts) map[corev1.ResourceName]float64 {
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

func (r *row) runsCell() string {
	if r.runs != yes {
		return r.runs
	}
	without := slices.Concat(r.uncovered(), r.unusable)
	for _, name := range resourcesOf(withoutZeros(r.maxQuota)) {
		if r.quotaOnly.Has(name) && r.isRequested(name) {
			without = append(without, name)
		}
	}
	if len(without) > 0 {
		return "only without " + joinNames(without, ", ")
	}
	return yes
}

func (r *row) noLimitOn(quotas capacity.Amounts) []corev1.ResourceName {
	return resourcesOf(only(quotas, func(name corev1.ResourceName) bool { return r.isUnlimited(name, quotas[name]) }))
}

// withNoLimit appends to a cell the resources whose quotas are effectively unlimited.
func (r *row) withNoLimit(text string, quotas capacity.Amounts) string {
	names := r.noLimitOn(quotas)
	switch {
	case len(names) == 0:
		return text
	case text == describe(nil):
		return "no limit on " + joinNames(names, ", ")
	}
	return text + "; no limit on " + joinNames(names, ", ")
}

func withRemarks(text string, remarks ...string) string {
	if remarks = slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }); len(remarks) > 0 {
		return fmt.Sprintf("%s (%s)", text, strings.Join(remarks, "; "))
	}
	return text
}

func (r *row) guaranteedCell() string {
	if r.guaranteed == nil {
		return notMeasured
	}
	wanted := withoutZeros(only(r.nominal, func(name corev1.ResourceName) bool { return !r.isUnlimited(name, r.nominal[name]) }))
	var remark, limit string
	for name, guaranteed := range r.entitled {
		if guaranteed < wanted[name] {
			wanted[name], limit = guaranteed, limitResourceQuota
		}
	}
	if quotaOnlyNames := resourcesOf(only(wanted, r.quotaOnly.Has)); len(quotaOnlyNames) > 0 && r.runs == yes {
		remark = joinNames(quotaOnlyNames, ", ") + ": " + quotaOnly
	}
	return r.withNoLimit(withRemarks(describePart(r.guaranteed, wanted), remark, limit), r.nominal)
}

func (r *row) borrowingCell() string {
	if r.borrowing == nil {
		return notMeasured
	}
	return r.withNoLimit(withRemarks(describe(r.borrowing), r.limit), r.maxQuota)
}

func (r *row) allWantCell() string {
	c := r.contention
	if c == nil || c.amounts == nil {
		return notMeasured
	}
	if len(r.maxQuota) == 1 && r.covers(corev1.ResourcePods) {
		// Queues do not compete for a quota that covers only the number of pods.
		return notApplicable
	}
	text, sharing := describe(c.amounts), ""
	if c.firstCome {
		text += " + first come"
	}
	switch {
	case c.percent >= 0:
		sharing = fmt.Sprintf("%.0f%% of the queue", c.percent)
	case c.sharedBy > 1:
		sharing = fmt.Sprintf("shared by %d LocalQueues", c.sharedBy)
	}
	return r.withNoLimit(withRemarks(text, sharing, c.limit), r.maxQuota)
}

// takesBackCell formats the "Takes back" column: the verdict on the row's own quota, and then on the quota of each Cohort above its queue.
func (r *row) takesBackCell() string {
	if r.reclaims == nil {
		return notMeasured
	}
	var parts []string
	for _, each := range r.reclaims {
		if each.owner == r.queue {
			parts = append(parts, each.verdict)
		} else {
			parts = append(parts, fmt.Sprintf("%s (%s's quota)", each.verdict, each.owner.Name))
		}
	}
	return cmp.Or(strings.Join(parts, "; "), notApplicable)
}
