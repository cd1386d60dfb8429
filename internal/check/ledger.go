package check

import (
	"math"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// account is one holder's quota in one pool.
type account struct {
	parent  *account
	nominal int64
	// subtree is the holder's own quota, and what its children lend. Whole also counts what they keep.
	subtree, whole int64
	// kept is what it never lends.
	kept           int64
	borrowingLimit int64
}

// account returns the holder's quota in a pool. The cohorts must have no cycle.
func (h *holder) account(p pool) *account {
	if h.accounts[p] == nil {
		h.root().openAccounts(p, nil)
	}
	return h.accounts[p]
}

func (h *holder) openAccounts(p pool, parent *account) *account {
	quota, _ := h.quotaIn(p)
	nominal := amountOf(p.resource, quota.NominalQuota)
	a := &account{parent: parent, nominal: nominal, subtree: nominal, whole: nominal, borrowingLimit: math.MaxInt64 / 2}
	for _, child := range h.children {
		below := child.openAccounts(p, a)
		a.subtree += below.subtree - below.kept
		a.whole += below.whole
	}
	if quota.LendingLimit != nil {
		a.kept = max(a.subtree-amountOf(p.resource, *quota.LendingLimit), 0)
	}
	if quota.BorrowingLimit != nil {
		a.borrowingLimit = amountOf(p.resource, *quota.BorrowingLimit)
	}
	if h.accounts == nil {
		h.accounts = map[pool]*account{}
	}
	h.accounts[p] = a
	return a
}

// ledger has the usage of each account. Its sums follow Kueue's rules for cohorts.
// They only choose the size of a probe, and Kueue gives the verdict. A nil ledger is an idle cluster.
type ledger map[*account]int64

func (l ledger) add(a *account, amount int64) {
	before := max(l[a]-a.kept, 0)
	l[a] += amount
	if a.parent != nil {
		l.add(a.parent, max(l[a]-a.kept, 0)-before)
	}
}

// available is how much more an account can get without preemption.
func (l ledger) available(a *account) int64 { return l.availableWithin(a, nil) }

// availableWithin is available, if nothing is borrowed from beyond the account top.
func (l ledger) availableWithin(a, top *account) int64 {
	if a.parent == nil || a == top {
		return max(min(a.subtree-l[a], l.availableAbove(a)), 0)
	}
	unusedInParent := a.subtree - a.kept - max(l[a]-a.kept, 0)
	return max(a.kept-l[a], 0) + max(min(l.availableWithin(a.parent, top), unusedInParent+a.borrowingLimit), 0)
}

// availableAbove limits an account whose quota its neighbours may have borrowed.
func (l ledger) availableAbove(a *account) int64 {
	if a.parent == nil {
		return math.MaxInt64
	}
	return l.available(a)
}

// charge adds an amount that a row's pods ask for, and what its transformations add.
func (l ledger) charge(r *row, name corev1.ResourceName, amount int64) {
	l.add(r.account(name), amount)
	for output, implied := range r.policy.implied(capacity.Amounts{name: amount}) {
		if owner := r.alone().rowOf(output); owner != nil {
			l.add(owner.account(output), implied)
		}
	}
}

// book adds what a probe is charged. With times -1 it takes that away.
func (l ledger) book(p *probe, times int64) {
	for a, amount := range p.charges() {
		l.add(a, amount*times)
	}
}

// fits reports whether Kueue should admit a probe now.
func (l ledger) fits(p *probe) bool {
	for a, amount := range p.charges() {
		if amount > l.available(a) {
			return false
		}
	}
	return true
}

// affordable cuts a row's amounts to what the outputs of their transformations leave, which may be the quota of another flavor.
func (l ledger) affordable(r *row, amounts capacity.Amounts) capacity.Amounts {
	amounts = sum(amounts)
	for _, t := range r.policy.Resources.Transformations {
		unit := unitOf(t.Input)
		exceeds := func(units int) bool {
			tried := sum(amounts, capacity.Amounts{t.Input: int64(units)*unit - amounts[t.Input]})
			for name, amount := range r.policy.implied(tried) {
				_, isOwn := t.Outputs[name]
				if owner := r.alone().rowOf(name); isOwn && owner != nil && amount > l.available(owner.account(name)) {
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
