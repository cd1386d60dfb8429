package check

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// higherPriority is that of a claim which failed among equals.
const higherPriority = 1000

// reclaim says whether a row gets some quota while others have borrowed it.
type reclaim struct {
	// owner is the row's ClusterQueue, or a Cohort above it.
	owner   *holder
	amounts capacity.Amounts
	verdict string
	// borrows are the resources that the claim's pods need besides, and of which the owner has no quota.
	borrows []corev1.ResourceName
	// lent and claim are the probes that showed the verdict.
	lent  []*probe
	claim *probe
}

// measureReclaim finds out, for each flavor of each cohort tree, who gets their quota back from the others.
func (m *measurer) measureReclaim(ctx context.Context) error {
	type key struct {
		root   *holder
		flavor *flavor
	}
	var contests []*contest
	byKey := map[key]*contest{}
	for _, rows := range byQuota(m.running()) {
		k := key{rows[0].queue.root(), rows[0].flavor}
		if byKey[k] == nil {
			byKey[k] = &contest{measurer: m}
			contests = append(contests, byKey[k])
		}
		byKey[k].members = append(byKey[k].members, rows)
	}
	for _, c := range contests {
		if err := c.hold(ctx); err != nil {
			return err
		}
	}
	return nil
}

// contest is the queues that share a flavor in one tree.
type contest struct {
	*measurer
	// members has the rows of each queue. The first one stands for them all.
	members [][]*row
	// held are the admitted probes. They stay from one turn to the next, so that each turn takes only a few.
	held []*probe
	used ledger
}

// turn is one claim of one member.
type turn struct {
	rows []*row
	*reclaim
}

func (t turn) contested() string { return joinNames(resourcesOf(t.amounts), ",") }

// reclaimsOf lists what a row should get back: its own quota, and that of each Cohort above it that has neighbours.
func reclaimsOf(r *row) []reclaim {
	found, path := []reclaim{}, capacity.Amounts{}
	for owner := r.queue; owner != nil && (owner == r.queue || owner.parent != nil); owner = owner.parent {
		amounts, hasOwn := capacity.Amounts{}, false
		for name := range r.nominal {
			own := owner.account(r.pool(name))
			path[name] += own.nominal
			amounts[name] = wholeUnits(name, min(path[name], ledger(nil).availableWithin(r.account(name), own)))
			hasOwn = hasOwn || own.nominal > 0
		}
		amounts = withoutZeros(r.limited(amounts))
		// Each probe takes some of a quota for pods, so that quota is contested only where the flavor has no other.
		if len(r.nominal) > 1 {
			delete(amounts, corev1.ResourcePods)
		}
		// Under a topology, pods with one device or one CPU and little else fit wherever the borrower's were. Larger ones may not, whatever the policy.
		if devices := only(amounts, isDevice); r.hasTopology() && len(devices) > 0 {
			amounts = devices
		} else if cpu := amounts[corev1.ResourceCPU]; r.hasTopology() && cpu > 0 {
			amounts = capacity.Amounts{corev1.ResourceCPU: cpu}
		}
		if hasOwn && len(amounts) > 0 {
			found = append(found, reclaim{owner: owner, amounts: amounts})
		}
	}
	return found
}

func (c *contest) hold(ctx context.Context) error {
	var turns []turn
	reclaims, left := map[*row][]reclaim{}, map[*row]int{}
	finish := func(rows []*row) {
		for _, r := range rows {
			r.reclaims = reclaims[rows[0]]
		}
		c.done.Add(int64(len(rows)))
	}
	for _, rows := range c.members {
		r := rows[0]
		reclaims[r] = reclaimsOf(r)
		if left[r] = len(reclaims[r]); left[r] == 0 {
			finish(rows)
		}
		for i := range reclaims[r] {
			turns = append(turns, turn{rows, &reclaims[r][i]})
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int {
		return cmp.Or(cmp.Compare(a.contested(), b.contested()), cmp.Compare(a.owner.name, b.owner.name))
	})
	c.used = ledger{}
	for i, t := range turns {
		// The others hold only what the claim is about, so that they leave it the CPU that it may have to borrow.
		keepsOthers := i > 0 && t.contested() == turns[i-1].contested()
		if err := c.release(ctx, func(p *probe) bool { return !keepsOthers || t.owner.contains(p.row.queue) }); err != nil {
			return err
		}
		if err := c.play(ctx, t); err != nil {
			return err
		}
		if left[t.rows[0]]--; left[t.rows[0]] == 0 {
			finish(t.rows)
		}
	}
	return c.release(ctx, func(*probe) bool { return true })
}

// release withdraws some of the held probes.
func (c *contest) release(ctx context.Context, isMeant func(*probe) bool) error {
	var released []*probe
	c.held = slices.DeleteFunc(c.held, func(p *probe) bool {
		if isMeant(p) {
			released = append(released, p)
			c.used.book(p, -1)
		}
		return isMeant(p)
	})
	return c.kueue.withdraw(ctx, released...)
}

func (c *contest) keep(p *probe) {
	c.held = append(c.held, p)
	c.used.book(p, 1)
}

// play has the others take all that they can, and then the owner ask for its own.
func (c *contest) play(ctx context.Context, t turn) error {
	r := t.rows[0]
	t.verdict = notMeasured
	if !slices.ContainsFunc(c.members, func(rows []*row) bool { return !t.owner.contains(rows[0].queue) }) {
		t.verdict = c.unlentVerdict(t)
		return nil
	}
	if r.hasTopology() && r.room.Lacks(only(t.amounts, func(name corev1.ResourceName) bool { return !r.counted.Has(name) })) != "" {
		// Kueue would never admit the claim, and the guarantee shows why.
		return nil
	}
	allTaken, err := c.fill(ctx, t)
	if err != nil {
		return err
	}
	isLent := c.available(r, t.amounts).Lacks(t.amounts) != ""
	t.lent = slices.Clone(c.held)
	for _, priority := range []int32{0, higherPriority} {
		t.claim = r.wholeProbe(ledger(nil).affordable(r, t.amounts))
		t.claim.priority = priority
		victims, err := c.kueue.claim(ctx, t.claim, c.held)
		if err != nil {
			return err
		}
		c.keep(t.claim)
		isKept := t.claim.admitted && priority == 0
		if err := c.release(ctx, func(p *probe) bool { return slices.Contains(victims, p) || p == t.claim && !isKept }); err != nil {
			return err
		}
		switch {
		case !t.claim.admitted && isLent && ledger(nil).fits(t.claim):
			t.verdict = no
		case !t.claim.admitted:
			// Something else than the others' work keeps it from its quota.
		case len(victims) > 0 && priority == 0:
			t.verdict = yes
		case len(victims) > 0:
			t.verdict = fromLowerPriority
		case allTaken:
			t.verdict = c.unlentVerdict(t)
		}
		if t.claim.admitted {
			break
		}
	}
	t.borrows = borrowedBy(t.claim, t.owner)
	return nil
}

// unlentVerdict is "not lent", unless a queue that is held or broken today could borrow the quota once it runs.
func (c *contest) unlentVerdict(t turn) string {
	r := t.rows[0]
	for _, other := range c.rows {
		isIdle := other.runs == held || other.runs == no
		if !isIdle || other.flavor != r.flavor || other.queue.root() != r.queue.root() || t.owner.contains(other.queue) {
			continue
		}
		for name := range t.amounts {
			if own := t.owner.account(r.pool(name)); own.kept < own.subtree && other.most[name] > other.nominal[name] {
				return notMeasured
			}
		}
	}
	return notLent
}

// borrowedBy returns the resources of a claim that must come from outside the owner.
func borrowedBy(claim *probe, owner *holder) (names []corev1.ResourceName) {
	charges := claim.charges()
	for _, p := range claim.row.queue.pools() {
		if charges[claim.row.queue.account(p)] > owner.account(p).subtree {
			names = append(names, p.resource)
		}
	}
	return names
}

// fill gives each other member its nominal quota, and then what it can borrow. It reports whether Kueue admitted all of that.
func (c *contest) fill(ctx context.Context, t turn) (allTaken bool, _ error) {
	before := len(c.held)
	for _, mayBorrow := range []bool{false, true} {
		for _, rows := range c.members {
			other := rows[0]
			if t.owner.contains(other.queue) {
				continue
			}
			amounts := c.available(other, t.amounts)
			for name := range amounts {
				if !mayBorrow {
					amounts[name] = min(amounts[name], other.nominal[name]-c.used[other.account(name)])
				}
			}
			if amounts = withoutZeros(amounts); len(amounts) > 0 {
				c.keep(other.exactProbe(amounts))
			}
		}
	}
	asked := slices.Clone(c.held[before:])
	if err := c.kueue.ask(ctx, asked...); err != nil {
		return false, err
	}
	isRefused := func(p *probe) bool { return !p.admitted }
	return !slices.ContainsFunc(asked, isRefused), c.release(ctx, isRefused)
}

// available is how much more a member should get now of the contested resources.
func (c *contest) available(r *row, contested capacity.Amounts) capacity.Amounts {
	amounts := capacity.Amounts{}
	for name := range contested {
		if !r.covers(name) || slices.Contains(r.without, name) {
			continue
		}
		amounts[name] = min(c.used.available(r.account(name)), maxAmount)
		if room, isOnNodes := r.room[name]; isOnNodes && r.hasTopology() && amounts[name] > 0 {
			for _, p := range c.held {
				room -= p.total()[name]
			}
			amounts[name] = max(min(amounts[name], room), 0)
		}
		amounts[name] = wholeUnits(name, amounts[name])
	}
	return c.used.affordable(r, amounts)
}
