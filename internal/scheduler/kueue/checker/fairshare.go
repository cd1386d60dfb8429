package checker

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// candidate is the next amount that a queue would borrow. It includes the weighted share that the queue, or a cohort above it, would then have.
type candidate struct {
	by     *contender
	name   corev1.ResourceName
	amount int64
	share  kueue.WeightedShare
}

// fairSharing distributes a tree's spare quota in small steps, each to the queue that Kueue would admit next.
// A busy cluster converges on this result as work ends and new work starts.
type fairSharing struct {
	*contention
	steps map[corev1.ResourceName]int64
	// candidates caches the candidate of each queue. It is nil for a queue that can borrow nothing more.
	candidates map[*member]*candidate
}

func (c *contention) shareFairly(root *member) {
	if len(root.Children) == 0 {
		return
	}
	f := &fairSharing{contention: c, steps: map[corev1.ResourceName]int64{}, candidates: map[*member]*candidate{}}
	spare, members := map[corev1.ResourceName]int64{}, root.Subtree()
	for _, fr := range root.TreeFlavorResources() {
		unused := root.Quota(fr).Total
		for _, m := range members {
			if len(m.Children) == 0 {
				unused -= c.used[m.Quota(fr)]
			}
		}
		spare[fr.Resource] += unused
	}
	for name, amount := range spare {
		f.steps[name] = stepFor(name, amount/int64(len(members)))
	}
	for _, m := range members {
		f.candidates[m] = f.candidateOf(m)
	}
	for winner := f.winnerBelow(root); winner != nil; winner = f.winnerBelow(root) {
		// Check again, because other queues may have taken the quota since the candidate was cached.
		if f.available(winner.by, winner.name, nil) >= winner.amount {
			f.take(winner.by, winner.name, winner.amount)
		}
		queue := winner.by.rows[0].queue
		f.candidates[queue] = f.candidateOf(queue)
	}
}

// stepFor returns a round step size that divides even, which is one member's equal part of the spare quota, into 8 to 256 steps.
func stepFor(name corev1.ResourceName, even int64) int64 {
	const minSteps, maxSteps = 8, 256
	step := max(capacity.RoundStep(name), capacity.UnitOf(name))
	for even/step > maxSteps {
		step *= 2
	}
	for even/step < minSteps && step%(2*capacity.UnitOf(name)) == 0 && step > capacity.SmallAmount(name) {
		step /= 2
	}
	return step
}

// candidateOf returns a queue's next candidate. It chooses the resource of which the queue has borrowed the least, in the first flavor that has some left. As a
// result, the queue borrows all its resources in proportion.
func (f *fairSharing) candidateOf(queue *member) *candidate {
	var best *candidate
	var lowest float64
	var seen []corev1.ResourceName
	for _, each := range f.ofQueue[queue] {
		for _, name := range each.wants {
			amount := min(f.available(each, name, nil), f.steps[name])
			if amount == 0 || slices.Contains(seen, name) {
				continue
			}
			seen = append(seen, name)
			quota := each.rows[0].quota(name)
			if ratio := queue.BorrowedRatios(f.used, quota, amount)[name]; best == nil || ratio < lowest {
				best, lowest = &candidate{by: each, name: name, amount: amount, share: queue.Share(f.used, quota, amount)}, ratio
			}
		}
	}
	return best
}

// winnerBelow chooses the next candidate as Kueue does: each cohort takes the candidate of the child that has the lowest share.
func (f *fairSharing) winnerBelow(cohort *member) (winner *candidate) {
	for _, child := range cohort.Children {
		next := f.candidates[child]
		if below := f.winnerBelow(child); below != nil {
			share := child.Share(f.used, child.Quota(below.by.rows[0].flavorResource(below.name)), below.amount)
			next = &candidate{by: below.by, name: below.name, amount: below.amount, share: share}
		}
		if next != nil && (winner == nil || next.share.Compare(winner.share) < 0) {
			winner = next
		}
	}
	return winner
}
