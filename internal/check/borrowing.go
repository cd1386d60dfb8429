package check

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// measureBorrowing finds the most that each row gets on an idle cluster.
func (m *measurer) measureBorrowing(ctx context.Context) error {
	rows := m.running()
	for i, r := range rows {
		if twin := slices.IndexFunc(rows[:i], r.isLike); twin >= 0 {
			r.borrowing, r.limit, r.beyond = rows[twin].borrowing, rows[twin].limit, rows[twin].beyond
		} else if err := m.findMost(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// isLike reports whether two rows that both run must get the same.
func (r *row) isLike(other *row) bool {
	return r.queue == other.queue && r.flavor == other.flavor && (r.rules == other.rules || r.rules.isEmpty() && other.rules.isEmpty())
}

// findMost tries what the quotas imply, and then one unit more of each resource. Where Kueue disagrees with either, it searches.
func (m *measurer) findMost(ctx context.Context, r *row) error {
	byQuota, ceiling := r.mostByQuota(), r.room()
	r.borrowing = capacity.Amounts{}
	for _, name := range resourcesOf(byQuota) {
		limit := "nodes"
		if total, isLimited := r.rules.total[name]; isLimited && total < ceiling[name] {
			ceiling[name], limit = total, "ResourceQuota"
		}
		if ceiling[name] < byQuota[name] {
			r.limit = limit
		}
		r.borrowing[name] = min(byQuota[name], ceiling[name])
	}
	allFit, err := m.fits(ctx, r, r.borrowing)
	if err != nil {
		return err
	}
	for _, name := range resourcesOf(byQuota) {
		unit, expected := unitOf(name), r.borrowing[name]/unitOf(name)
		var failure error
		isTooMuch := func(units int64) bool {
			fits, err := m.fits(ctx, r, capacity.Amounts{name: units * unit})
			failure = cmp.Or(failure, err)
			return !fits
		}
		low, high := expected, ceiling[name]/unit
		if !allFit && expected > 0 && isTooMuch(expected) {
			low, high = 0, expected-1
		} else if expected < high && isTooMuch(expected+1) {
			high, r.beyond = expected, capacity.Amounts{name: unit}
		}
		r.borrowing[name] = unit * (low + int64(sort.Search(int(high-low), func(more int) bool { return failure != nil || isTooMuch(low+int64(more)+1) })))
		if failure != nil {
			return failure
		}
	}
	return nil
}

// fits asks Kueue whether it would admit some amounts now.
func (m *measurer) fits(ctx context.Context, r *row, amounts capacity.Amounts) (bool, error) {
	p := r.probeOf(amounts)
	admitted, err := m.ask(ctx, p)
	if err != nil {
		return false, err
	}
	return admitted, m.withdraw(ctx, p)
}
