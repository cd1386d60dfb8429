package kueue

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// flavorResource is one resource of one flavor.
type flavorResource struct {
	flavor   string
	resource corev1.ResourceName
}

type usage map[flavorResource]int64

func (u usage) add(other usage, times int64) {
	for fr, amount := range other {
		u[fr] += amount * times
	}
}

const unlimited = math.MaxInt64 / 4

type quota struct{ nominal, borrowingLimit, lendable int64 }

// queueSnapshot is a ClusterQueue as the scheduler sees it.
type queueSnapshot struct {
	name   string
	spec   clusterQueueSpec
	quotas map[flavorResource]quota
	used   usage
	// cohort has all queues of the cohort, including this one.
	cohort []*queueSnapshot
	// holders are the Workloads that hold quota in this queue. waiting are the pending Workloads, in the order in which they are tried.
	holders, waiting []*workloadInfo
}

// hasFault reports whether a fault is switched on. It lets the planner work without a sim.World.
type hasFault func(*sim.Fault) bool

func newQueueSnapshot(name string, spec clusterQueueSpec, has hasFault) *queueSnapshot {
	q := &queueSnapshot{name: name, spec: spec, quotas: map[flavorResource]quota{}, used: usage{}}
	q.cohort = []*queueSnapshot{q}
	for _, group := range spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			for _, r := range flavor.Resources {
				limits := quota{nominal: capacity.Amount(r.Name, r.NominalQuota), borrowingLimit: unlimited}
				limits.lendable = limits.nominal
				if r.BorrowingLimit != nil && !has(ignoreBorrowingLimit) {
					limits.borrowingLimit = capacity.Amount(r.Name, *r.BorrowingLimit)
				}
				if r.LendingLimit != nil && !has(ignoreLendingLimit) {
					limits.lendable = capacity.Amount(r.Name, *r.LendingLimit)
				}
				q.quotas[flavorResource{flavor.Name, r.Name}] = limits
			}
		}
	}
	return q
}

func joinCohorts(queues []*queueSnapshot) {
	cohorts := map[string][]*queueSnapshot{}
	for _, q := range queues {
		cohorts[q.spec.CohortName] = append(cohorts[q.spec.CohortName], q)
	}
	for _, q := range queues {
		if q.spec.CohortName != "" {
			q.cohort = cohorts[q.spec.CohortName]
		}
	}
}

// available returns how much the queue could use now, including by borrowing. The quota that a queue does not lend is reserved for it.
// Any usage beyond that comes out of the cohort's shared pool.
func (q *queueSnapshot) available(fr flavorResource) int64 {
	var pool int64
	for _, member := range q.cohort {
		limits := member.quotas[fr]
		pool += limits.lendable - max(member.used[fr]-(limits.nominal-limits.lendable), 0)
	}
	limits := q.quotas[fr]
	own := max(limits.nominal-limits.lendable-q.used[fr], 0)
	return max(min(own+pool, limits.nominal+limits.borrowingLimit-q.used[fr]), 0)
}

func (q *queueSnapshot) fits(wanted usage) bool {
	for fr, amount := range wanted {
		if amount > q.available(fr) {
			return false
		}
	}
	return true
}

func (q *queueSnapshot) wouldBorrow(wanted usage) bool {
	for fr, amount := range wanted {
		if q.used[fr]+amount > q.quotas[fr].nominal {
			return true
		}
	}
	return false
}
