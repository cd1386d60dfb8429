package check

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// weightedShare is Kueue's measure of how much a holder has borrowed. Spare quota goes to the holder whose share would be the lowest.
type weightedShare struct {
	// ratio is the largest part of any resource that it has borrowed, in thousandths of what can be lent.
	ratio, weight float64
}

func (s weightedShare) value() float64 {
	if s.ratio == 0 {
		return 0
	}
	return s.ratio / s.weight
}

// compare puts a holder of weight zero behind all others.
func (s weightedShare) compare(other weightedShare) int {
	if s.weight == 0 && other.weight == 0 {
		return cmp.Compare(s.ratio, other.ratio)
	}
	return cmp.Compare(s.value(), other.value())
}

// reported is the number in a ClusterQueue's status.
func (s weightedShare) reported() float64 { return min(math.Ceil(s.value()), math.MaxInt64) }

func weightOf(weight *resource.Quantity) float64 {
	if weight == nil {
		return 1
	}
	return weight.AsApproximateFloat64()
}

// lendables caches what each cohort can lend to its children.
type lendables map[*holder]*lendable

type lendable struct {
	// pools are all of its tree, and amounts sums them over the flavors.
	pools   []pool
	amounts map[corev1.ResourceName]float64
}

func (l lendables) of(cohort *holder) *lendable {
	if l[cohort] == nil {
		found := &lendable{amounts: map[corev1.ResourceName]float64{}}
		for _, h := range cohort.root().subtree() {
			for _, p := range h.pools() {
				if !slices.Contains(found.pools, p) {
					found.pools = append(found.pools, p)
					found.amounts[p.resource] += float64(ledger(nil).available(cohort.account(p)))
				}
			}
		}
		l[cohort] = found
	}
	return l[cohort]
}

// ratiosOf returns the part of each resource that a holder has borrowed, if it used an amount more of one account.
func (l lendables) ratiosOf(used ledger, h *holder, more *account, amount int64) map[corev1.ResourceName]float64 {
	lendable, ratios := l.of(h.parent), map[corev1.ResourceName]float64{}
	for _, p := range lendable.pools {
		a := h.account(p)
		borrowed := used[a] - a.subtree
		if a == more {
			borrowed += amount
		}
		if borrowed > 0 && lendable.amounts[p.resource] > 0 {
			ratios[p.resource] += 1000 * float64(borrowed) / lendable.amounts[p.resource]
		}
	}
	return ratios
}

func (l lendables) shareOf(used ledger, h *holder, more *account, amount int64) weightedShare {
	share := weightedShare{weight: weightOf(h.spec.FairSharing.Weight)}
	for _, ratio := range l.ratiosOf(used, h, more, amount) {
		share.ratio = max(share.ratio, ratio)
	}
	return share
}

// bid is the next step that a queue would take, and the share that it would give the queue or a cohort above it.
type bid struct {
	by     *contender
	name   corev1.ResourceName
	amount int64
	share  weightedShare
}

// auction hands out a tree's spare quota in small steps, each to the queue that Kueue's fair sharing would admit next.
// That is how the quota comes to be shared as work ends and new work starts.
type auction struct {
	*contention
	lendables
	steps map[corev1.ResourceName]int64
	// bids caches the bid of each queue. It is nil for a queue that can take nothing more.
	bids map[*holder]*bid
}

func (c *contention) shareFairly(root *holder) {
	if len(root.children) == 0 {
		return
	}
	a := &auction{contention: c, lendables: lendables{}, steps: map[corev1.ResourceName]int64{}, bids: map[*holder]*bid{}}
	spare, holders := map[corev1.ResourceName]int64{}, root.subtree()
	for _, p := range a.of(root).pools {
		whole := root.account(p).whole
		for _, h := range holders {
			if len(h.children) == 0 {
				whole -= c.used[h.account(p)]
			}
		}
		spare[p.resource] += whole
	}
	for name, amount := range spare {
		a.steps[name] = stepFor(name, amount/int64(len(holders)))
	}
	for _, h := range holders {
		a.bids[h] = a.bidOf(h)
	}
	for winner := a.winnerBelow(root); winner != nil; winner = a.winnerBelow(root) {
		// A cached bid may be for quota that others have taken since.
		if a.available(winner.by, winner.name, nil) >= winner.amount {
			a.take(winner.by, winner.name, winner.amount)
		}
		queue := winner.by.rows[0].queue
		a.bids[queue] = a.bidOf(queue)
	}
}

// stepFor returns a round amount of which each holder gets some dozens, if it gets an even part of the spare quota.
func stepFor(name corev1.ResourceName, even int64) int64 {
	const fewest, most = 8, 256
	step := max(roundStep(name), unitOf(name))
	for even/step > most {
		step *= 2
	}
	for even/step < fewest && step%(2*unitOf(name)) == 0 && step > smallAmount(name) {
		step /= 2
	}
	return step
}

// bidOf asks for the resource of which the queue has borrowed the least, from the first flavor that has some. So it takes all in proportion.
func (a *auction) bidOf(queue *holder) *bid {
	var best *bid
	var lowest float64
	var seen []corev1.ResourceName
	for _, each := range a.ofQueue[queue] {
		for _, name := range each.wants {
			amount := min(a.available(each, name, nil), a.steps[name])
			if amount == 0 || slices.Contains(seen, name) {
				continue
			}
			seen = append(seen, name)
			account := each.rows[0].account(name)
			if ratio := a.ratiosOf(a.used, queue, account, amount)[name]; best == nil || ratio < lowest {
				best, lowest = &bid{by: each, name: name, amount: amount, share: a.shareOf(a.used, queue, account, amount)}, ratio
			}
		}
	}
	return best
}

// winnerBelow holds Kueue's tournament: each cohort sends up the bid of its child with the lowest share.
func (a *auction) winnerBelow(cohort *holder) (winner *bid) {
	for _, child := range cohort.children {
		candidate := a.bids[child]
		if below := a.winnerBelow(child); below != nil {
			share := a.shareOf(a.used, child, child.account(below.by.rows[0].pool(below.name)), below.amount)
			candidate = &bid{by: below.by, name: below.name, amount: below.amount, share: share}
		}
		if candidate != nil && (winner == nil || candidate.share.compare(winner.share) < 0) {
			winner = candidate
		}
	}
	return winner
}
