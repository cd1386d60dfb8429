package kueue

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// slot is one resource of one flavor.
type slot struct {
	flavor   string
	resource corev1.ResourceName
}

type usage map[slot]int64

func (u usage) add(other usage, times int64) {
	for s, amount := range other {
		u[s] += amount * times
	}
}

const unlimited = math.MaxInt64 / 4

type quota struct{ nominal, borrowingLimit, lendable int64 }

// ledger is a ClusterQueue as the scheduler sees it.
type ledger struct {
	name   string
	spec   clusterQueueSpec
	quotas map[slot]quota
	used   usage
	// cohort includes this ledger.
	cohort []*ledger
	// holders hold quota here. Those that wait are in the order in which they are tried.
	holders, waiting []*claim
}

// faulty tells the pure decisions which faults are on.
type faulty func(*sim.Fault) bool

func newLedger(name string, spec clusterQueueSpec, has faulty) *ledger {
	l := &ledger{name: name, spec: spec, quotas: map[slot]quota{}, used: usage{}}
	l.cohort = []*ledger{l}
	for _, group := range spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			for _, r := range flavor.Resources {
				q := quota{nominal: amountOf(r.Name, r.NominalQuota), borrowingLimit: unlimited}
				q.lendable = q.nominal
				if r.BorrowingLimit != nil && !has(ignoreBorrowingLimit) {
					q.borrowingLimit = amountOf(r.Name, *r.BorrowingLimit)
				}
				if r.LendingLimit != nil && !has(ignoreLendingLimit) {
					q.lendable = amountOf(r.Name, *r.LendingLimit)
				}
				l.quotas[slot{flavor.Name, r.Name}] = q
			}
		}
	}
	return l
}

func joinCohorts(ledgers []*ledger) {
	cohorts := map[string][]*ledger{}
	for _, l := range ledgers {
		cohorts[l.spec.CohortName] = append(cohorts[l.spec.CohortName], l)
	}
	for _, l := range ledgers {
		if l.spec.CohortName != "" {
			l.cohort = cohorts[l.spec.CohortName]
		}
	}
}

// available is what the queue could take now, by borrowing too. What a queue does not lend is
// its own, and whatever it uses beyond that comes out of the cohort's pool.
func (l *ledger) available(s slot) int64 {
	var pool int64
	for _, member := range l.cohort {
		q := member.quotas[s]
		pool += q.lendable - max(member.used[s]-(q.nominal-q.lendable), 0)
	}
	q := l.quotas[s]
	own := max(q.nominal-q.lendable-l.used[s], 0)
	return max(min(own+pool, q.nominal+q.borrowingLimit-l.used[s]), 0)
}

func (l *ledger) fits(wanted usage) bool {
	for s, amount := range wanted {
		if amount > l.available(s) {
			return false
		}
	}
	return true
}

func (l *ledger) wouldBorrow(wanted usage) bool {
	for s, amount := range wanted {
		if l.used[s]+amount > l.quotas[s].nominal {
			return true
		}
	}
	return false
}

func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	return capacity.Of(corev1.ResourceList{name: quantity})[name]
}

func quantityOf(name corev1.ResourceName, amount int64) resource.Quantity {
	switch name {
	case corev1.ResourceCPU:
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return *resource.NewQuantity(amount, resource.BinarySI)
	default:
		return *resource.NewQuantity(amount, resource.DecimalSI)
	}
}
