package check

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// measureRuns submits a small Job for each row, in waves. A Job that fails beside others is tried again, since they may have had its quota.
func (m *measurer) measureRuns(ctx context.Context) error {
	for waiting := m.rowsWithQuota(); len(waiting) > 0; {
		var wave []*probe
		strict := sets.New[*holder]()
		for _, r := range waiting {
			// Under StrictFIFO, one Job that cannot run holds up the others.
			if r.queue != nil && r.queue.spec.QueueingStrategy == "StrictFIFO" {
				if strict.Has(r.queue) {
					continue
				}
				strict.Insert(r.queue)
			}
			wave = append(wave, r.smallProbe())
		}
		if err := m.runWave(ctx, wave); err != nil {
			return err
		}
		waiting = slices.DeleteFunc(waiting, func(r *row) bool { return r.runs != "" })
	}
	return m.checkUnusedQueues(ctx)
}

func (m *measurer) runWave(ctx context.Context, wave []*probe) error {
	outcomes, err := m.run(ctx, wave)
	if err != nil {
		return err
	}
	anyRan := slices.ContainsFunc(wave, func(p *probe) bool { return outcomes[p].by == "" })
	for _, p := range wave {
		switch r, result := p.row, outcomes[p]; {
		case result.by == "" && m.tookAnotherFlavor(p):
			r.runs = notMeasured
			m.warnf("", r.queue.at(r.field), "the %s was not measured, because an earlier flavor tolerates every taint, and so took the probe", r)
		case result.by == "":
			r.runs = yes
		case !anyRan:
			r.runs = no
			at, hint := m.causeOf(r, result)
			r.fail(at, "cannot run a Job that asks for %s%s%s", describe(p.total()), hint, m.withQueueState(r, result))
		}
	}
	return m.withdraw(ctx, wave...)
}

func (m *measurer) tookAnotherFlavor(p *probe) bool {
	flavors := m.flavorsOf(p)
	return slices.ContainsFunc(resourcesOf(p.row.nominal), func(name corev1.ResourceName) bool {
		return flavors[string(name)] != nil && flavors[string(name)] != p.row.share.flavor
	})
}

// rowsWithQuota leaves out each flavor of which a team is meant to get nothing, unless it has no other.
func (m *measurer) rowsWithQuota() (rows []*row) {
	hasQuota := func(r *row) bool { return len(withoutZeros(r.mostByQuota())) > 0 }
	for _, r := range m.rows {
		switch {
		case len(r.quotas) > 0 && len(r.nominal) == 0:
			r.runs = notMeasured
		case r.flavor != nil && !hasQuota(r) && slices.ContainsFunc(m.rows, func(other *row) bool { return other.local == r.local && hasQuota(other) }):
			r.runs = noQuota
		default:
			rows = append(rows, r)
		}
	}
	return rows
}

// smallProbe asks for a little of each resource that the row should get. Every real Job needs CPU and memory, so it asks for those in any case.
// It leaves the rest to the namespace's defaults, as a team's Job would.
func (r *row) smallProbe() *probe {
	most := r.mostByQuota()
	requests := capacity.Amounts{}
	for name := range r.nominal {
		switch {
		case name == corev1.ResourceCPU:
			requests[name] = cmp.Or(min(100, most[name]), 100)
		case name == corev1.ResourceMemory:
			requests[name] = 32 << 20
		case most[name] > 0 || len(withoutZeros(most)) == 0:
			requests[name] = unitOf(name)
		}
	}
	if len(requests) == 0 {
		requests[corev1.ResourceCPU] = 100
	}
	for name := range requests {
		requests[name] = max(requests[name], r.rules.least[name])
	}
	if r.rules.quota == nil {
		return &probe{row: r, sets: []podSet{{count: 1, requests: requests}}}
	}
	return &probe{row: r, sets: r.completed([]podSet{{count: 1, requests: requests}})}
}

// withQueueState adds Kueue's reason why the ClusterQueue is inactive, since a Workload says only that it is.
func (m *measurer) withQueueState(r *row, result outcome) string {
	if active := m.condition(clusterQueueKind, r.local.spec.ClusterQueue, "Active"); active.Status == metav1.ConditionFalse {
		result.reason += ": " + active.Message
	}
	return result.String()
}

// checkUnusedQueues looks at the ClusterQueues that no probe has reached.
func (m *measurer) checkUnusedQueues(ctx context.Context) error {
	unused := slices.DeleteFunc(byName(m.clusterQueues), m.hasLocalQueue)
	isInactive := func(queue *holder) bool {
		return m.condition(clusterQueueKind, queue.name, "Active").Status != metav1.ConditionTrue
	}
	if _, err := m.await(ctx, restTime, func() bool { return !slices.ContainsFunc(unused, isInactive) }); err != nil {
		return err
	}
	for _, queue := range unused {
		if isInactive(queue) {
			at, hint := m.whyInactive(queue)
			reason := outcome{by: byKueue, reason: m.condition(clusterQueueKind, queue.name, "Active").Message}
			m.refusef(cmp.Or(at, queue.Pos), "the %s cannot run work%s%s", queue.document, hint, reason)
		}
	}
	return nil
}

func (c *configuration) hasLocalQueue(queue *holder) bool {
	return slices.ContainsFunc(c.localQueues, func(local *localQueue) bool { return local.spec.ClusterQueue == queue.name })
}
