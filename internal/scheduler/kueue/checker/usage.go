package checker

import (
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// charge adds a request of the row to used, together with the outputs of its transformations.
func (r *row) charge(used kueue.Usage, name corev1.ResourceName, amount int64) {
	used.Add(r.quota(name), amount)
	for output, implied := range r.policy.implied(capacity.Amounts{name: amount}) {
		if owner := r.alone().rowOf(output); owner != nil {
			used.Add(owner.quota(output), implied)
		}
	}
}

// addTo adds the probe's charges to used. If times is -1, it subtracts them.
func (p *probe) addTo(used kueue.Usage, times int64) {
	for quota, amount := range p.charges() {
		used.Add(quota, amount*times)
	}
}

// fits reports whether Kueue should admit the probe, given the quota in use. A nil usage is an idle cluster.
func (p *probe) fits(used kueue.Usage) bool {
	for quota, amount := range p.charges() {
		if amount > used.Available(quota) {
			return false
		}
	}
	return true
}

// affordable lowers the amounts until the outputs of their transformations fit the available quota, which may belong to another flavor.
func (r *row) affordable(used kueue.Usage, amounts capacity.Amounts) capacity.Amounts {
	amounts = capacity.Sum(amounts)
	for _, t := range r.policy.Resources.Transformations {
		unit := capacity.UnitOf(t.Input)
		exceeds := func(units int) bool {
			tried := capacity.Sum(amounts, capacity.Amounts{t.Input: int64(units)*unit - amounts[t.Input]})
			for name, amount := range r.policy.implied(tried) {
				_, isOwn := t.Outputs[name]
				if owner := r.alone().rowOf(name); isOwn && owner != nil && amount > used.Available(owner.quota(name)) {
					return true
				}
			}
			return false
		}
		if units := int(amounts[t.Input] / unit); units > 0 && exceeds(units) {
			amounts[t.Input] = int64(max(sort.Search(units, exceeds)-1, 0)) * unit
		}
	}
	return amounts
}
