package kueue

import (
	"cmp"
	"slices"
)

// victims returns the claims to evict so that wanted fits, chosen in Kueue's order. It returns nil if eviction does not help.
func (p planner) victims(c *claim, wanted usage) []*claim {
	// short has a key for each resource that is lacking. Its amounts are zero, so wouldBorrow(short) asks whether a queue borrows one now.
	short := usage{}
	for fr, amount := range wanted {
		if amount <= c.queue.available(fr) {
			continue
		}
		if amount > c.queue.quotas[fr].nominal {
			return nil
		}
		short[fr] = 0
	}
	candidates := p.candidates(c, short)
	// A queue may evict from other queues only if it stays within its nominal quota. Otherwise it evicts only its own claims.
	if chosen := minimalVictims(c, candidates, short, func() bool { return c.queue.fits(wanted) && !c.queue.wouldBorrow(wanted) }); chosen != nil {
		return chosen
	}
	own := slices.DeleteFunc(candidates, func(other *claim) bool { return other.queue != c.queue })
	return minimalVictims(c, own, short, func() bool { return c.queue.fits(wanted) })
}

// candidates returns the admitted claims that the preemption policies let c evict, in the order of eviction.
func (p planner) candidates(c *claim, short usage) []*claim {
	var candidates []*claim
	for _, member := range c.queue.cohort {
		policy := c.queue.spec.Preemption.WithinClusterQueue
		if member != c.queue {
			policy = c.queue.spec.Preemption.ReclaimWithinCohort
		}
		if policy == "Never" || policy == "" || member != c.queue && p.has(neverReclaim) {
			continue
		}
		for _, holder := range member.holders {
			newerEqual := policy == "LowerOrNewerEqualPriority" && holder.priority == c.priority && holder.arrival > c.arrival
			if (policy == "Any" || holder.priority < c.priority || newerEqual) && holdsAny(holder, short) {
				candidates = append(candidates, holder)
			}
		}
	}
	direction := 1
	if p.has(preemptHighestFirst) {
		direction = -1
	}
	slices.SortFunc(candidates, func(a, b *claim) int {
		return cmp.Or(
			trueFirst(a.evicted, b.evicted), trueFirst(a.queue != c.queue, b.queue != c.queue),
			direction*cmp.Compare(a.priority, b.priority), cmp.Compare(b.admittedAt, a.admittedAt), cmp.Compare(b.arrival, a.arrival),
		)
	})
	return candidates
}

// minimalVictims removes candidates in order until fits is true, and then puts back those that need not go.
// It restores the usage of all queues before it returns.
func minimalVictims(c *claim, candidates []*claim, short usage, fits func() bool) []*claim {
	var chosen []*claim
	defer func() {
		for _, victim := range chosen {
			victim.queue.used.add(victim.held, 1)
		}
	}()
	for _, candidate := range candidates {
		if fits() {
			break
		}
		if candidate.queue == c.queue || candidate.queue.wouldBorrow(short) {
			candidate.queue.used.add(candidate.held, -1)
			chosen = append(chosen, candidate)
		}
	}
	if !fits() {
		return nil
	}
	for i := len(chosen) - 2; i >= 0; i-- {
		victim := chosen[i]
		victim.queue.used.add(victim.held, 1)
		if fits() {
			chosen = slices.Delete(chosen, i, i+1)
		} else {
			victim.queue.used.add(victim.held, -1)
		}
	}
	return chosen
}

func holdsAny(holder *claim, resources usage) bool {
	for fr := range resources {
		if holder.held[fr] > 0 {
			return true
		}
	}
	return false
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
