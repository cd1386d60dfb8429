package check

import (
	"context"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// What, besides Kueue's quota, can limit a row.
const (
	limitNodes         = "nodes"
	limitResourceQuota = "ResourceQuota"
)

// estimate is what a row should get while the others are idle.
type estimate struct {
	rows []*row
	// expected is at most ceiling, which is all that its nodes and its namespace allow.
	expected, ceiling capacity.Amounts
	limit             string
	// more has, for each resource below its ceiling, a probe for one unit more than expected.
	more map[corev1.ResourceName]*probe
}

// measureBorrowing finds the most that each row gets on an idle cluster.
// It asks for what the quotas imply, and for one unit more of each resource. Where Kueue disagrees with either, it searches.
func (m *measurer) measureBorrowing(ctx context.Context) error {
	// Probes that Kueue refuses take nothing from each other, so those of several rows are asked together.
	groups := groupRows(m.running(), (*row).isLike)
	for ; len(groups) > 0; groups = groups[min(rowsAtOnce, len(groups)):] {
		var estimates []*estimate
		var tooMuch []*probe
		for _, rows := range groups[:min(rowsAtOnce, len(groups))] {
			e := estimateOf(rows)
			estimates = append(estimates, e)
			for _, name := range resourcesOf(e.expected) {
				if e.more[name] != nil {
					tooMuch = append(tooMuch, e.more[name])
				}
			}
		}
		if err := m.askOneOfEachQueue(ctx, tooMuch); err != nil {
			return err
		}
		// One that was admitted may have had the quota of another.
		isTrusted := true
		for _, p := range tooMuch {
			isTrusted = isTrusted && !p.admitted
		}
		for _, e := range estimates {
			if err := m.confirm(ctx, e, isTrusted); err != nil {
				return err
			}
			m.done.Add(int64(len(e.rows)))
		}
	}
	return nil
}

func estimateOf(rows []*row) *estimate {
	r := rows[0]
	e := &estimate{rows: rows, expected: r.limited(r.most), ceiling: capacity.Amounts{}, more: map[corev1.ResourceName]*probe{}}
	for _, name := range resourcesOf(e.expected) {
		var limit string
		if e.ceiling[name], limit = r.ceilingOf(name); e.ceiling[name] < e.expected[name] {
			e.expected[name], e.limit = e.ceiling[name], limit
		}
	}
	e.expected = ledger(nil).affordable(r, e.expected)
	for name, expected := range e.expected {
		if expected < e.ceiling[name] {
			e.more[name] = r.exactProbe(capacity.Amounts{name: expected + unitOf(name)})
		}
	}
	return e
}

// ceilingOf returns the most of a resource that the row's pods can have whatever Kueue admits, and what sets that.
func (r *row) ceilingOf(name corev1.ResourceName) (ceiling int64, limit string) {
	ceiling = wholeUnits(name, maxAmount)
	if room, isOnNodes := r.room[name]; isOnNodes {
		ceiling, limit = room, limitNodes
	} else if name == corev1.ResourcePods && r.hasTopology() {
		ceiling, limit = capacity.TotalFree(r.alone().reach().nodes)[name], limitNodes
	}
	if total, isLimited := r.rules.total[name]; isLimited && total < ceiling {
		ceiling, limit = wholeUnits(name, total), limitResourceQuota
	}
	return ceiling, limit
}

// confirm has Kueue admit all of an estimate at once, and fills in the rows. Unless the refusals are trusted, it asks for those again, alone.
func (m *measurer) confirm(ctx context.Context, e *estimate, trustsRefusals bool) error {
	r := e.rows[0]
	all := r.idleProbe(e.expected)
	if err := m.try(ctx, all); err != nil {
		return err
	}
	found := sum(e.expected)
	var beyond capacity.Amounts
	for _, name := range resourcesOf(e.expected) {
		unit := unitOf(name)
		var failure error
		isTooMuch := func(units int64) bool {
			p := r.exactProbe(capacity.Amounts{name: units * unit})
			if failure == nil {
				failure = m.try(ctx, p)
			}
			return !p.admitted
		}
		low, high := e.expected[name]/unit, e.ceiling[name]/unit
		if !all.admitted && low > 0 && isTooMuch(low) {
			low, high = 0, low-1
		} else if low < high && (trustsRefusals || isTooMuch(low+1)) {
			high, beyond = low, capacity.Amounts{name: unit}
		}
		found[name] = unit * (low + int64(sort.Search(int(high-low), func(more int) bool { return isTooMuch(low + int64(more) + 1) })))
		if failure != nil {
			return failure
		}
	}
	for _, each := range e.rows {
		each.borrowing, each.limit, each.beyond = found, e.limit, beyond
	}
	return nil
}
