package checker

import (
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// contentionResult is what a row gets when all queues want all they can get.
type contentionResult struct {
	// amounts is what the row gets. It is nil if Kueue did not confirm the expected amounts.
	amounts capacity.Amounts
	// firstCome is set if the row may also get spare quota, which goes to the work that arrives first.
	firstCome bool
	// sharedBy is the number of LocalQueues that share the amounts.
	sharedBy int
	// percent is the row's part of its ClusterQueue's amounts under admission fair sharing. Otherwise it is negative.
	percent float64
	// limit names the limit that lowers the amounts, if there is one besides Kueue's quota.
	limit string
}

// contender is one ClusterQueue on one flavor, which wants all that it can get.
type contender struct {
	rows []*row
	// wants are the resources that it competes for.
	wants []corev1.ResourceName
	// firstComeAmounts is the part of the contender's usage that it got only because its work arrived first.
	firstComeAmounts capacity.Amounts
	firstCome        bool
}

// contention works out what each contender should get when all of them compete.
type contention struct {
	contenders []*contender
	ofQueue    map[*member][]*contender
	used       kueue.Usage
	// taken is the usage of all contenders in all cohort trees. room is the largest node capacity that is available to any single contender.
	taken, room map[kueue.FlavorResource]int64
}

func newContention(rows []*row, isFair bool) *contention {
	c := &contention{ofQueue: map[*member][]*contender{}, used: kueue.Usage{}, taken: map[kueue.FlavorResource]int64{}, room: map[kueue.FlavorResource]int64{}}
	var roots []*member
	for _, rows := range byQuota(rows) {
		r := rows[0]
		each := &contender{rows: rows, firstComeAmounts: capacity.Amounts{}}
		each.wants = slices.DeleteFunc(capacity.Names(capacity.WithoutZeros(r.limited(r.maxQuota))), r.isImplied)
		c.contenders, c.ofQueue[r.queue] = append(c.contenders, each), append(c.ofQueue[r.queue], each)
		if !slices.Contains(roots, r.queue.Root()) {
			roots = append(roots, r.queue.Root())
		}
		for _, name := range each.wants {
			c.take(each, name, min(c.available(each, name, nil), r.nominal[name]))
			c.room[r.flavorResource(name)] = max(c.room[r.flavorResource(name)], r.room[name])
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

// isImplied reports whether a resource's usage follows from other requests, like the pod count or a transformation's output. Queues do not compete for it.
func (r *row) isImplied(name corev1.ResourceName) bool {
	return name == corev1.ResourcePods || slices.ContainsFunc(r.policy.Resources.Transformations, func(t transformation) bool {
		_, isOutput := t.Outputs[name]
		return isOutput && t.Input != name && r.alone().rowOf(t.Input) != nil
	})
}

// available returns how much more of a resource a contender can get. If top is not nil, the contender borrows only within that cohort's subtree.
func (c *contention) available(of *contender, name corev1.ResourceName, top *member) int64 {
	r := of.rows[0]
	var limit *kueue.Quota
	if top != nil {
		limit = top.Quota(r.flavorResource(name))
	}
	amount := min(c.used.AvailableWithin(r.quota(name), limit), kueue.MaxAmount)
	if room, isOnNodes := r.room[name]; isOnNodes && r.hasTopology() {
		amount = max(min(amount, room-c.taken[r.flavorResource(name)]), 0)
	}
	if len(r.policy.Resources.Transformations) > 0 {
		amount = r.affordable(c.used, capacity.Amounts{name: amount})[name]
	}
	return capacity.WholeUnits(name, amount)
}

func (c *contention) take(by *contender, name corev1.ResourceName, amount int64) {
	r := by.rows[0]
	r.charge(c.used, name, amount)
	c.taken[r.flavorResource(name)] += amount
}

// shareByArrival distributes the spare quota when fair sharing is off. It starts at the lowest cohorts, since Kueue prefers work that borrows from a nearer one.
// If a cohort has less spare quota than its queues can use, the work that arrives first gets it.
func (c *contention) shareByArrival(root *member) {
	for _, cohort := range root.Subtree() {
		type request struct {
			*contender
			name   corev1.ResourceName
			amount int64
		}
		var requests []request
		for _, queue := range cohort.Subtree() {
			for _, each := range c.ofQueue[queue] {
				for _, name := range each.wants {
					if amount := c.available(each, name, cohort); amount > 0 {
						requests = append(requests, request{each, name, amount})
					}
				}
			}
		}
		isScarce := map[kueue.FlavorResource]bool{}
		for i, req := range requests {
			requests[i].amount = c.available(req.contender, req.name, cohort)
			c.take(req.contender, req.name, requests[i].amount)
			if requests[i].amount < req.amount {
				isScarce[req.rows[0].flavorResource(req.name)] = true
			}
		}
		for _, req := range requests {
			if isScarce[req.rows[0].flavorResource(req.name)] {
				req.firstComeAmounts[req.name] += req.amount
				req.firstCome = true
			}
		}
	}
}

// usage returns the amounts that a contender is expected to get of the resources that it wants.
func (c *contention) usage(of *contender) capacity.Amounts {
	amounts := capacity.Amounts{}
	for _, name := range of.wants {
		amounts[name] = c.used[of.rows[0].quota(name)]
	}
	return amounts
}

// probes returns a probe for each contender's expected usage, and the total usage of those probes. It also returns, in more, probes that Kueue should refuse,
// each of which asks for one unit beyond a contender's usage.
func (c *contention) probes() (probes, more []*probe, submitted kueue.Usage) {
	amounts := lists.Map(c.contenders, c.usage)
	for i, each := range c.contenders {
		probes = append(probes, each.rows[0].quotaProbe(amounts[i]))
	}
	pinToNodes(probes, amounts)
	submitted = kueue.Usage{}
	for _, p := range probes {
		p.addTo(submitted, 1)
	}
	for _, each := range c.contenders {
		if r := each.rows[0]; r.queue.Parent != nil && len(each.wants) > 0 {
			name := each.wants[len(each.wants)-1]
			if extra := r.quotaProbe(capacity.Amounts{name: capacity.UnitOf(name)}); !extra.fits(submitted) {
				more = append(more, extra)
			}
		}
	}
	return probes, more, submitted
}

// measureContention measures the column "When all want". All queues submit their expected amounts, and Kueue must admit those and no more.
// Under fair sharing, Kueue must also report the expected weighted share for each queue.
func (m *measurer) measureContention(ctx context.Context) error {
	c := newContention(m.measurableRows(), m.policy.FairSharing != nil)
	probes, more, submitted := c.probes()
	for batch := range slices.Chunk(probes, batchSize) {
		if err := m.cluster.submitWorkloads(ctx, batch...); err != nil {
			return err
		}
		m.done.Add(int64(len(batch)))
	}
	mismatches, err := m.checkWeightedShares(ctx, c, submitted)
	if err != nil {
		return err
	}
	if err := m.tryOnePerQueue(ctx, more); err != nil {
		return err
	}
	for _, p := range more {
		if p.admitted {
			mismatches[p.row.queue.Root()] = fmt.Sprintf("Kueue admitted more work of the %s than its quotas imply", p.row.queue.Source)
		}
	}
	for _, p := range probes {
		if !p.admitted {
			mismatches[p.row.queue.Root()] = fmt.Sprintf("Kueue did not admit %s for the %s: %s", capacity.Describe(p.total()), p.row.queue.Source, p.pendingReason)
		}
	}
	if err := m.cluster.remove(ctx, probes...); err != nil {
		return err
	}
	parts, err := m.measureLocalShares(ctx)
	if err != nil {
		return err
	}
	for _, each := range c.contenders {
		root := each.rows[0].queue.Root()
		if mismatch := mismatches[root]; mismatch != "" {
			m.Warnf(check.FindingID("contention-not-measured", root.Name), memberPos(root), "what the queues of %s get when all want everything was not measured, because %s", root.Name, mismatch)
		}
		for _, r := range each.rows {
			r.contention = &contentionResult{percent: -1}
			if mismatches[root] == "" {
				r.contention = c.resultOf(each, r, parts)
			}
		}
	}
	return nil
}

// checkWeightedShares compares each queue's share with the one that Kueue reports. It returns a message for the root of each tree in which they differ.
func (m *measurer) checkWeightedShares(ctx context.Context, c *contention, submitted kueue.Usage) (map[*member]string, error) {
	mismatches := map[*member]string{}
	if m.policy.FairSharing == nil {
		return mismatches, nil
	}
	queues := slices.DeleteFunc(byName(m.clusterQueues), func(queue *member) bool { return c.ofQueue[queue] == nil || queue.Parent == nil })
	expected := func(queue *member) float64 { return queue.Share(submitted, nil, 0).Reported() }
	reported := func(queue *member) float64 {
		return float64(m.cluster.queueStatus(queue.Name, "fairSharing", "weightedShare"))
	}
	agrees := func(i int) bool { return math.Abs(expected(queues[i])-reported(queues[i])) <= 1 }
	if err := m.cluster.waitForAll(ctx, stallTimeout, len(queues), agrees); err != nil {
		return nil, err
	}
	for i, queue := range queues {
		if !agrees(i) {
			mismatches[queue.Root()] = fmt.Sprintf("Kueue gives the %s a weighted share of %.0f, where its weight implies %.0f", queue.Source, reported(queue), expected(queue))
		}
	}
	return mismatches, nil
}

// resultOf returns a contender's result for one of its rows. parts has the fraction of each LocalQueue under admission fair sharing.
func (c *contention) resultOf(each *contender, r *row, parts map[*localQueue]float64) *contentionResult {
	result := &contentionResult{amounts: capacity.Amounts{}, firstCome: each.firstCome, sharedBy: len(each.rows), percent: -1}
	part, hasPart := parts[r.local]
	if hasPart {
		result.sharedBy, result.percent = 1, 100*part
	}
	for _, name := range capacity.Names(capacity.WithoutZeros(r.limited(r.maxQuota))) {
		if name == corev1.ResourcePods {
			continue
		}
		amount := c.used[r.quota(name)] - each.firstComeAmounts[name]
		if hasPart {
			amount = partOf(name, amount, part)
		}
		if room, isOnNodes := r.room[name]; isOnNodes && amount > 0 && (amount > room || c.taken[r.flavorResource(name)] > c.room[r.flavorResource(name)]) {
			result.limit = "more than the nodes hold"
		}
		if total, isLimited := r.rules.total[name]; isLimited && total < amount {
			amount, result.limit = total, limitResourceQuota
		}
		result.amounts[name] = amount
	}
	if lacking := c.lackingBasic(r); lacking != "" && len(capacity.WithoutZeros(result.amounts)) > 0 {
		return &contentionResult{amounts: capacity.Amounts{}, percent: -1, limit: fmt.Sprintf("no %s is left", lacking)}
	}
	return result
}

// lackingBasic returns CPU or memory if the other queues use all of it, so that the row's queue can start no pod. Otherwise it returns "".
func (c *contention) lackingBasic(r *row) corev1.ResourceName {
	for _, name := range capacity.Basics {
		sources := slices.DeleteFunc(slices.Clone(c.ofQueue[r.queue]), func(each *contender) bool {
			first := each.rows[0]
			return !first.covers(name) || r.covers(name) && first.flavor != r.flavor
		})
		if len(sources) > 0 && !slices.ContainsFunc(sources, func(each *contender) bool {
			return each.firstCome || !slices.Contains(each.wants, name) || c.used[each.rows[0].quota(name)] > 0
		}) {
			return name
		}
	}
	return ""
}
