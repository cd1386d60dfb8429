package kueue

import (
	"cmp"
	"slices"
)

// victims returns the Workloads to evict so that wanted fits, chosen in Kueue's order. It returns nil if eviction does not help.
func (p planner) victims(info *workloadInfo, wanted usage) []*workloadInfo {
	// short has a key for each resource that is lacking.
	// Its amounts are zero, so wouldBorrow(short) reports whether a queue is already borrowing any of those resources.
	short := usage{}
	for fr, amount := range wanted {
		if amount <= info.queue.available(fr) {
			continue
		}
		if amount > info.queue.quotas[fr].nominal {
			return nil
		}
		short[fr] = 0
	}
	candidates := p.candidates(info, short)
	// A queue may evict from other queues only if it stays within its nominal quota. Otherwise it evicts only its own Workloads.
	if chosen := minimalVictims(info, candidates, short, func() bool { return info.queue.fits(wanted) && !info.queue.wouldBorrow(wanted) }); chosen != nil {
		return chosen
	}
	own := slices.DeleteFunc(candidates, func(other *workloadInfo) bool { return other.queue != info.queue })
	return minimalVictims(info, own, short, func() bool { return info.queue.fits(wanted) })
}

// candidates returns the admitted Workloads that the preemption policies let a Workload evict, in the order of eviction.
func (p planner) candidates(info *workloadInfo, short usage) []*workloadInfo {
	var candidates []*workloadInfo
	for _, member := range info.queue.cohort {
		policy := info.queue.spec.Preemption.WithinClusterQueue
		if member != info.queue {
			policy = info.queue.spec.Preemption.ReclaimWithinCohort
		}
		if policy == "Never" || policy == "" || member != info.queue && p.has(neverReclaim) {
			continue
		}
		for _, holder := range member.holders {
			newerEqual := policy == "LowerOrNewerEqualPriority" && holder.priority == info.priority && holder.arrival > info.arrival
			if (policy == "Any" || holder.priority < info.priority || newerEqual) && holdsAny(holder, short) {
				candidates = append(candidates, holder)
			}
		}
	}
	direction := 1
	if p.has(preemptHighestFirst) {
		direction = -1
	}
	slices.SortFunc(candidates, func(a, b *workloadInfo) int {
		return cmp.Or(
			trueFirst(a.evicted, b.evicted), trueFirst(a.queue != info.queue, b.queue != info.queue),
			direction*cmp.Compare(a.priority, b.priority), cmp.Compare(b.admittedAt, a.admittedAt), cmp.Compare(b.arrival, a.arrival),
		)
	})
	return candidates
}

// minimalVictims removes candidates in order until fits is true, and then restores those that need not be evicted.
// It restores the usage of all queues before it returns.
func minimalVictims(info *workloadInfo, candidates []*workloadInfo, short usage, fits func() bool) []*workloadInfo {
	var chosen []*workloadInfo
	defer func() {
		for _, victim := range chosen {
			victim.queue.used.add(victim.held, 1)
		}
	}()
	for _, candidate := range candidates {
		if fits() {
			break
		}
		if candidate.queue == info.queue || candidate.queue.wouldBorrow(short) {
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

func holdsAny(holder *workloadInfo, resources usage) bool {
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
