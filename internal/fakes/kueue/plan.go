package kueue

import (
	"cmp"
	"slices"
)

// decision is what becomes of one waiting claim.
type decision struct {
	claim *claim
	assignment
	victims []*claim
}

func (d decision) admits() bool { return d.fit >= byBorrowing }

func byTurn(a, b *claim) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.arrival, b.arrival))
}

// plan goes through Kueue's cycles until no queue has a head left to try. Each cycle takes
// one head from every queue, and serves first those that need not borrow.
func (p planner) plan(ledgers []*ledger) []decision {
	var decisions []decision
	for _, l := range ledgers {
		slices.SortFunc(l.waiting, byTurn)
	}
	for {
		var heads []decision
		for _, l := range ledgers {
			if len(l.waiting) > 0 {
				heads = append(heads, decision{claim: l.waiting[0], assignment: p.assign(l.waiting[0])})
			}
		}
		if len(heads) == 0 {
			return decisions
		}
		slices.SortFunc(heads, func(a, b decision) int {
			return cmp.Or(trueFirst(a.fit != byBorrowing, b.fit != byBorrowing), byTurn(a.claim, b.claim))
		})
		for i, head := range heads {
			if i > 0 {
				head.assignment = p.assign(head.claim)
			}
			decisions = append(decisions, p.decide(head))
		}
	}
}

func (p planner) decide(head decision) decision {
	c, l := head.claim, head.claim.ledger
	l.waiting = l.waiting[1:]
	if head.fit == byPreempting {
		head.victims = p.victims(c, head.usage)
	}
	strict := l.spec.QueueingStrategy == "StrictFIFO"
	switch {
	case head.admits():
		c.held = head.usage
		l.used.add(c.held, 1)
	case len(head.victims) > 0:
		// The room that the victims leave is spoken for.
		l.used.add(head.usage, 1)
		l.waiting = nil
	case strict && !p.has(overtakeStrictHead), !strict && p.has(blockBehindHead):
		l.waiting = nil
	}
	return head
}
