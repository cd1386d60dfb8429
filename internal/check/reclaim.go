package check

import (
	"context"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// higherPriority is that of a claim which failed among equals.
const higherPriority = 1000

// measureReclaim finds out, for each flavor of each cohort tree, who gets their quota back from the others.
func (m *measurer) measureReclaim(ctx context.Context) error {
	rows := m.running()
	for _, first := range rows {
		if first.takesBack != "" {
			continue
		}
		neighbours := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return r.flavor != first.flavor || r.queue.root() != first.queue.root() })
		c := &contest{measurer: m, own: map[*row]*probe{}}
		for _, r := range neighbours {
			if !slices.ContainsFunc(c.members, func(member *row) bool { return member.queue == r.queue }) {
				c.members = append(c.members, r)
			}
		}
		if err := c.hold(ctx); err != nil {
			return err
		}
		for _, r := range neighbours {
			r.takesBack = c.members[slices.IndexFunc(c.members, func(member *row) bool { return member.queue == r.queue })].takesBack
		}
	}
	return nil
}

// contest is the queues that share a flavor in one tree. Each has one row that stands for it.
type contest struct {
	*measurer
	members []*row
	// own has the probes that use a member's nominal quota. They stay from one member's turn to the next.
	own      map[*row]*probe
	borrowed []*probe
}

func (c *contest) hold(ctx context.Context) (err error) {
	for _, owner := range c.members {
		switch {
		case len(withoutZeros(owner.nominal)) == 0:
			owner.takesBack = notApplicable
		case len(c.members) == 1:
			owner.takesBack = notLent
		default:
			if owner.takesBack, err = c.turn(ctx, owner); err != nil {
				return err
			}
		}
	}
	return c.withdraw(ctx, c.admitted()...)
}

// admitted returns the probes that hold quota.
func (c *contest) admitted() (probes []*probe) {
	for _, member := range c.members {
		probes = append(probes, c.own[member])
	}
	return slices.DeleteFunc(append(probes, c.borrowed...), func(p *probe) bool { return p == nil || p.objects == nil })
}

// turn has the others take all that they can, and then the owner ask for its own.
func (c *contest) turn(ctx context.Context, owner *row) (verdict string, err error) {
	if own := c.own[owner]; own != nil {
		if err := c.withdraw(ctx, own); err != nil {
			return "", err
		}
	}
	allTaken, err := c.fill(ctx, owner)
	if err != nil {
		return "", err
	}
	lent := c.admitted()
	verdict = no
	for _, priority := range []int32{0, higherPriority} {
		claim := owner.probeOf(owner.nominal)
		claim.priority = priority
		admitted, preempted, err := c.claim(ctx, claim)
		if err != nil {
			return "", err
		}
		if admitted {
			verdict = verdictOn(claim, preempted, allTaken)
			owner.lent, owner.claim = lent, claim
			break
		}
	}
	if verdict == no && !c.isLent(owner) {
		// Something else than the others' work keeps it from its quota, and the guarantee shows what.
		verdict = notMeasured
	}
	err = c.withdraw(ctx, c.borrowed...)
	c.borrowed = nil
	return verdict, err
}

func verdictOn(claim *probe, preempted, allTaken bool) string {
	switch {
	case preempted && claim.priority == 0:
		return yes
	case preempted:
		return fromLowerPriority
	case allTaken:
		return notLent
	}
	return notMeasured
}

// fill gives each other member its nominal quota, and then what it can borrow. It reports whether Kueue admitted all of that.
func (c *contest) fill(ctx context.Context, owner *row) (allTaken bool, _ error) {
	allTaken = true
	take := func(r *row, amounts capacity.Amounts) (*probe, error) {
		if len(withoutZeros(amounts)) == 0 {
			return nil, nil
		}
		p := r.probeOf(amounts)
		admitted, err := c.ask(ctx, p)
		if admitted || err != nil {
			return p, err
		}
		allTaken = false
		return nil, c.withdraw(ctx, p)
	}
	others := slices.DeleteFunc(slices.Clone(c.members), func(r *row) bool { return r == owner })
	for _, other := range others {
		if own := c.own[other]; own != nil && own.objects != nil {
			continue
		}
		var err error
		if c.own[other], err = take(other, other.nominal); err != nil {
			return false, err
		}
	}
	for _, other := range others {
		p, err := take(other, c.available(other))
		if err != nil {
			return false, err
		}
		if p != nil {
			c.borrowed = append(c.borrowed, p)
		}
	}
	return allTaken, nil
}

// available is how much more a member should get now.
func (c *contest) available(r *row) capacity.Amounts {
	amounts := capacity.Amounts{}
	for name := range r.nominal {
		shared := r.pool(name)
		shared.used = map[*holder]int64{}
		for _, p := range c.admitted() {
			shared.used[p.row.queue] += p.total()[name]
		}
		amounts[name] = shared.available(r.queue) / unitOf(name) * unitOf(name)
	}
	return amounts
}

func (c *contest) isLent(owner *row) bool { return c.available(owner).Lacks(owner.nominal) != "" }

// claim asks for quota, ends the work that Kueue evicts for it as a Job's controller would, and then withdraws.
func (c *contest) claim(ctx context.Context, claim *probe) (admitted, preempted bool, err error) {
	if admitted, err = c.ask(ctx, claim); err != nil {
		return false, false, err
	}
	name := claim.objects[0].GetName()
	// Kueue evicts before it writes why the preemptor waits.
	mayPreempt := len(c.victims()) > 0 || strings.Contains(c.whyPending(name), "preemption of")
	for mayPreempt && !admitted {
		victims := c.victims()
		preempted = preempted || len(victims) > 0
		if err := c.withdraw(ctx, victims...); err != nil {
			return false, false, err
		}
		if mayPreempt, err = c.await(ctx, restTime, func() bool { return c.isAdmitted(name) || len(c.victims()) > 0 }); err != nil {
			return false, false, err
		}
		admitted = c.isAdmitted(name)
	}
	victims := c.victims()
	return admitted, preempted || len(victims) > 0, c.withdraw(ctx, append(victims, claim)...)
}

func (c *contest) victims() []*probe {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(c.admitted(), func(p *probe) bool { return !c.evicted.Has(p.objects[0].GetName()) })
}
