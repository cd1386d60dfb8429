package kueue

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// MaxAmount replaces any larger quota, so that sums cannot overflow. It is 4 PiB, or 4,500 billion CPUs.
const MaxAmount = 1 << 52

// Amount converts a quantity to the unit of capacity.Amounts, and caps it at MaxAmount.
func Amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if quantity.Cmp(capacity.Quantity(name, MaxAmount)) > 0 {
		return MaxAmount
	}
	return capacity.Amount(name, quantity)
}

// Quota is what one member has of one resource of one flavor.
type Quota struct {
	Nominal int64
	// Subtree is the nominal quota plus what the member's children lend. Total also includes what they do not lend.
	Subtree, Total int64
	// Unlent is the part of Subtree that a lending limit keeps for the member itself.
	Unlent int64

	parent         *Quota
	borrowingLimit int64
}

// Quota returns the member's quota, which is zero if its spec does not list it. Call it only after Link.
func (m *Member[S]) Quota(fr FlavorResource) *Quota {
	if m.quotas[fr] == nil {
		m.Root().computeQuotas(fr, nil)
	}
	return m.quotas[fr]
}

func (m *Member[S]) computeQuotas(fr FlavorResource, parent *Quota) *Quota {
	spec, _ := m.QuotaSpec(fr)
	nominal := Amount(fr.Resource, spec.NominalQuota)
	q := &Quota{parent: parent, Nominal: nominal, Subtree: nominal, Total: nominal, borrowingLimit: math.MaxInt64 / 2}
	for _, child := range m.Children {
		below := child.computeQuotas(fr, q)
		q.Subtree += below.Lendable()
		q.Total += below.Total
	}
	if spec.LendingLimit != nil {
		q.Unlent = max(q.Subtree-Amount(fr.Resource, *spec.LendingLimit), 0)
	}
	if spec.BorrowingLimit != nil {
		q.borrowingLimit = Amount(fr.Resource, *spec.BorrowingLimit)
	}
	m.quotas[fr] = q
	return q
}

// Lendable returns how much of the quota the rest of the tree may borrow.
func (q *Quota) Lendable() int64 { return q.Subtree - q.Unlent }

// Max returns the most that the member can get, by borrowing too, while the rest of the tree is idle.
func (q *Quota) Max() int64 { return Usage(nil).Available(q) }

// Usage has how much of each quota is in use. A nil Usage is an idle cluster.
type Usage map[*Quota]int64

// Add adds to the usage of a quota. Usage beyond the quota's unlent part also counts against the parent cohort's quota.
func (u Usage) Add(q *Quota, amount int64) {
	before := max(u[q]-q.Unlent, 0)
	u[q] += amount
	if q.parent != nil {
		u.Add(q.parent, max(u[q]-q.Unlent, 0)-before)
	}
}

// Borrowed returns how much the usage exceeds a quota.
func (u Usage) Borrowed(q *Quota) int64 { return max(u[q]-q.Subtree, 0) }

// Available returns how much more a member can get without preemption.
func (u Usage) Available(q *Quota) int64 { return u.AvailableWithin(q, nil) }

// AvailableWithin is like Available, but borrows only within the subtree of the member whose quota is top.
func (u Usage) AvailableWithin(q, top *Quota) int64 {
	switch {
	case q.parent == nil:
		return max(q.Subtree-u[q], 0)
	case q == top:
		// Members outside the subtree may have borrowed some of it.
		return max(min(q.Subtree-u[q], u.Available(q)), 0)
	}
	unusedInParent := q.Lendable() - max(u[q]-q.Unlent, 0)
	return max(q.Unlent-u[q], 0) + max(min(u.AvailableWithin(q.parent, top), unusedInParent+q.borrowingLimit), 0)
}
