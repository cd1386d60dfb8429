package checker

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// smallJobTest tracks the small Jobs of one row.
type smallJobTest struct {
	row *row
	// waiting are the Jobs that have no final outcome yet.
	waiting []*probe
	ran     bool
	// failures has each Job that did not run, in order.
	failures []failure
}

type failure struct {
	*probe
	outcome
}

// measureRuns submits small Jobs for each row, in waves. A Job that fails is retried in a later wave if other Jobs may have taken its quota.
func (m *measurer) measureRuns(ctx context.Context) error {
	tests, err := m.startSmallJobTests(ctx)
	if err != nil {
		return err
	}
	for len(tests) > 0 {
		m.done.Store(int64(len(m.rows) - len(tests)))
		if err := m.runWave(ctx, nextWave(tests)); err != nil {
			return err
		}
		isDone := func(t *smallJobTest) bool { return len(t.waiting) == 0 }
		for _, t := range lists.Filter(tests, isDone) {
			m.recordRuns(t)
		}
		tests = slices.DeleteFunc(tests, isDone)
	}
	m.failUnusedQueues()
	return nil
}

// startSmallJobTests fills in the rows that need no Job, and returns a test for each other row.
func (m *measurer) startSmallJobTests(ctx context.Context) (tests []*smallJobTest, _ error) {
	for _, r := range m.rows {
		switch _, isInactive := m.inactive[r.queue]; {
		case r.isHeld() && r.queue != nil && !isInactive:
			r.runs = check.Held
		case !r.hasQuota() && (r.flavor != nil && slices.ContainsFunc(r.siblings, (*row).hasQuota) || r.local.standIn && !isInactive):
			// This is not a problem. A zero quota is deliberate if the queue has quota of another flavor, or if no real LocalQueue uses the queue.
			r.runs = check.NoQuota
		case len(r.Resources) > 0 && len(r.shapes) == 0:
			if err := m.tryQuotaOnly(ctx, r); err != nil {
				return nil, err
			}
		default:
			r.smallJobs = r.smallProbes()
			tests = append(tests, &smallJobTest{row: r, waiting: slices.Clone(r.smallJobs)})
		}
	}
	return tests, nil
}

// smallProbes returns a small Job for each device that the row should get. If there is no device, it returns a single Job without one.
func (r *row) smallProbes() []*probe {
	names := r.deviceNames()
	if len(names) == 0 {
		names = []corev1.ResourceName{corev1.ResourceCPU}
	}
	return lists.Map(names, func(name corev1.ResourceName) *probe { return r.smallProbe(r.shapeFor(name)) })
}

// tryQuotaOnly measures a row that has only quota-only resources, with a Workload for one unit of each.
func (m *measurer) tryQuotaOnly(ctx context.Context, r *row) error {
	amounts := capacity.Amounts{}
	for name := range r.maxQuota {
		if r.maxQuota[name] > 0 || !r.hasQuota() {
			amounts[name] = capacity.UnitOf(name)
		}
	}
	p := r.quotaProbe(amounts)
	if err := m.try(ctx, p); err != nil {
		return err
	}
	r.runs, r.smallJobs = cmp.Or(r.whyNotScheduled, quotaOnly), []*probe{p}
	if !p.admitted {
		r.runs = check.No
		m.failRuns(failure{p, pendingOutcome(p.pendingReason)})
	}
	return nil
}

// nextWave returns the tests whose next Jobs fit the quotas together.
func nextWave(tests []*smallJobTest) (wave []*smallJobTest) {
	used, strict := kueue.Usage{}, sets.New[*member]()
	for _, t := range tests {
		p := t.waiting[0]
		if queue := t.row.queue; queue != nil {
			// Under StrictFIFO, one Job that cannot run blocks the others.
			isPossible := p.fits(nil)
			if strict.Has(queue) || isPossible && !p.fits(used) {
				continue
			}
			if queue.IsStrictFIFO() {
				strict.Insert(queue)
			}
			if isPossible {
				p.addTo(used, 1)
			}
		}
		if wave = append(wave, t); len(wave) == batchSize {
			break
		}
	}
	return wave
}

func (m *measurer) runWave(ctx context.Context, wave []*smallJobTest) error {
	probes := lists.Map(wave, func(t *smallJobTest) *probe { return t.waiting[0] })
	outcomes, err := m.cluster.submitJobs(ctx, probes)
	if err != nil {
		return err
	}
	anyRan := slices.ContainsFunc(probes, func(p *probe) bool { return outcomes[p].By == "" })
	anyAdmitted := slices.ContainsFunc(probes, func(p *probe) bool { return outcomes[p].By != kueue.Title })
	for _, t := range wave {
		p := t.waiting[0]
		result := outcomes[p]
		switch a, _ := p.sets[0].shape.conflict(); {
		case a != nil && result.By != kueue.Title:
			// The flavors' labels conflict, and Kueue picks one at random. Count that as a failure even if the pod ran.
			t.failures = append(t.failures, failure{p, outcome{}})
		case result.By == "":
			t.ran = true
		case anyRan, anyAdmitted && result.By == kueue.Title:
			// Retry the Job in the next wave, because another Job of this wave may have taken its room or its quota.
			continue
		default:
			t.failures = append(t.failures, failure{p, result})
		}
		t.waiting = t.waiting[1:]
		t.retryWithoutDevice(p)
	}
	return m.cluster.remove(ctx, probes...)
}

// retryWithoutDevice adds a Job that requests no device, once all Jobs that request one have failed. Its result shows whether the row can run anything.
func (t *smallJobTest) retryWithoutDevice(last *probe) {
	plain := t.row.shapeFor(corev1.ResourceCPU)
	hasBasics := slices.ContainsFunc(capacity.Basics, t.row.covers)
	if len(t.waiting) == 0 && !t.ran && len(last.sets[0].shape.devices) > 0 && len(plain.devices) == 0 && hasBasics && plain.shouldRun() {
		t.waiting = append(t.waiting, t.row.smallProbe(plain))
	}
}

// recordRuns fills in the "Runs" column.
func (m *measurer) recordRuns(t *smallJobTest) {
	r := t.row
	if !t.ran {
		r.runs = check.No
		m.failRuns(t.failures[0])
		return
	}
	r.runs = cmp.Or(r.whyNotScheduled, check.Yes)
	isOfOtherRow := func(name corev1.ResourceName) bool { return !slices.Contains(r.deviceNames(), name) }
	for _, failed := range t.failures {
		r.unusable = append(r.unusable, slices.DeleteFunc(slices.Clone(failed.sets[0].shape.devices), isOfOtherRow)...)
		m.failRuns(failed)
	}
}

func (m *measurer) failRuns(failed failure) {
	r, result := failed.row, failed.outcome
	why := m.causeOf(failed)
	// The Workload's reason says only that the ClusterQueue is inactive, so add the queue's own reason.
	if reason, isInactive := m.inactive[r.queue]; isInactive && result.By != "" {
		result.Message += ": " + reason
	}
	r.fail(why.id, why.at, "cannot run a Job that asks for %s%s%s", capacity.Describe(failed.total()), why.hint, result)
}

// failUnusedQueues reports a problem for each inactive ClusterQueue that has no row.
func (m *measurer) failUnusedQueues() {
	for _, queue := range byName(m.clusterQueues) {
		if reason, isInactive := m.inactive[queue]; isInactive && !m.hasLocalQueue(queue) {
			why := m.whyInactive(queue)
			m.Failf(why.id, why.at, "the %s cannot run work%s%s", queue.Source, why.hint, pendingOutcome(reason))
		}
	}
}

func (c *configuration) hasLocalQueue(queue *member) bool {
	return slices.ContainsFunc(c.localQueues, func(local *localQueue) bool { return local.spec.ClusterQueue == queue.Name })
}
