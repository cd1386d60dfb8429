package checker

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// guarantee is an amount of nominal quota, and the row whose Jobs use it.
type guarantee struct {
	// owner is the member that defines the quota. It is the row's ClusterQueue, a Cohort, or a ClusterQueue that only lends.
	owner *member
	row   *row
	// isOwn is set if this is the row's own nominal quota, and not quota that it uses on behalf of another queue or Cohort.
	isOwn bool
	// amounts is what is guaranteed. requested is lower if a limit other than the quota would refuse the rest.
	amounts, requested capacity.Amounts
	// limits names the limit for each resource whose request was lowered.
	limits map[corev1.ResourceName]string
	got    capacity.Amounts
}

// limitTransformation means that the limit is the quota for a transformation's output, which several flavors may share.
const limitTransformation = "transformation"

type guaranteeBuilder struct {
	guarantees []*guarantee
	used       kueue.Usage
	// inNamespace is what the guarantees request in each namespace.
	inNamespace map[string]capacity.Amounts
}

// guaranteesOf returns the guarantees of one round. Each group in sharing has the rows of one quota, and its first row gets the nominal quota.
// The quota of each lender is divided among the queues that can borrow it.
func guaranteesOf(sharing [][]*row, lenders []*member) []*guarantee {
	b := &guaranteeBuilder{used: kueue.Usage{}, inNamespace: map[string]capacity.Amounts{}}
	var firsts []*row
	for _, rows := range sharing {
		r := rows[0]
		own := b.guaranteeOf(r.queue, r)
		own.isOwn, firsts = true, append(firsts, r)
		for _, name := range capacity.Names(r.limited(r.nominal)) {
			own.amounts[name] = r.nominal[name]
			if own.requested[name], own.limits[name] = b.allowed(r, name, r.nominal[name]); !r.isImplied(name) {
				b.charge(r, name, own.requested[name])
			}
			if own.limits[name] == limitResourceQuota {
				b.leaveToOthers(own, name, rows[1:])
			}
		}
	}
	for _, lender := range lenders {
		for _, lent := range lender.FlavorResources() {
			b.lend(lender, lent, firsts)
		}
	}
	return b.guarantees
}

// leaveToOthers handles quota that a ResourceQuota keeps one LocalQueue from using, by giving it to the other LocalQueues of the same ClusterQueue. If they can
// use all of it, the ResourceQuotas only divide the queue, and the row is guaranteed only its own part.
func (b *guaranteeBuilder) leaveToOthers(own *guarantee, name corev1.ResourceName, others []*row) {
	left := own.amounts[name] - own.requested[name]
	for _, r := range others {
		left -= b.add(r.queue, r, name, left)
	}
	if left == 0 {
		own.amounts[name] = own.requested[name]
	}
}

// add adds an amount to a row's guarantee, as far as the row's limits allow. It returns the amount that it added.
func (b *guaranteeBuilder) add(m *member, r *row, name corev1.ResourceName, amount int64) int64 {
	if amount, _ = b.allowed(r, name, amount); amount > 0 {
		through := b.guaranteeOf(m, r)
		through.amounts[name] += amount
		through.requested[name] += amount
		b.charge(r, name, amount)
	}
	return amount
}

func (b *guaranteeBuilder) guaranteeOf(m *member, r *row) *guarantee {
	if i := slices.IndexFunc(b.guarantees, func(each *guarantee) bool { return each.owner == m && each.row == r }); i >= 0 {
		return b.guarantees[i]
	}
	created := &guarantee{owner: m, row: r, amounts: capacity.Amounts{}, requested: capacity.Amounts{}, limits: map[corev1.ResourceName]string{}}
	b.guarantees = append(b.guarantees, created)
	return created
}

// allowed lowers an amount to what the row's ResourceQuotas and transformations allow, and returns which of them was the limit.
func (b *guaranteeBuilder) allowed(r *row, name corev1.ResourceName, amount int64) (_ int64, limit string) {
	if total, isLimited := r.rules.total[name]; isLimited {
		if left := capacity.WholeUnits(name, max(total-b.inNamespace[r.local.Namespace][name], 0)); left < amount {
			amount, limit = left, limitResourceQuota
		}
	}
	if left := r.affordable(b.used, capacity.Amounts{name: amount})[name]; left < amount {
		amount, limit = left, limitTransformation
	}
	return amount, limit
}

func (b *guaranteeBuilder) charge(r *row, name corev1.ResourceName, amount int64) {
	r.charge(b.used, name, amount)
	b.inNamespace[r.local.Namespace] = capacity.Sum(b.inNamespace[r.local.Namespace], capacity.Amounts{name: amount})
}

// lend divides a lender's quota among the queues that can borrow it. It prefers the queues nearest in the cohort tree, and among those the queue with the most
// room on its nodes. Quota that no queue can borrow takes no room on the nodes.
func (b *guaranteeBuilder) lend(lender *member, lent kueue.FlavorResource, rows []*row) {
	name, left := lent.Resource, capacity.WholeUnits(lent.Resource, lender.Quota(lent).Nominal)
	borrowers := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool {
		return r.FlavorName != lent.Flavor || len(r.limited(capacity.Only(capacity.Amounts{name: left}, r.covers))) == 0 || r.isImplied(name)
	})
	slices.SortStableFunc(borrowers, func(x, y *row) int { return cmp.Compare(y.room[name], x.room[name]) })
	for top := lender; top != nil; top = top.Parent {
		for _, r := range borrowers {
			if left > 0 && top.Contains(r.queue) {
				left -= b.add(lender, r, name, capacity.WholeUnits(name, min(left, b.used.AvailableWithin(r.quota(name), top.Quota(lent)))))
			}
		}
	}
}

// lenders returns the members whose quota can only be used by borrowing: Cohorts, and ClusterQueues without a LocalQueue. Children come before parents.
func (c *configuration) lenders() (lenders []*member) {
	for _, root := range byName(c.cohorts) {
		for _, m := range root.Subtree() {
			if root.Parent == nil && (c.cohorts[m.Name] == m || !c.hasLocalQueue(m)) {
				lenders = append(lenders, m)
			}
		}
	}
	return lenders
}
