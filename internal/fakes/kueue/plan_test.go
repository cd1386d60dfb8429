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
	cpuResource   = flavorResource{"f", corev1.ResourceCPU}
	withoutFaults = planner{has: func(*sim.Fault) bool { return false }}
)

func queueOf(q quota, policies preemptionPolicies) *queueSnapshot {
	group := resourceGroup{CoveredResources: []corev1.ResourceName{corev1.ResourceCPU}, Flavors: []flavorQuotas{{Name: "f"}}}
	spec := clusterQueueSpec{CohortName: "c", ResourceGroups: []resourceGroup{group}, Preemption: policies}
	return &queueSnapshot{spec: spec, quotas: map[flavorResource]quota{cpuResource: q}, used: usage{}}
}

func (cq *queueSnapshot) newWorkload(cpu int64, priority int32) *workloadInfo {
	wanted := request{amounts: capacity.Amounts{corev1.ResourceCPU: cpu}, pod: &corev1.PodSpec{}}
	return &workloadInfo{queue: cq, priority: priority, arrival: int64(len(cq.holders) + len(cq.waiting)), requests: []request{wanted}}
}

func (cq *queueSnapshot) hold(cpu int64, priority int32) {
	c := cq.newWorkload(cpu, priority)
	c.held = usage{cpuResource: cpu}
	cq.used.add(c.held, 1)
	cq.holders = append(cq.holders, c)
}

func TestAvailable(t *testing.T) {
	for name, tc := range map[string]struct {
		ours, theirs          quota
		weUse, theyUse, wants int64
	}{
		"the whole cohort":                       {quota{1, unlimited, 1}, quota{4, unlimited, 4}, 0, 0, 5},
		"up to borrowingLimit":                   {quota{1, 2, 1}, quota{4, unlimited, 4}, 1, 0, 2},
		"up to lendingLimit":                     {quota{1, unlimited, 1}, quota{4, unlimited, 1}, 0, 0, 2},
		"a lender uses its reserved quota first": {quota{1, unlimited, 1}, quota{4, unlimited, 1}, 0, 3, 2},
		"reserved quota is never lent":           {quota{4, unlimited, 1}, quota{1, unlimited, 1}, 0, 2, 3},
		"nothing above a lowered quota":          {quota{1, unlimited, 1}, quota{0, unlimited, 0}, 3, 0, 0},
	} {
		ours, theirs := queueOf(tc.ours, preemptionPolicies{}), queueOf(tc.theirs, preemptionPolicies{})
		joinCohorts([]*queueSnapshot{ours, theirs})
		ours.used[cpuResource], theirs.used[cpuResource] = tc.weUse, tc.theyUse
		assert.Equal(t, tc.wants, ours.available(cpuResource), name)
	}
}

func TestVictims(t *testing.T) {
	for name, tc := range map[string]struct {
		holders [][2]int64
		cpu     int64
		want    string
	}{
		"the lowest priority":               {[][2]int64{{2, 1}, {2, 2}}, 2, "[0]"},
		"the newest of equals":              {[][2]int64{{2, 1}, {2, 1}}, 2, "[1]"},
		"a small one is spared":             {[][2]int64{{1, 1}, {3, 2}}, 3, "[1]"},
		"no equal priority":                 {[][2]int64{{2, 5}, {2, 1}}, 4, "[]"},
		"none if the Workload is too large": {[][2]int64{{4, 1}}, 5, "[]"},
	} {
		cq := queueOf(quota{4, unlimited, 4}, preemptionPolicies{WithinClusterQueue: "LowerPriority"})
		joinCohorts([]*queueSnapshot{cq})
		for _, holder := range tc.holders {
			cq.hold(holder[0], int32(holder[1]))
		}
		var got []int64
		for _, victim := range withoutFaults.victims(cq.newWorkload(tc.cpu, 5), usage{cpuResource: tc.cpu}) {
			got = append(got, victim.arrival)
		}
		assert.Equal(t, tc.want, fmt.Sprint(got), name)
	}
}

func TestNoPlanBreaksALimitOrAPreemptionPolicy(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var queues []*queueSnapshot
		for range rapid.IntRange(1, 3).Draw(t, "queues") {
			nominal := rapid.Int64Range(0, 6).Draw(t, "nominal")
			q := quota{nominal, rapid.Int64Range(0, 6).Draw(t, "borrowingLimit"), rapid.Int64Range(0, nominal).Draw(t, "lendingLimit")}
			queues = append(queues, queueOf(q, preemptionPolicies{WithinClusterQueue: "LowerPriority", ReclaimWithinCohort: "Any"}))
		}
		joinCohorts(queues)
		for range 4 {
			for _, cq := range queues {
				for range rapid.IntRange(0, 3).Draw(t, "arrivals") {
					cq.waiting = append(cq.waiting, cq.newWorkload(rapid.Int64Range(1, 4).Draw(t, "cpu"), rapid.Int32Range(0, 2).Draw(t, "priority")))
				}
			}
			for _, d := range withoutFaults.plan(queues) {
				if d.admits() {
					cq := d.queue
					cq.holders = append(cq.holders, d.workloadInfo)
				}
				for _, victim := range d.victims {
					own := victim.queue == d.queue
					require.True(t, own && victim.priority < d.priority || !own && victim.queue.wouldBorrow(usage{cpuResource: 0}))
				}
			}
			var borrowed, lent int64
			for _, cq := range queues {
				cq.used = usage{}
				for _, holder := range cq.holders {
					cq.used.add(holder.held, 1)
				}
				q, used := cq.quotas[cpuResource], cq.used[cpuResource]
				require.LessOrEqual(t, used, q.nominal+q.borrowingLimit)
				borrowed, lent = borrowed+max(used-q.nominal, 0), lent+min(q.lendable, max(q.nominal-used, 0))
			}
			require.LessOrEqual(t, borrowed, lent)
		}
	})
}
