package check

import (
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// contended is what a row gets when all want everything.
type contended struct {
	// amounts is nil if Kueue did not confirm them.
	amounts capacity.Amounts
	// firstCome is set if it may get more, of spare quota that goes to whoever asks first.
	firstCome bool
	// sharedBy counts the LocalQueues that get the amounts together.
	sharedBy int
	// percent is its part of its ClusterQueue's, if admission fair sharing decides that. Otherwise it is negative.
	percent float64
	// limit says what, besides Kueue's quota, takes from the amounts.
	limit string
}

// contender is one ClusterQueue on one flavor, which wants all that it can get.
type contender struct {
	rows []*row
	// wants are the resources that it competes for.
	wants []corev1.ResourceName
	// byLuck is the part of its usage that another queue could as well have got.
	byLuck    capacity.Amounts
	firstCome bool
}

// contention works out what each contender should get.
type contention struct {
	contenders []*contender
	ofQueue    map[*holder][]*contender
	used       ledger
	// taken sums what all contenders have of each pool, in whichever tree. Room is the most of it that any of them can reach.
	taken, room map[pool]int64
}

func newContention(rows []*row, isFair bool) *contention {
	c := &contention{ofQueue: map[*holder][]*contender{}, used: ledger{}, taken: map[pool]int64{}, room: map[pool]int64{}}
	var roots []*holder
	for _, rows := range byQuota(rows) {
		r := rows[0]
		each := &contender{rows: rows, byLuck: capacity.Amounts{}}
		each.wants = slices.DeleteFunc(resourcesOf(withoutZeros(r.limited(r.most))), r.followsOthers)
		c.contenders, c.ofQueue[r.queue] = append(c.contenders, each), append(c.ofQueue[r.queue], each)
		if !slices.Contains(roots, r.queue.root()) {
			roots = append(roots, r.queue.root())
		}
		for _, name := range each.wants {
			c.take(each, name, min(c.available(each, name, nil), r.nominal[name]))
			c.room[r.pool(name)] = max(c.room[r.pool(name)], r.room[name])
		}
	}
	for _, root := range roots {
		if isFair {
			c.shareFairly(root)
		} else {
			c.shareByArrival(root)
		}
	}
	return c
}

// followsOthers reports whether the use of a resource follows from that of others, so that nobody competes for it.
func (r *row) followsOthers(name corev1.ResourceName) bool {
	return name == corev1.ResourcePods || slices.ContainsFunc(r.policy.Resources.Transformations, func(t transformation) bool {
		_, isOutput := t.Outputs[name]
		return isOutput && t.Input != name && r.alone().rowOf(t.Input) != nil
	})
}

// available is how much more a contender can get. If top is not nil, it borrows only from below that cohort.
func (c *contention) available(of *contender, name corev1.ResourceName, top *holder) int64 {
	r := of.rows[0]
	var limit *account
	if top != nil {
		limit = top.account(r.pool(name))
	}
	amount := min(c.used.availableWithin(r.account(name), limit), maxAmount)
	if room, isOnNodes := r.room[name]; isOnNodes && r.hasTopology() {
		amount = max(min(amount, room-c.taken[r.pool(name)]), 0)
	}
	if len(r.policy.Resources.Transformations) > 0 {
		amount = c.used.affordable(r, capacity.Amounts{name: amount})[name]
	}
	return wholeUnits(name, amount)
}

func (c *contention) take(by *contender, name corev1.ResourceName, amount int64) {
	r := by.rows[0]
	c.used.charge(r, name, amount)
	c.taken[r.pool(name)] += amount
}

// shareByArrival hands out the spare quota where there is no fair sharing. Kueue prefers work that borrows from a nearer cohort, so those come first.
// If a cohort's spare quota is less than its queues can take, it goes to whoever asks first.
func (c *contention) shareByArrival(root *holder) {
	for _, cohort := range root.subtree() {
		type bid struct {
			*contender
			name   corev1.ResourceName
			amount int64
		}
		var bids []bid
		for _, queue := range cohort.subtree() {
			for _, each := range c.ofQueue[queue] {
				for _, name := range each.wants {
					if amount := c.available(each, name, cohort); amount > 0 {
						bids = append(bids, bid{each, name, amount})
					}
				}
			}
		}
		isScarce := map[pool]bool{}
		for i, b := range bids {
			bids[i].amount = c.available(b.contender, b.name, cohort)
			c.take(b.contender, b.name, bids[i].amount)
			if bids[i].amount < b.amount {
				isScarce[b.rows[0].pool(b.name)] = true
			}
		}
		for _, b := range bids {
			if isScarce[b.rows[0].pool(b.name)] {
				b.byLuck[b.name] += b.amount
				b.firstCome = true
			}
		}
	}
}

// usage is what a contender should get of the resources that it wants.
func (c *contention) usage(of *contender) capacity.Amounts {
	amounts := capacity.Amounts{}
	for _, name := range of.wants {
		amounts[name] = c.used[of.rows[0].account(name)]
	}
	return amounts
}

// probes returns a probe for each contender's usage, and the ledger of them all. More has one more unit for each that should get no more.
func (c *contention) probes() (probes, more []*probe, submitted ledger) {
	var amounts []capacity.Amounts
	for i, each := range c.contenders {
		amounts = append(amounts, c.usage(each))
		probes = append(probes, each.rows[0].exactProbe(amounts[i]))
	}
	pinToNodes(probes, amounts)
	submitted = ledger{}
	for _, p := range probes {
		submitted.book(p, 1)
	}
	for _, each := range c.contenders {
		if r := each.rows[0]; r.queue.parent != nil && len(each.wants) > 0 {
			name := each.wants[len(each.wants)-1]
			if extra := r.exactProbe(capacity.Amounts{name: unitOf(name)}); !submitted.fits(extra) {
				more = append(more, extra)
			}
		}
	}
	return probes, more, submitted
}

// measureContention has all queues take what they should get when all want everything. Kueue must admit that, and no more.
// Under fair sharing it must also give each queue the weighted share that the amounts were chosen by.
func (m *measurer) measureContention(ctx context.Context) error {
	c := newContention(m.running(), m.policy.FairSharing != nil)
	probes, more, submitted := c.probes()
	for batch := range slices.Chunk(probes, rowsAtOnce) {
		if err := m.kueue.ask(ctx, batch...); err != nil {
			return err
		}
		m.done.Add(int64(len(batch)))
	}
	doubts, err := m.checkWeightedShares(ctx, c, submitted)
	if err != nil {
		return err
	}
	if err := m.askOneOfEachQueue(ctx, more); err != nil {
		return err
	}
	for _, p := range more {
		if p.admitted {
			doubts[p.row.queue.root()] = fmt.Sprintf("Kueue admitted more work of the %s than its quotas imply", p.row.queue.document)
		}
	}
	for _, p := range probes {
		if !p.admitted {
			doubts[p.row.queue.root()] = fmt.Sprintf("Kueue did not admit %s for the %s: %s", describe(p.total()), p.row.queue.document, p.refusal)
		}
	}
	if err := m.kueue.withdraw(ctx, probes...); err != nil {
		return err
	}
	parts, err := m.measureLocalShares(ctx)
	if err != nil {
		return err
	}
	for _, each := range c.contenders {
		root := each.rows[0].queue.root()
		if doubt := doubts[root]; doubt != "" {
			m.warnf(findingID("contention-not-measured", root.name), root.position(), "what the queues of %s get when all want everything was not measured, because %s", root.name, doubt)
		}
		for _, r := range each.rows {
			r.contended = &contended{percent: -1}
			if doubts[root] == "" {
				r.contended = c.resultOf(each, r, parts)
			}
		}
	}
	return nil
}

// checkWeightedShares compares each queue's share with the one that Kueue reports. It returns, by the root of each tree, where they differ.
func (m *measurer) checkWeightedShares(ctx context.Context, c *contention, submitted ledger) (map[*holder]string, error) {
	doubts := map[*holder]string{}
	if m.policy.FairSharing == nil {
		return doubts, nil
	}
	queues := slices.DeleteFunc(byName(m.clusterQueues), func(queue *holder) bool { return c.ofQueue[queue] == nil || queue.parent == nil })
	lendable := lendables{}
	expected := func(queue *holder) float64 { return lendable.shareOf(submitted, queue, nil, 0).reported() }
	reported := func(queue *holder) float64 {
		return float64(m.kueue.queueStatus(queue.name, "fairSharing", "weightedShare"))
	}
	agrees := func(i int) bool { return math.Abs(expected(queues[i])-reported(queues[i])) <= 1 }
	if err := m.kueue.awaitAll(ctx, patience, len(queues), agrees); err != nil {
		return nil, err
	}
	for i, queue := range queues {
		if !agrees(i) {
			doubts[queue.root()] = fmt.Sprintf("Kueue gives the %s a weighted share of %.0f, where its weight implies %.0f", queue.document, reported(queue), expected(queue))
		}
	}
	return doubts, nil
}

// resultOf words a contender's amounts for one of its rows. Parts has the part of each LocalQueue under admission fair sharing.
func (c *contention) resultOf(each *contender, r *row, parts map[*localQueue]float64) *contended {
	result := &contended{amounts: capacity.Amounts{}, firstCome: each.firstCome, sharedBy: len(each.rows), percent: -1}
	part, hasPart := parts[r.local]
	if hasPart {
		result.sharedBy, result.percent = 1, 100*part
	}
	for _, name := range resourcesOf(withoutZeros(r.limited(r.most))) {
		if name == corev1.ResourcePods {
			continue
		}
		amount := c.used[r.account(name)] - each.byLuck[name]
		if hasPart {
			amount = partOf(name, amount, part)
		}
		if room, isOnNodes := r.room[name]; isOnNodes && amount > 0 && (amount > room || c.taken[r.pool(name)] > c.room[r.pool(name)]) {
			result.limit = "more than the nodes hold"
		}
		if total, isLimited := r.rules.total[name]; isLimited && total < amount {
			amount, result.limit = total, limitResourceQuota
		}
		result.amounts[name] = amount
	}
	if lacking := c.lackingBasic(r); lacking != "" && len(withoutZeros(result.amounts)) > 0 {
		return &contended{amounts: capacity.Amounts{}, percent: -1, limit: fmt.Sprintf("no %s is left", lacking)}
	}
	return result
}

// lackingBasic returns CPU or memory if the others leave the row's queue none of it. The queue can then start no pod.
func (c *contention) lackingBasic(r *row) corev1.ResourceName {
	for _, name := range basics {
		sources := slices.DeleteFunc(slices.Clone(c.ofQueue[r.queue]), func(each *contender) bool {
			first := each.rows[0]
			return !first.covers(name) || r.covers(name) && first.flavor != r.flavor
		})
		if len(sources) > 0 && !slices.ContainsFunc(sources, func(each *contender) bool {
			return each.firstCome || !slices.Contains(each.wants, name) || c.used[each.rows[0].account(name)] > 0
		}) {
			return name
		}
	}
	return ""
}
