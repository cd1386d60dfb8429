package checker

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// higherPriority is the priority of the second attempt to reclaim quota, which follows if a queue could not preempt work of equal priority.
const higherPriority = 1000

// reclaim records whether a row gets a quota back after other queues have borrowed it.
type reclaim struct {
	// owner is the row's ClusterQueue, or a Cohort above it.
	owner   *member
	amounts capacity.Amounts
	verdict string
	// borrows are the resources that the preemptor's pods also need, and must borrow from outside the owner.
	borrows []corev1.ResourceName
	// borrowers are the probes that held the quota, and preemptor is the probe that asked for it back.
	borrowers []*probe
	preemptor *probe
}

// measureReclaim finds out, for each flavor of each cohort tree, which queues get their quota back from borrowers.
func (m *measurer) measureReclaim(ctx context.Context) error {
	compete := func(a, b []*row) bool { return a[0].queue.Root() == b[0].queue.Root() && a[0].flavor == b[0].flavor }
	for _, queues := range lists.Group(byQuota(m.measurableRows()), compete) {
		if err := (&reclaimTest{measurer: m, queues: queues, used: kueue.Usage{}}).run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// reclaimTest measures the queues that share a flavor in one cohort tree.
type reclaimTest struct {
	*measurer
	// queues has the rows of each ClusterQueue. Only the first row of each submits probes.
	queues [][]*row
	// admitted are the probes that hold quota. They are kept from one step to the next, so that a step has to submit only a few new probes.
	admitted []*probe
	used     kueue.Usage
}

// reclaimStep is one queue's attempt to take back one quota.
type reclaimStep struct {
	rows []*row
	*reclaim
}

func (step reclaimStep) contested() string {
	return capacity.JoinNames(capacity.Names(step.amounts), ",")
}

// reclaimsOf lists what a row should get back: its own quota, and that of each Cohort above it except the root.
func reclaimsOf(r *row) []reclaim {
	// path sums the nominal quotas from the queue up to the owner.
	found, path := []reclaim{}, capacity.Amounts{}
	for owner := r.queue; owner != nil && (owner == r.queue || owner.Parent != nil); owner = owner.Parent {
		amounts, hasOwn := capacity.Amounts{}, false
		for name := range r.nominal {
			own := owner.Quota(r.flavorResource(name))
			path[name] += own.Nominal
			amounts[name] = capacity.WholeUnits(name, min(path[name], kueue.Usage(nil).AvailableWithin(r.quota(name), own)))
			hasOwn = hasOwn || own.Nominal > 0
		}
		amounts = capacity.WithoutZeros(r.limited(amounts))
		// Every probe uses some of the quota for pods, so measure that quota only if the flavor has no other.
		if len(r.nominal) > 1 {
			delete(amounts, corev1.ResourcePods)
		}
		// For a topology-aware flavor, ask only for devices, or else only for CPU. Such pods fit wherever the borrower's pods were, and larger pods may not.
		if devices := capacity.Only(amounts, capacity.IsDevice); r.hasTopology() && len(devices) > 0 {
			amounts = devices
		} else if cpu := amounts[corev1.ResourceCPU]; r.hasTopology() && cpu > 0 {
			amounts = capacity.Amounts{corev1.ResourceCPU: cpu}
		}
		if hasOwn && len(amounts) > 0 {
			found = append(found, reclaim{owner: owner, amounts: amounts})
		}
	}
	return found
}

func (t *reclaimTest) run(ctx context.Context) error {
	var steps []reclaimStep
	// left counts the remaining steps of each queue.
	reclaims, left := map[*row][]reclaim{}, map[*row]int{}
	finish := func(rows []*row) {
		for _, r := range rows {
			r.reclaims = reclaims[rows[0]]
		}
		t.done.Add(int64(len(rows)))
	}
	for _, rows := range t.queues {
		r := rows[0]
		reclaims[r] = reclaimsOf(r)
		if left[r] = len(reclaims[r]); left[r] == 0 {
			finish(rows)
		}
		for i := range reclaims[r] {
			steps = append(steps, reclaimStep{rows, &reclaims[r][i]})
		}
	}
	// Sort the steps for the same resources next to each other, so that they can share their borrowers.
	slices.SortStableFunc(steps, func(a, b reclaimStep) int {
		return cmp.Or(cmp.Compare(a.contested(), b.contested()), cmp.Compare(a.owner.Name, b.owner.Name))
	})
	for i, step := range steps {
		// Remove all borrowers when the contested resources change. Borrowers must hold nothing else, so that the preemptor can still borrow CPU.
		keepsOthers := i > 0 && step.contested() == steps[i-1].contested()
		if err := t.removeIf(ctx, func(p *probe) bool { return !keepsOthers || step.owner.Contains(p.row.queue) }); err != nil {
			return err
		}
		if err := t.runStep(ctx, step); err != nil {
			return err
		}
		if left[step.rows[0]]--; left[step.rows[0]] == 0 {
			finish(step.rows)
		}
	}
	return t.removeIf(ctx, func(*probe) bool { return true })
}

func (t *reclaimTest) removeIf(ctx context.Context, match func(*probe) bool) error {
	removed := lists.Filter(t.admitted, match)
	for _, p := range removed {
		p.addTo(t.used, -1)
	}
	t.admitted = slices.DeleteFunc(t.admitted, match)
	return t.cluster.remove(ctx, removed...)
}

func (t *reclaimTest) keep(p *probe) {
	t.admitted = append(t.admitted, p)
	p.addTo(t.used, 1)
}

// runStep makes the other queues borrow all they can, and then submits work for the owner's quota.
func (t *reclaimTest) runStep(ctx context.Context, step reclaimStep) error {
	r := step.rows[0]
	step.verdict = check.NotMeasured
	if !slices.ContainsFunc(t.queues, func(rows []*row) bool { return !step.owner.Contains(rows[0].queue) }) {
		step.verdict = t.unlentVerdict(step)
		return nil
	}
	if r.hasTopology() && r.room.Lacks(capacity.Only(step.amounts, func(name corev1.ResourceName) bool { return !r.quotaOnly.Has(name) })) != "" {
		// The quota does not fit the nodes, so Kueue would never admit it. The "Guaranteed" column reports that problem.
		return nil
	}
	allTaken, err := t.borrowAll(ctx, step)
	if err != nil {
		return err
	}
	isLent := t.available(r, step.amounts).Lacks(step.amounts) != ""
	step.borrowers = slices.Clone(t.admitted)
	for _, priority := range []int32{0, higherPriority} {
		step.preemptor = r.realisticProbe(r.affordable(nil, step.amounts))
		step.preemptor.priority = priority
		victims, err := t.cluster.submitPreemptor(ctx, step.preemptor, t.admitted)
		if err != nil {
			return err
		}
		t.keep(step.preemptor)
		isKept := step.preemptor.admitted && priority == 0
		if err := t.removeIf(ctx, func(p *probe) bool { return slices.Contains(victims, p) || p == step.preemptor && !isKept }); err != nil {
			return err
		}
		switch {
		case !step.preemptor.admitted && isLent && step.preemptor.fits(nil):
			step.verdict = check.No
		case !step.preemptor.admitted:
			// The borrowers are not the reason, so the verdict stays "not measured".
		case len(victims) > 0 && priority == 0:
			step.verdict = check.Yes
		case len(victims) > 0:
			step.verdict = fromLowerPriority
		case allTaken:
			step.verdict = t.unlentVerdict(step)
		}
		if step.preemptor.admitted {
			break
		}
	}
	step.borrows = borrowedBy(step.preemptor, step.owner)
	return nil
}

// unlentVerdict returns the verdict for quota that no queue borrowed. That is "not lent", or "not measured" if a queue that is held or cannot run now could
// borrow the quota later.
func (t *reclaimTest) unlentVerdict(step reclaimStep) string {
	r := step.rows[0]
	for _, other := range t.rows {
		isIdle := other.runs == check.Held || other.runs == check.No
		if !isIdle || other.flavor != r.flavor || other.queue.Root() != r.queue.Root() || step.owner.Contains(other.queue) {
			continue
		}
		for name := range step.amounts {
			if own := step.owner.Quota(r.flavorResource(name)); own.Lendable() > 0 && other.maxQuota[name] > other.nominal[name] {
				return check.NotMeasured
			}
		}
	}
	return check.NotLent
}

// borrowedBy returns the resources of a probe that must come from outside the owner.
func borrowedBy(preemptor *probe, owner *member) (names []corev1.ResourceName) {
	charges := preemptor.charges()
	for _, fr := range preemptor.row.queue.FlavorResources() {
		if charges[preemptor.row.queue.Quota(fr)] > owner.Quota(fr).Subtree {
			names = append(names, fr.Resource)
		}
	}
	return names
}

// borrowAll makes each other queue use its nominal quota, and then all that it can borrow. It reports whether Kueue admitted all of that.
func (t *reclaimTest) borrowAll(ctx context.Context, step reclaimStep) (allTaken bool, _ error) {
	before := len(t.admitted)
	for _, mayBorrow := range []bool{false, true} {
		for _, rows := range t.queues {
			other := rows[0]
			if step.owner.Contains(other.queue) {
				continue
			}
			amounts := t.available(other, step.amounts)
			for name := range amounts {
				if !mayBorrow {
					amounts[name] = min(amounts[name], other.nominal[name]-t.used[other.quota(name)])
				}
			}
			if amounts = capacity.WithoutZeros(amounts); len(amounts) > 0 {
				t.keep(other.quotaProbe(amounts))
			}
		}
	}
	asked := slices.Clone(t.admitted[before:])
	if err := t.cluster.submitWorkloads(ctx, asked...); err != nil {
		return false, err
	}
	isRefused := func(p *probe) bool { return !p.admitted }
	return !slices.ContainsFunc(asked, isRefused), t.removeIf(ctx, isRefused)
}

// available returns how much more a row should get now of the contested resources.
func (t *reclaimTest) available(r *row, contested capacity.Amounts) capacity.Amounts {
	amounts := capacity.Amounts{}
	for name := range contested {
		if !r.covers(name) || slices.Contains(r.unusable, name) {
			continue
		}
		amounts[name] = min(t.used.Available(r.quota(name)), kueue.MaxAmount)
		if room, isOnNodes := r.room[name]; isOnNodes && r.hasTopology() && amounts[name] > 0 {
			room -= lists.Sum(t.admitted, func(p *probe) int64 { return p.total()[name] })
			amounts[name] = max(min(amounts[name], room), 0)
		}
		amounts[name] = capacity.WholeUnits(name, amounts[name])
	}
	return r.affordable(t.used, amounts)
}
