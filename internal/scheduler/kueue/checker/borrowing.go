package checker

import (
	"context"
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// The limits on a row other than Kueue's quota.
const (
	limitNodes         = "nodes"
	limitResourceQuota = "ResourceQuota"
)

// estimate is the amount that a row is expected to get while all other queues are idle.
type estimate struct {
	rows []*row
	// ceiling is the most that the nodes and the namespace allow. expected is what the quotas imply, capped at ceiling.
	expected, ceiling capacity.Amounts
	limit             string
	// more has, for each resource below its ceiling, a probe for one unit more than expected.
	more []*probe
}

// measureBorrowing finds the most that each row gets on an idle cluster.
// Kueue should admit the estimate, and refuse one unit more of each resource. If it does not, a binary search finds the amount.
func (m *measurer) measureBorrowing(ctx context.Context) error {
	// Pending probes use no quota, so those of several rows are submitted together.
	for batch := range slices.Chunk(lists.Group(m.measurableRows(), (*row).isLike), batchSize) {
		estimates := lists.Map(batch, estimateOf)
		tooMuch := lists.FlatMap(estimates, func(e *estimate) []*probe { return e.more })
		if err := m.tryOnePerQueue(ctx, tooMuch); err != nil {
			return err
		}
		// Trust the refusals only if no probe was admitted. An admitted probe may have taken quota that another probe would have got.
		trustsRefusals := !slices.ContainsFunc(tooMuch, func(p *probe) bool { return p.admitted })
		for _, e := range estimates {
			if err := m.confirm(ctx, e, trustsRefusals); err != nil {
				return err
			}
			m.done.Add(int64(len(e.rows)))
		}
	}
	return nil
}

func estimateOf(rows []*row) *estimate {
	r := rows[0]
	e := &estimate{rows: rows, expected: r.limited(r.maxQuota), ceiling: capacity.Amounts{}}
	for _, name := range capacity.Names(e.expected) {
		var limit string
		if e.ceiling[name], limit = r.ceilingOf(name); e.ceiling[name] < e.expected[name] {
			e.expected[name], e.limit = e.ceiling[name], limit
		}
	}
	e.expected = r.affordable(nil, e.expected)
	for _, name := range capacity.Names(e.expected) {
		if e.expected[name] < e.ceiling[name] {
			e.more = append(e.more, r.quotaProbe(capacity.Amounts{name: e.expected[name] + capacity.UnitOf(name)}))
		}
	}
	return e
}

// ceilingOf returns the most of a resource that the nodes and the namespace allow the row, and which of the two is the limit.
func (r *row) ceilingOf(name corev1.ResourceName) (ceiling int64, limit string) {
	ceiling = capacity.WholeUnits(name, kueue.MaxAmount)
	if room, isOnNodes := r.room[name]; isOnNodes {
		ceiling, limit = room, limitNodes
	} else if name == corev1.ResourcePods && r.hasTopology() {
		ceiling, limit = capacity.TotalFree(r.alone().eligible().nodes)[name], limitNodes
	}
	if total, isLimited := r.rules.total[name]; isLimited && total < ceiling {
		ceiling, limit = capacity.WholeUnits(name, total), limitResourceQuota
	}
	return ceiling, limit
}

// confirm checks that Kueue admits the estimate, and fills in the rows.
// Unless trustsRefusals is set, it also repeats the probes for one unit more, one at a time.
func (m *measurer) confirm(ctx context.Context, e *estimate, trustsRefusals bool) error {
	r := e.rows[0]
	all := r.pinnedProbe(e.expected)
	if err := m.try(ctx, all); err != nil {
		return err
	}
	found := capacity.Sum(e.expected)
	var nextRefused capacity.Amounts
	for _, name := range capacity.Names(e.expected) {
		unit := capacity.UnitOf(name)
		var failure error
		isTooMuch := func(units int64) bool {
			p := r.quotaProbe(capacity.Amounts{name: units * unit})
			if failure == nil {
				failure = m.try(ctx, p)
			}
			return !p.admitted
		}
		// The most that Kueue admits is between low and high units.
		low, high := e.expected[name]/unit, e.ceiling[name]/unit
		if !all.admitted && low > 0 && isTooMuch(low) {
			low, high = 0, low-1
		} else if low < high && (trustsRefusals || isTooMuch(low+1)) {
			high, nextRefused = low, capacity.Amounts{name: unit}
		}
		found[name] = unit * (low + int64(sort.Search(int(high-low), func(more int) bool { return isTooMuch(low + int64(more) + 1) })))
		if failure != nil {
			return failure
		}
	}
	for _, each := range e.rows {
		each.borrowing, each.limit, each.nextRefused = found, e.limit, nextRefused
	}
	return nil
}
