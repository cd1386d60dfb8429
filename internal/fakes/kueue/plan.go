package kueue

import (
	"cmp"
	"slices"
)

// decision is the scheduler's result for one waiting Workload.
type decision struct {
	*workloadInfo
	assignment
	victims []*workloadInfo
}

func (d decision) admits() bool { return d.fit >= byBorrowing }

func byQueueOrder(a, b *workloadInfo) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.arrival, b.arrival))
}

// plan runs Kueue's scheduling cycles until no queue has a head left to try.
func (p planner) plan(queues []*queueSnapshot) []decision {
	var decisions []decision
	for _, q := range queues {
		slices.SortFunc(q.waiting, func(a, b *workloadInfo) int { return cmp.Or(trueFirst(a.sticky, b.sticky), byQueueOrder(a, b)) })
	}
	for {
		// 1. Take the head of every queue, and assign it flavors.
		var heads []decision
		for _, q := range queues {
			if len(q.waiting) > 0 {
				heads = append(heads, decision{workloadInfo: q.waiting[0], assignment: p.assign(q.waiting[0])})
			}
		}
		if len(heads) == 0 {
			return decisions
		}
		// 2. Put the heads that need not borrow first.
		slices.SortFunc(heads, func(a, b decision) int {
			return cmp.Or(trueFirst(a.fit != byBorrowing, b.fit != byBorrowing), byQueueOrder(a.workloadInfo, b.workloadInfo))
		})
		// 3. Decide on each. All but the first are assigned again, because an earlier head may have taken their quota.
		for i, head := range heads {
			if i > 0 {
				head.assignment = p.assign(head.workloadInfo)
			}
			decisions = append(decisions, p.decide(head))
		}
	}
}

// decide takes a head off its queue, and admits it, picks victims for it or leaves it waiting.
func (p planner) decide(head decision) decision {
	q := head.queue
	q.waiting = q.waiting[1:]
	if head.fit == byPreempting {
		head.victims = p.victims(head.workloadInfo, head.usage)
	}
	strict := q.spec.QueueingStrategy == "StrictFIFO"
	switch {
	case head.admits():
		head.held = head.usage
		q.used.add(head.usage, 1)
	case len(head.victims) > 0:
		// Reserve the quota that the victims will free, so that no other Workload takes it.
		q.used.add(head.usage, 1)
		q.waiting = nil
	case strict && !p.has(overtakeStrictHead), !strict && p.has(blockBehindHead):
		// The head does not fit, and blocks the Workloads behind it.
		q.waiting = nil
	}
	return head
}
