package check

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// attempt is the small Jobs of one row.
type attempt struct {
	row *row
	// waiting are the Jobs without a final outcome.
	waiting []*probe
	ran     bool
	// failures has each Job that did not run, in order.
	failures []failure
}

type failure struct {
	*probe
	outcome
}

// measureRuns submits small Jobs for each row, in waves. A Job that fails beside others is tried again, since they may have had its quota.
func (m *measurer) measureRuns(ctx context.Context) error {
	attempts, err := m.startAttempts(ctx)
	if err != nil {
		return err
	}
	for len(attempts) > 0 {
		m.done.Store(int64(len(m.rows) - len(attempts)))
		if err := m.runWave(ctx, nextWave(attempts)); err != nil {
			return err
		}
		isOver := func(t *attempt) bool { return len(t.waiting) == 0 }
		for _, t := range attempts {
			if isOver(t) {
				m.conclude(t)
			}
		}
		attempts = slices.DeleteFunc(attempts, isOver)
	}
	m.failUnusedQueues()
	return nil
}

// startAttempts gives a verdict to each row that needs no Job, and returns an attempt for each other row.
func (m *measurer) startAttempts(ctx context.Context) (attempts []*attempt, _ error) {
	for _, r := range m.rows {
		switch _, isBroken := m.broken[r.queue]; {
		case r.isHeld() && r.queue != nil && !isBroken:
			r.runs = held
		case !r.hasQuota() && (r.flavor != nil && slices.ContainsFunc(r.siblings, (*row).hasQuota) || r.local.standIn && !isBroken):
			// The team is meant to get nothing of this flavor, or there is no team yet.
			r.runs = noQuota
		case len(r.quotas) > 0 && len(r.shapes) == 0:
			if err := m.tryQuotaOnly(ctx, r); err != nil {
				return nil, err
			}
		default:
			r.smalls = r.smallProbes()
			attempts = append(attempts, &attempt{row: r, waiting: slices.Clone(r.smalls)})
		}
	}
	return attempts, nil
}

// smallProbes returns a small Job for each device that the row should get, or one without a device.
func (r *row) smallProbes() (probes []*probe) {
	for _, name := range r.deviceNames() {
		probes = append(probes, r.smallProbe(r.shapeFor(name)))
	}
	if probes == nil {
		probes = append(probes, r.smallProbe(r.shapeFor(corev1.ResourceCPU)))
	}
	return probes
}

// tryQuotaOnly asks for a little of a row whose resources no pod of these nodes can ask for.
func (m *measurer) tryQuotaOnly(ctx context.Context, r *row) error {
	amounts := capacity.Amounts{}
	for name := range r.most {
		if r.most[name] > 0 || !r.hasQuota() {
			amounts[name] = unitOf(name)
		}
	}
	p := r.exactProbe(amounts)
	if err := m.try(ctx, p); err != nil {
		return err
	}
	r.runs, r.smalls = cmp.Or(r.offNodes, quotaOnly), []*probe{p}
	if !p.admitted {
		r.runs = no
		m.failRuns(failure{p, outcome{by: byKueue, reason: p.refusal}})
	}
	return nil
}

// nextWave takes a Job of each attempt, as far as the quotas should let them run together.
func nextWave(attempts []*attempt) (wave []*attempt) {
	used, strict := ledger{}, sets.New[*holder]()
	for _, t := range attempts {
		p := t.waiting[0]
		if queue := t.row.queue; queue != nil {
			// Under StrictFIFO, one Job that cannot run holds up the others.
			isPossible := ledger(nil).fits(p)
			if strict.Has(queue) || isPossible && !used.fits(p) {
				continue
			}
			if queue.isStrict() {
				strict.Insert(queue)
			}
			if isPossible {
				used.book(p, 1)
			}
		}
		if wave = append(wave, t); len(wave) == rowsAtOnce {
			break
		}
	}
	return wave
}

func (m *measurer) runWave(ctx context.Context, wave []*attempt) error {
	var probes []*probe
	for _, t := range wave {
		probes = append(probes, t.waiting[0])
	}
	outcomes, err := m.kueue.run(ctx, probes)
	if err != nil {
		return err
	}
	anyRan := slices.ContainsFunc(probes, func(p *probe) bool { return outcomes[p].by == "" })
	anyAdmitted := slices.ContainsFunc(probes, func(p *probe) bool { return outcomes[p].by != byKueue })
	for _, t := range wave {
		p := t.waiting[0]
		result := outcomes[p]
		switch a, _ := p.sets[0].shape.conflict(); {
		case a != nil && result.by != byKueue:
			// Kueue gives the pod one of the two labels at random, so it does not count if it ran.
			t.failures = append(t.failures, failure{p, outcome{}})
		case result.by == "":
			t.ran = true
		case anyRan, anyAdmitted && result.by == byKueue:
			continue
		default:
			t.failures = append(t.failures, failure{p, result})
		}
		t.waiting = t.waiting[1:]
		t.retryWithoutDevice(p)
	}
	return m.kueue.withdraw(ctx, probes...)
}

// retryWithoutDevice adds a Job without a device, once all with one have failed. That tells whether the row can run anything.
func (t *attempt) retryWithoutDevice(last *probe) {
	plain := t.row.shapeFor(corev1.ResourceCPU)
	hasBasics := slices.ContainsFunc(basics, t.row.covers)
	if len(t.waiting) == 0 && !t.ran && len(last.sets[0].shape.devices) > 0 && len(plain.devices) == 0 && hasBasics && plain.isPromising() {
		t.waiting = append(t.waiting, t.row.smallProbe(plain))
	}
}

// conclude fills in the column Runs.
func (m *measurer) conclude(t *attempt) {
	r := t.row
	if !t.ran {
		r.runs = no
		m.failRuns(t.failures[0])
		return
	}
	r.runs = cmp.Or(r.offNodes, yes)
	isOfOtherRow := func(name corev1.ResourceName) bool { return !slices.Contains(r.deviceNames(), name) }
	for _, failed := range t.failures {
		r.without = append(r.without, slices.DeleteFunc(slices.Clone(failed.sets[0].shape.devices), isOfOtherRow)...)
		m.failRuns(failed)
	}
}

func (m *measurer) failRuns(failed failure) {
	r, result := failed.row, failed.outcome
	why := m.causeOf(failed)
	// A Workload says only that its ClusterQueue is inactive.
	if reason, isBroken := m.broken[r.queue]; isBroken && result.by != "" {
		result.reason += ": " + reason
	}
	r.fail(why.id, why.at, "cannot run a Job that asks for %s%s%s", describe(failed.total()), why.hint, result)
}

// failUnusedQueues fails the broken ClusterQueues that have no row.
func (m *measurer) failUnusedQueues() {
	for _, queue := range byName(m.clusterQueues) {
		if reason, isBroken := m.broken[queue]; isBroken && !m.hasLocalQueue(queue) {
			why := m.whyInactive(queue)
			m.failf(why.id, why.at, "the %s cannot run work%s%s", queue.document, why.hint, outcome{by: byKueue, reason: reason})
		}
	}
}

func (c *configuration) hasLocalQueue(queue *holder) bool {
	return slices.ContainsFunc(c.localQueues, func(local *localQueue) bool { return local.spec.ClusterQueue == queue.name })
}
