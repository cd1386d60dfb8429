package kueue

import (
	"cmp"
	"slices"
)

// victims returns the fewest claims, in Kueue's order, whose eviction makes room, or none.
func (p planner) victims(c *claim, wanted usage) []*claim {
	short := usage{}
	for s, amount := range wanted {
		if amount <= c.ledger.available(s) {
			continue
		}
		if amount > c.ledger.quotas[s].nominal {
			return nil
		}
		short[s] = 0
	}
	candidates := p.candidates(c, short)
	// Other queues give way only to a queue that stays within its own quota.
	if chosen := fewestThatMakeRoom(c, candidates, short, func() bool { return c.ledger.fits(wanted) && !c.ledger.wouldBorrow(wanted) }); chosen != nil {
		return chosen
	}
	own := slices.DeleteFunc(candidates, func(other *claim) bool { return other.ledger != c.ledger })
	return fewestThatMakeRoom(c, own, short, func() bool { return c.ledger.fits(wanted) })
}

func (p planner) candidates(c *claim, short usage) []*claim {
	var candidates []*claim
	for _, member := range c.ledger.cohort {
		policy := c.ledger.spec.Preemption.WithinClusterQueue
		if member != c.ledger {
			policy = c.ledger.spec.Preemption.ReclaimWithinCohort
		}
		if policy == "Never" || policy == "" || member != c.ledger && p.has(neverReclaim) {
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
			trueFirst(a.leaving, b.leaving), trueFirst(a.ledger != c.ledger, b.ledger != c.ledger),
			direction*cmp.Compare(a.priority, b.priority), cmp.Compare(b.admittedAt, a.admittedAt), cmp.Compare(b.arrival, a.arrival),
		)
	})
	return candidates
}

// fewestThatMakeRoom removes candidates until there is room, then spares those that it can. It leaves the ledgers as they were.
func fewestThatMakeRoom(c *claim, candidates []*claim, short usage, hasRoom func() bool) []*claim {
	var chosen []*claim
	defer func() {
		for _, victim := range chosen {
			victim.ledger.used.add(victim.held, 1)
		}
	}()
	for _, candidate := range candidates {
		if hasRoom() {
			break
		}
		if candidate.ledger == c.ledger || candidate.ledger.wouldBorrow(short) {
			candidate.ledger.used.add(candidate.held, -1)
			chosen = append(chosen, candidate)
		}
	}
	if !hasRoom() {
		return nil
	}
	for i := len(chosen) - 2; i >= 0; i-- {
		victim := chosen[i]
		if victim.ledger.used.add(victim.held, 1); hasRoom() {
			chosen = slices.Delete(chosen, i, i+1)
		} else {
			victim.ledger.used.add(victim.held, -1)
		}
	}
	return chosen
}

func holdsAny(holder *claim, slots usage) bool {
	for s := range slots {
		if holder.held[s] > 0 {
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
