package kueue

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

var (
	cpuSlot = slot{"f", corev1.ResourceCPU}
	sound   = planner{has: func(*sim.Fault) bool { return false }}
)

func queueOf(q quota, policies preemptionPolicies) *ledger {
	group := resourceGroup{CoveredResources: []corev1.ResourceName{corev1.ResourceCPU}, Flavors: []flavorQuotas{{Name: "f"}}}
	spec := clusterQueueSpec{CohortName: "c", ResourceGroups: []resourceGroup{group}, Preemption: policies}
	return &ledger{spec: spec, quotas: map[slot]quota{cpuSlot: q}, used: usage{}}
}

func (l *ledger) claim(cpu int64, priority int32) *claim {
	wanted := request{amounts: capacity.Amounts{corev1.ResourceCPU: cpu}, pod: &corev1.PodSpec{}}
	return &claim{ledger: l, priority: priority, arrival: int64(len(l.holders) + len(l.waiting)), requests: []request{wanted}}
}

func (l *ledger) hold(cpu int64, priority int32) {
	c := l.claim(cpu, priority)
	c.held = usage{cpuSlot: cpu}
	l.used.add(c.held, 1)
	l.holders = append(l.holders, c)
}

func TestAvailable(t *testing.T) {
	for name, tc := range map[string]struct {
		ours, theirs          quota
		weUse, theyUse, wants int64
	}{
		"the whole cohort":                              {quota{1, unlimited, 1}, quota{4, unlimited, 4}, 0, 0, 5},
		"up to borrowingLimit":                          {quota{1, 2, 1}, quota{4, unlimited, 4}, 1, 0, 2},
		"up to lendingLimit":                            {quota{1, unlimited, 1}, quota{4, unlimited, 1}, 0, 0, 2},
		"their own use comes first from what they keep": {quota{1, unlimited, 1}, quota{4, unlimited, 1}, 0, 3, 2},
		"what we keep is never lent":                    {quota{4, unlimited, 1}, quota{1, unlimited, 1}, 0, 2, 3},
		"nothing above a lowered quota":                 {quota{1, unlimited, 1}, quota{0, unlimited, 0}, 3, 0, 0},
	} {
		ours, theirs := queueOf(tc.ours, preemptionPolicies{}), queueOf(tc.theirs, preemptionPolicies{})
		joinCohorts([]*ledger{ours, theirs})
		ours.used[cpuSlot], theirs.used[cpuSlot] = tc.weUse, tc.theyUse
		assert.Equal(t, tc.wants, ours.available(cpuSlot), name)
	}
}

func TestVictims(t *testing.T) {
	for name, tc := range map[string]struct {
		holders [][2]int64
		cpu     int64
		want    string
	}{
		"the lowest priority":    {[][2]int64{{2, 1}, {2, 2}}, 2, "[0]"},
		"the newest of equals":   {[][2]int64{{2, 1}, {2, 1}}, 2, "[1]"},
		"a small one is spared":  {[][2]int64{{1, 1}, {3, 2}}, 3, "[1]"},
		"no equal priority":      {[][2]int64{{2, 5}, {2, 1}}, 4, "[]"},
		"none for the too large": {[][2]int64{{4, 1}}, 5, "[]"},
	} {
		l := queueOf(quota{4, unlimited, 4}, preemptionPolicies{WithinClusterQueue: "LowerPriority"})
		joinCohorts([]*ledger{l})
		for _, holder := range tc.holders {
			l.hold(holder[0], int32(holder[1]))
		}
		var got []int64
		for _, victim := range sound.victims(l.claim(tc.cpu, 5), usage{cpuSlot: tc.cpu}) {
			got = append(got, victim.arrival)
		}
		assert.Equal(t, tc.want, fmt.Sprint(got), name)
	}
}

func TestNoPlanBreaksALimitOrEvictsWithoutRight(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var ledgers []*ledger
		for range rapid.IntRange(1, 3).Draw(t, "queues") {
			nominal := rapid.Int64Range(0, 6).Draw(t, "nominal")
			q := quota{nominal, rapid.Int64Range(0, 6).Draw(t, "borrowingLimit"), rapid.Int64Range(0, nominal).Draw(t, "lendingLimit")}
			ledgers = append(ledgers, queueOf(q, preemptionPolicies{WithinClusterQueue: "LowerPriority", ReclaimWithinCohort: "Any"}))
		}
		joinCohorts(ledgers)
		for range 4 {
			for _, l := range ledgers {
				for range rapid.IntRange(0, 3).Draw(t, "arrivals") {
					l.waiting = append(l.waiting, l.claim(rapid.Int64Range(1, 4).Draw(t, "cpu"), rapid.Int32Range(0, 2).Draw(t, "priority")))
				}
			}
			for _, d := range sound.plan(ledgers) {
				if l := d.claim.ledger; d.admits() {
					l.holders = append(l.holders, d.claim)
				}
				for _, victim := range d.victims {
					own := victim.ledger == d.claim.ledger
					require.True(t, own && victim.priority < d.claim.priority || !own && victim.ledger.wouldBorrow(usage{cpuSlot: 0}))
				}
			}
			var borrowed, lent int64
			for _, l := range ledgers {
				l.used = usage{}
				for _, holder := range l.holders {
					l.used.add(holder.held, 1)
				}
				q, used := l.quotas[cpuSlot], l.used[cpuSlot]
				require.LessOrEqual(t, used, q.nominal+q.borrowingLimit)
				borrowed, lent = borrowed+max(used-q.nominal, 0), lent+min(q.lendable, max(q.nominal-used, 0))
			}
			require.LessOrEqual(t, borrowed, lent)
		}
	})
}
