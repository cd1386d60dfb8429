package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// maxPods limits one round. A LimitRange with a small maximum can ask for more.
const maxPods = 10_000

// round is the promises that are used at the same time.
type round struct {
	*measurer
	promises []*promise
	// jobs and workloads are what was submitted.
	jobs, workloads []*probe
	// got sums, for each row, what its placed pods and its admitted Workloads have.
	got map[*row]capacity.Amounts
	// reasons has, for a row, why some of its work did not run.
	reasons map[*row]outcome
}

// measureGuarantees has all queues and Cohorts use their nominal quota at the same time, since each is promised it whatever the others do.
// The LocalQueues of one ClusterQueue share its quota, so those whose namespaces differ in their rules are measured in different rounds.
func (m *measurer) measureGuarantees(ctx context.Context) error {
	waiting, lenders := groupRows(m.running(), (*row).isLike), m.lenders()
	for len(waiting) > 0 {
		var firsts []*row
		for _, rows := range waiting {
			firsts = append(firsts, rows[0])
		}
		// Each quota has its turn through one row, which comes before the others that share it.
		var sharing [][]*row
		for _, rows := range byQuota(slices.Concat(firsts, m.running())) {
			if first := rows[0]; slices.Contains(firsts, first) {
				sharing = append(sharing, append(rows[:1], slices.DeleteFunc(rows[1:], func(other *row) bool { return other == first })...))
			}
		}
		r := &round{measurer: m, promises: promisesOf(sharing, lenders), got: map[*row]capacity.Amounts{}, reasons: map[*row]outcome{}}
		if err := r.useInFull(ctx); err != nil {
			return err
		}
		m.guarantees = append(m.guarantees, r)
		waiting, lenders = slices.DeleteFunc(waiting, func(alike []*row) bool { return r.record(alike) }), nil
		if len(waiting) > 0 {
			if err := m.kueue.withdraw(ctx, slices.Concat(r.jobs, r.workloads)...); err != nil {
				return err
			}
		}
	}
	return nil
}

// record gives rows that are alike the result of the first one. It reports whether that was in the round.
func (r *round) record(alike []*row) bool {
	i := slices.IndexFunc(r.promises, func(p *promise) bool { return p.isOwn && p.row == alike[0] })
	if i < 0 {
		return false
	}
	own := r.promises[i]
	for _, each := range alike {
		each.guaranteed, each.promised = own.got, own.amounts
		if lacking := own.got.Lacks(own.amounts); lacking != "" {
			r.reportShortfall(each, []*promise{own}, lacking)
		}
	}
	r.done.Add(int64(len(alike)))
	return true
}

func (r *round) useInFull(ctx context.Context) error {
	l := bestLayout(r.promises, r.promises[0].row.site.nodes)
	if err := r.runJobs(ctx, l); err != nil {
		return err
	}
	if err := r.askForTheRest(ctx); err != nil {
		return err
	}
	// A row's own quota comes first in its promises, and so gets first what the row has.
	for _, p := range r.promises {
		p.got = capacity.Amounts{}
		for name, limit := range sum(p.asked) {
			if _, isOnNodes := p.onNodes()[name]; isOnNodes {
				limit = l.planned[p][name]
			}
			p.got[name] = max(min(limit, r.got[p.row][name]), 0)
			r.add(p.row, name, -p.got[name])
		}
	}
	if err := r.askWhyNot(ctx); err != nil {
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

// count adds what some pods of a set are charged to the rows that it is charged to.
func (r *round) count(set podSet, pods int64) {
	set.count = pods
	for name, amount := range set.charged() {
		r.add(set.shape.rowOf(name), name, amount)
	}
}

func (r *round) runJobs(ctx context.Context, l *layout) error {
	var yielded map[*row]capacity.Amounts
	r.jobs, yielded = l.pack()
	var pods int64
	for _, p := range r.jobs {
		for _, set := range p.sets {
			pods += set.count
		}
	}
	if pods > maxPods {
		return fmt.Errorf("the quotas need %d pods, which is above the limit of %d", pods, maxPods)
	}
	// The Jobs come in batches, so that the rows can be counted. All of them stay until the round ends.
	before := r.done.Load()
	defer r.done.Store(before)
	for batch := range slices.Chunk(r.jobs, rowsAtOnce) {
		outcomes, err := r.kueue.run(ctx, batch)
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
	for of, amounts := range yielded {
		for name, amount := range amounts {
			if r.reasons[of].by == "" {
				r.add(of, name, amount)
			}
		}
	}
	return nil
}

// askForTheRest asks with Workloads for the quota that takes no room on the given nodes. Each Workload uses some of a quota for pods, so that comes last.
func (r *round) askForTheRest(ctx context.Context) error {
	for _, wantsPods := range []bool{false, true} {
		var rows []*row
		wanted := map[*row]capacity.Amounts{}
		for _, p := range r.promises {
			if wanted[p.row] == nil {
				rows = append(rows, p.row)
			}
			wanted[p.row] = sum(wanted[p.row], only(p.asked, func(name corev1.ResourceName) bool {
				_, isOnNodes := p.row.room[name]
				return !isOnNodes && wantsPods == (name == corev1.ResourcePods)
			}))
		}
		var probes []*probe
		for _, each := range rows {
			wanted[each].Add(r.got[each], -1)
			if rest := withoutZeros(only(wanted[each], each.covers)); len(rest) > 0 {
				probes = append(probes, each.exactProbe(rest))
			}
		}
		if err := r.kueue.ask(ctx, probes...); err != nil {
			return err
		}
		for _, p := range probes {
			if !p.admitted {
				r.reasons[p.row] = outcome{by: byKueue, reason: p.refusal}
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

// askWhyNot submits one more pod for quota that has no place in the layout, to get the cluster's own reason.
func (r *round) askWhyNot(ctx context.Context) error {
	var rests []*probe
	for _, p := range r.promises {
		of, lacking := p.row, p.got.Lacks(p.amounts)
		isAsked := slices.ContainsFunc(rests, func(other *probe) bool { return other.row == of || other.row.queue == of.queue && of.queue.isStrict() })
		// The API server refuses a pod that asks only for huge pages.
		_, isOnNodes := of.room[lacking]
		if !isOnNodes || isAsked || r.reasons[of].by != "" || isDevice(lacking) && isBytes(lacking) {
			continue
		}
		amount := min(p.amounts[lacking]-p.got[lacking], roundStep(lacking), cmp.Or(of.rules.most[lacking], maxAmount))
		set := podSet{shape: of.shapeFor(lacking), count: 1, requests: capacity.Amounts{lacking: amount}}
		of.rules.addMinimums(set.requests)
		rests = append(rests, &probe{row: of, sets: []podSet{set}})
	}
	outcomes, err := r.kueue.run(ctx, rests)
	for _, p := range rests {
		r.reasons[p.row] = outcomes[p]
	}
	r.jobs = append(r.jobs, rests...)
	return err
}
