package checker

import (
	"context"
	"math"
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// localShareTest makes the LocalQueues of one ClusterQueue compete under admission fair sharing. Each of its slots is quota for one Workload.
type localShareTest struct {
	queue *member
	// unit is what one Workload requests, and charged is what Kueue counts against quota for that request.
	unit, charged capacity.Amounts
	slots         int64
	participants  []*participant
}

// participant is one LocalQueue of a localShareTest.
type participant struct {
	local *localQueue
	// submitted and admitted count its Workloads.
	submitted, admitted int64
}

// measureLocalShares returns the fraction of its ClusterQueue that each LocalQueue gets. It covers only ClusterQueues that use admission fair sharing.
func (m *measurer) measureLocalShares(ctx context.Context) (map[*localQueue]float64, error) {
	tests := localShareTestsOf(m.measurableRows(), &m.policy)
	if err := m.cluster.runLocalShareTests(ctx, tests); err != nil {
		return nil, err
	}
	// A LocalQueue that ran out of work might have won more, so repeat such a test with enough Workloads for every slot.
	again := slices.DeleteFunc(slices.Clone(tests), func(t *localShareTest) bool {
		return !slices.ContainsFunc(t.participants, func(p *participant) bool { return p.admitted == p.submitted && p.admitted < t.slots })
	})
	for _, t := range again {
		for _, p := range t.participants {
			p.submitted = t.slots
		}
	}
	if err := m.cluster.runLocalShareTests(ctx, again); err != nil {
		return nil, err
	}
	parts := map[*localQueue]float64{}
	for _, t := range tests {
		for _, p := range t.participants {
			parts[p.local] = float64(p.admitted) / float64(t.slots)
		}
	}
	return parts, nil
}

func localShareTestsOf(rows []*row, policy *policy) (tests []*localShareTest) {
	ofQueue := map[*member]*localShareTest{}
	for _, r := range rows {
		if r.queue.Spec.AdmissionScope.AdmissionMode != "UsageBasedAdmissionFairSharing" {
			continue
		}
		if ofQueue[r.queue] == nil {
			ofQueue[r.queue] = &localShareTest{queue: r.queue, unit: capacity.Amounts{}}
			tests = append(tests, ofQueue[r.queue])
		}
		each := ofQueue[r.queue]
		for name := range r.nominal {
			// Use large requests. Kueue scales each request down to compute a usage penalty for the LocalQueue, and a small request would be rounded to zero.
			if name != corev1.ResourcePods && !r.policy.ignores(name) && !r.isImplied(name) {
				each.unit[name] = 1000 * max(capacity.RoundStep(name), capacity.UnitOf(name))
			}
		}
		each.charged = capacity.Sum(each.unit, r.policy.implied(each.unit))
		if !slices.ContainsFunc(each.participants, func(p *participant) bool { return p.local == r.local }) {
			each.participants = append(each.participants, &participant{local: r.local})
		}
	}
	// If no resource counts as usage, or all weights are zero, Kueue admits in order of arrival and no test is needed.
	hasWeight := func(p *participant) bool { return kueue.Weight(p.local.spec.FairSharing.Weight) > 0 }
	tests = slices.DeleteFunc(tests, func(t *localShareTest) bool {
		return len(t.participants) < 2 || !slices.ContainsFunc(t.participants, hasWeight) || !slices.ContainsFunc(capacity.Names(t.charged), policy.countsAsUsage)
	})
	for _, t := range tests {
		t.chooseSlots()
	}
	return tests
}

// chooseSlots picks a number of slots that the weights divide evenly, so that no tie decides a slot.
// Each LocalQueue submits twice as many Workloads as it is expected to get admitted.
func (t *localShareTest) chooseSlots() {
	const minSlots, maxSlots = 12, 100
	weights := make([]int64, len(t.participants))
	var total, divisor int64
	for i, p := range t.participants {
		weights[i] = int64(math.Ceil(1000*min(kueue.Weight(p.local.spec.FairSharing.Weight), 1e9) - 1e-7))
		total, divisor = total+weights[i], new(big.Int).GCD(nil, nil, big.NewInt(divisor), big.NewInt(weights[i])).Int64()
	}
	t.slots = capacity.DivideUp(minSlots, total/divisor) * (total / divisor)
	if limit := max(maxSlots, 4*int64(len(weights))); t.slots > limit {
		t.slots = limit
	}
	for i, p := range t.participants {
		p.submitted = min(2*capacity.DivideUp(t.slots*weights[i], total)+1, t.slots)
	}
}

// partOf returns a fraction of an amount, rounded to whole devices or to a round amount of CPU or memory.
func partOf(name corev1.ResourceName, amount int64, part float64) int64 {
	const minSteps = 16
	exact, step := float64(amount)*part, max(capacity.RoundStep(name), capacity.UnitOf(name))
	if exact < minSteps*float64(step) && !capacity.IsDevice(name) {
		step = capacity.SmallAmount(name)
	}
	return int64(math.Round(exact/float64(step))) * step
}
