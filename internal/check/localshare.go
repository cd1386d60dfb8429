package check

import (
	"context"
	"math"
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// race has the LocalQueues of one ClusterQueue compete for some places, under admission fair sharing.
type race struct {
	queue *holder
	// unit is what one Workload asks for, and charged is what Kueue counts for that.
	unit, charged capacity.Amounts
	places        int64
	entrants      []*entrant
}

type entrant struct {
	local *localQueue
	// submits is the number of its Workloads, and wins that of those which Kueue admitted.
	submits, wins int64
}

// measureLocalShares returns the part that each LocalQueue gets of its ClusterQueue, where admission fair sharing decides that.
func (m *measurer) measureLocalShares(ctx context.Context) (map[*localQueue]float64, error) {
	races := racesOf(m.running(), &m.policy)
	if err := m.kueue.race(ctx, races); err != nil {
		return nil, err
	}
	// A LocalQueue that ran out of work might have won more, so such a race is run again with enough for every place.
	again := slices.DeleteFunc(slices.Clone(races), func(r *race) bool {
		return !slices.ContainsFunc(r.entrants, func(e *entrant) bool { return e.wins == e.submits && e.wins < r.places })
	})
	for _, r := range again {
		for _, e := range r.entrants {
			e.submits = r.places
		}
	}
	if err := m.kueue.race(ctx, again); err != nil {
		return nil, err
	}
	parts := map[*localQueue]float64{}
	for _, r := range races {
		for _, e := range r.entrants {
			parts[e.local] = float64(e.wins) / float64(r.places)
		}
	}
	return parts, nil
}

func racesOf(rows []*row, policy *policy) (races []*race) {
	ofQueue := map[*holder]*race{}
	for _, r := range rows {
		if r.queue.spec.AdmissionScope.AdmissionMode != "UsageBasedAdmissionFairSharing" {
			continue
		}
		if ofQueue[r.queue] == nil {
			ofQueue[r.queue] = &race{queue: r.queue, unit: capacity.Amounts{}}
			races = append(races, ofQueue[r.queue])
		}
		each := ofQueue[r.queue]
		for name := range r.nominal {
			// Kueue scales a request down to a penalty, and a large request keeps that from being rounded to nothing.
			if name != corev1.ResourcePods && !r.policy.ignores(name) && !r.followsOthers(name) {
				each.unit[name] = 1000 * max(roundStep(name), unitOf(name))
			}
		}
		each.charged = sum(each.unit, r.policy.implied(each.unit))
		if !slices.ContainsFunc(each.entrants, func(e *entrant) bool { return e.local == r.local }) {
			each.entrants = append(each.entrants, &entrant{local: r.local})
		}
	}
	// Where no usage counts or no LocalQueue has a weight, Kueue goes by the order of arrival.
	hasWeight := func(e *entrant) bool { return weightOf(e.local.spec.FairSharing.Weight) > 0 }
	races = slices.DeleteFunc(races, func(r *race) bool {
		return len(r.entrants) < 2 || !slices.ContainsFunc(r.entrants, hasWeight) || !slices.ContainsFunc(resourcesOf(r.charged), policy.countsAsUsage)
	})
	for _, r := range races {
		r.choosePlaces()
	}
	return races
}

// choosePlaces takes a number that the weights divide evenly, so that no place is decided by a tie. Each entrant gets twice the work that it should win.
func (r *race) choosePlaces() {
	const fewestPlaces, mostPlaces = 12, 100
	weights := make([]int64, len(r.entrants))
	var total, divisor int64
	for i, e := range r.entrants {
		weights[i] = int64(math.Ceil(1000*min(weightOf(e.local.spec.FairSharing.Weight), 1e9) - 1e-7))
		total, divisor = total+weights[i], new(big.Int).GCD(nil, nil, big.NewInt(divisor), big.NewInt(weights[i])).Int64()
	}
	r.places = divideUp(fewestPlaces, total/divisor) * (total / divisor)
	if limit := max(mostPlaces, 4*int64(len(weights))); r.places > limit {
		r.places = limit
	}
	for i, e := range r.entrants {
		e.submits = min(2*divideUp(r.places*weights[i], total)+1, r.places)
	}
}

// partOf takes a part of an amount, and rounds it to what a person would write.
func partOf(name corev1.ResourceName, amount int64, part float64) int64 {
	const fewestSteps = 16
	exact, step := float64(amount)*part, max(roundStep(name), unitOf(name))
	if exact < fewestSteps*float64(step) && !isDevice(name) {
		step = smallAmount(name)
	}
	return int64(math.Round(exact/float64(step))) * step
}
