package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// maxPods limits the pods of one round. A LimitRange with a small maximum can make a round need more.
const maxPods = 10_000

// round is a set of guarantees that are measured at the same time.
type round struct {
	*measurer
	guarantees []*guarantee
	// jobs and workloads are the probes that were submitted as Jobs and as Workloads.
	jobs, workloads []*probe
	// got has, for each row, the total requests of its scheduled pods and its admitted Workloads.
	got map[*row]capacity.Amounts
	// reasons has the reason for each row whose work did not all run.
	reasons map[*row]outcome
}

// measureGuarantees makes all queues and Cohorts use their nominal quota at the same time, since each is guaranteed it regardless of the others.
// The LocalQueues of one ClusterQueue share its quota. If their namespaces have different limits, they are measured in separate rounds.
func (m *measurer) measureGuarantees(ctx context.Context) error {
	waiting, lenders := lists.Group(m.measurableRows(), (*row).isLike), m.lenders()
	for len(waiting) > 0 {
		firsts := lists.Map(waiting, func(rows []*row) *row { return rows[0] })
		// Measure one row of each quota in this round. Put that row first in the group of rows that share the quota.
		var sharing [][]*row
		for _, rows := range byQuota(slices.Concat(firsts, m.measurableRows())) {
			if first := rows[0]; slices.Contains(firsts, first) {
				sharing = append(sharing, append(rows[:1], slices.DeleteFunc(rows[1:], func(other *row) bool { return other == first })...))
			}
		}
		r := &round{measurer: m, guarantees: guaranteesOf(sharing, lenders), got: map[*row]capacity.Amounts{}, reasons: map[*row]outcome{}}
		if err := r.useInFull(ctx); err != nil {
			return err
		}
		m.rounds = append(m.rounds, r)
		waiting, lenders = slices.DeleteFunc(waiting, func(alike []*row) bool { return r.record(alike) }), nil
		if len(waiting) > 0 {
			if err := m.cluster.remove(ctx, slices.Concat(r.jobs, r.workloads)...); err != nil {
				return err
			}
		}
	}
	return nil
}

// record copies the result of alike[0] to all the rows in alike. It returns false if alike[0] was not measured in this round.
func (r *round) record(alike []*row) bool {
	own := lists.Find(r.guarantees, func(g *guarantee) bool { return g.isOwn && g.row == alike[0] })
	if own == nil {
		return false
	}
	for _, each := range alike {
		each.guaranteed, each.entitled = own.got, own.amounts
		if lacking := own.got.Lacks(own.amounts); lacking != "" {
			r.reportShortfall(each, []*guarantee{own}, lacking)
		}
	}
	r.done.Add(int64(len(alike)))
	return true
}

func (r *round) useInFull(ctx context.Context) error {
	l := bestLayout(r.guarantees, r.guarantees[0].row.nodes.all)
	if err := r.runJobs(ctx, l); err != nil {
		return err
	}
	if err := r.submitQuotaOnly(ctx); err != nil {
		return err
	}
	// Divide what each row got among its guarantees. The row's own guarantee is listed first, and so is served first.
	for _, g := range r.guarantees {
		g.got = capacity.Amounts{}
		for name, limit := range capacity.Sum(g.requested) {
			if _, isOnNodes := g.onNodes()[name]; isOnNodes {
				limit = l.planned[g][name]
			}
			g.got[name] = max(min(limit, r.got[g.row][name]), 0)
			r.add(g.row, name, -g.got[name])
		}
	}
	if err := r.findReasons(ctx); err != nil {
		return err
	}
	r.reportLenders()
	return nil
}

func (r *round) add(of *row, name corev1.ResourceName, amount int64) {
	if r.got[of] == nil {
		r.got[of] = capacity.Amounts{}
	}
	r.got[of][name] += amount
}

// count adds the quota usage of the given number of a set's pods to r.got, under the rows whose quotas they use.
func (r *round) count(set podSet, pods int64) {
	set.count = pods
	for name, amount := range set.charged() {
		r.add(set.shape.rowOf(name), name, amount)
	}
}

func (r *round) runJobs(ctx context.Context, l *layout) error {
	var donated map[*row]capacity.Amounts
	r.jobs, donated = l.pack()
	sets := lists.FlatMap(r.jobs, func(p *probe) []podSet { return p.sets })
	if pods := lists.Sum(sets, func(set podSet) int64 { return set.count }); pods > maxPods {
		return fmt.Errorf("the quotas need %d pods, which is above the limit of %d", pods, maxPods)
	}
	// Submit the Jobs in batches, so that progress can be shown. All of them stay until the round ends.
	before := r.done.Load()
	defer r.done.Store(before)
	for batch := range slices.Chunk(r.jobs, batchSize) {
		outcomes, err := r.cluster.submitJobs(ctx, batch)
		if err != nil {
			return err
		}
		for _, p := range batch {
			for i, set := range p.sets {
				r.count(set, outcomes[p].placed[i])
				for _, each := range set.shape.rows {
					if outcomes[p].placed[i] < set.count {
						r.reasons[each] = outcomes[p]
					}
				}
			}
		}
		r.done.Add(int64(len(batch)))
	}
	for of, amounts := range donated {
		for name, amount := range amounts {
			if r.reasons[of].By == "" {
				r.add(of, name, amount)
			}
		}
	}
	return nil
}

// submitQuotaOnly submits Workloads for the quota that needs no room on the given nodes.
// The quota for pods comes last, because each of these Workloads uses some of it.
func (r *round) submitQuotaOnly(ctx context.Context) error {
	for _, wantsPods := range []bool{false, true} {
		var probes []*probe
		for _, guarantees := range lists.Group(r.guarantees, func(a, b *guarantee) bool { return a.row == b.row }) {
			of := guarantees[0].row
			requested := capacity.Sum(lists.Map(guarantees, func(g *guarantee) capacity.Amounts { return g.requested })...)
			wanted := capacity.Only(requested, func(name corev1.ResourceName) bool {
				_, isOnNodes := of.room[name]
				return !isOnNodes && wantsPods == (name == corev1.ResourcePods)
			})
			wanted.Add(r.got[of], -1)
			if rest := capacity.WithoutZeros(capacity.Only(wanted, of.covers)); len(rest) > 0 {
				probes = append(probes, of.quotaProbe(rest))
			}
		}
		if err := r.cluster.submitWorkloads(ctx, probes...); err != nil {
			return err
		}
		for _, p := range probes {
			if !p.admitted {
				r.reasons[p.row] = pendingOutcome(p.pendingReason)
				continue
			}
			for _, set := range p.sets {
				r.count(set, set.count)
			}
		}
		r.workloads = append(r.workloads, probes...)
	}
	return nil
}

// findReasons submits one more pod for each quota that did not fit the layout, to get the cluster's own reason.
func (r *round) findReasons(ctx context.Context) error {
	var extras []*probe
	for _, g := range r.guarantees {
		of, lacking := g.row, g.got.Lacks(g.amounts)
		hasProbe := slices.ContainsFunc(extras, func(other *probe) bool {
			return other.row == of || other.row.queue == of.queue && of.queue.IsStrictFIFO()
		})
		// Skip huge pages, because the API server refuses a pod that asks only for them.
		_, isOnNodes := of.room[lacking]
		if !isOnNodes || hasProbe || r.reasons[of].By != "" || capacity.IsDevice(lacking) && capacity.IsBytes(lacking) {
			continue
		}
		amount := min(g.amounts[lacking]-g.got[lacking], capacity.RoundStep(lacking), cmp.Or(of.rules.podMax[lacking], kueue.MaxAmount))
		set := podSet{shape: of.shapeFor(lacking), count: 1, requests: capacity.Amounts{lacking: amount}}
		of.rules.addMinimums(set.requests)
		extras = append(extras, &probe{row: of, sets: []podSet{set}})
	}
	outcomes, err := r.cluster.submitJobs(ctx, extras)
	for _, p := range extras {
		r.reasons[p.row] = outcomes[p]
	}
	r.jobs = append(r.jobs, extras...)
	return err
}
