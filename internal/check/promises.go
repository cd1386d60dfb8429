package check

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// promise is some nominal quota, and the row whose Jobs use it.
type promise struct {
	// holder is the row's ClusterQueue, or a Cohort or a lending queue that has no row of its own.
	holder *holder
	row    *row
	// isOwn is set if it is the row's own guarantee.
	isOwn bool
	// amounts is what is promised. Asked is less where a limit besides the quota would refuse the rest.
	amounts, asked capacity.Amounts
	// limits names that limit for each such resource.
	limits map[corev1.ResourceName]string
	got    capacity.Amounts
}

// limitTransformation is the quota for the output of a transformation, which several flavors may share.
const limitTransformation = "transformation"

// promiser collects the promises of one round.
type promiser struct {
	promises []*promise
	used     ledger
	// inNamespace is what the promises ask for in each namespace.
	inNamespace map[string]capacity.Amounts
}

// promisesOf returns the nominal quota of each first row of some that share a quota.
// The quota of the lenders is added, each through the queues that can borrow it.
func promisesOf(sharing [][]*row, lenders []*holder) []*promise {
	p := &promiser{used: ledger{}, inNamespace: map[string]capacity.Amounts{}}
	var firsts []*row
	for _, rows := range sharing {
		r := rows[0]
		own := p.promiseOf(r.queue, r)
		own.isOwn, firsts = true, append(firsts, r)
		for _, name := range resourcesOf(r.limited(r.nominal)) {
			own.amounts[name] = r.nominal[name]
			if own.asked[name], own.limits[name] = p.allowed(r, name, r.nominal[name]); !r.followsOthers(name) {
				p.book(r, name, own.asked[name])
			}
			if own.limits[name] == limitResourceQuota {
				p.leaveToOthers(own, name, rows[1:])
			}
		}
	}
	for _, lender := range lenders {
		for _, lent := range lender.pools() {
			p.lend(lender, lent, firsts)
		}
	}
	return p.promises
}

// leaveToOthers gives what a ResourceQuota keeps from one LocalQueue to the others of its ClusterQueue.
// If they can use all of that, the ResourceQuotas only divide the queue, and the row is promised no more than its part.
func (p *promiser) leaveToOthers(own *promise, name corev1.ResourceName, others []*row) {
	left := own.amounts[name] - own.asked[name]
	for _, r := range others {
		left -= p.add(r.queue, r, name, left)
	}
	if left == 0 {
		own.amounts[name] = own.asked[name]
	}
}

// add promises a row as much of an amount as it is allowed, and returns that.
func (p *promiser) add(h *holder, r *row, name corev1.ResourceName, amount int64) int64 {
	if amount, _ = p.allowed(r, name, amount); amount > 0 {
		through := p.promiseOf(h, r)
		through.amounts[name] += amount
		through.asked[name] += amount
		p.book(r, name, amount)
	}
	return amount
}

func (p *promiser) promiseOf(h *holder, r *row) *promise {
	if i := slices.IndexFunc(p.promises, func(each *promise) bool { return each.holder == h && each.row == r }); i >= 0 {
		return p.promises[i]
	}
	created := &promise{holder: h, row: r, amounts: capacity.Amounts{}, asked: capacity.Amounts{}, limits: map[corev1.ResourceName]string{}}
	p.promises = append(p.promises, created)
	return created
}

// allowed cuts an amount to what the row's ResourceQuotas and transformations leave, and says which of them did.
func (p *promiser) allowed(r *row, name corev1.ResourceName, amount int64) (_ int64, limit string) {
	if total, isLimited := r.rules.total[name]; isLimited {
		if left := wholeUnits(name, max(total-p.inNamespace[r.local.namespace][name], 0)); left < amount {
			amount, limit = left, limitResourceQuota
		}
	}
	if left := p.used.affordable(r, capacity.Amounts{name: amount})[name]; left < amount {
		amount, limit = left, limitTransformation
	}
	return amount, limit
}

func (p *promiser) book(r *row, name corev1.ResourceName, amount int64) {
	p.used.charge(r, name, amount)
	p.inNamespace[r.local.namespace] = sum(p.inNamespace[r.local.namespace], capacity.Amounts{name: amount})
}

// lend hands a lender's quota to the nearest queues, and of those first to the one that reaches the most nodes.
// Quota that no queue can borrow takes no room on the nodes.
func (p *promiser) lend(lender *holder, lent pool, rows []*row) {
	name, left := lent.resource, wholeUnits(lent.resource, lender.account(lent).nominal)
	borrowers := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool {
		return r.share.flavor != lent.flavor || len(r.limited(only(capacity.Amounts{name: left}, r.covers))) == 0 || r.followsOthers(name)
	})
	slices.SortStableFunc(borrowers, func(a, b *row) int { return cmp.Compare(b.room[name], a.room[name]) })
	for top := lender; top != nil; top = top.parent {
		for _, r := range borrowers {
			if left > 0 && top.contains(r.queue) {
				left -= p.add(lender, r, name, wholeUnits(name, min(left, p.used.availableWithin(r.account(name), top.account(lent)))))
			}
		}
	}
}

// lenders returns the holders whose quota only others use: the Cohorts, and the ClusterQueues without a LocalQueue. Each comes after those below it.
func (c *configuration) lenders() (lenders []*holder) {
	for _, root := range byName(c.cohorts) {
		for _, h := range root.subtree() {
			if root.parent == nil && (c.cohorts[h.name] == h || !c.hasLocalQueue(h)) {
				lenders = append(lenders, h)
			}
		}
	}
	return lenders
}
