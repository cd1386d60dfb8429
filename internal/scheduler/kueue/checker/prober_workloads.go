package checker

import (
	"cmp"
	"context"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// workloadOf returns the latest state of the Workload for a probe's object, which is a Workload or a Job. It returns nil if the watch has not seen it yet.
func (p *prober) workloadOf(object *kube.Object) *kube.Object {
	if object.GetKind() == kueue.Workload.Kind {
		return cmp.Or(p.session.Objects().Latest(object)...)
	}
	return cmp.Or(p.session.Objects().Dependents(object, kueue.Workload)...)
}

func (p *prober) isAdmitted(object *kube.Object) bool { return kueue.IsAdmitted(p.workloadOf(object)) }

func (p *prober) isFullyAdmitted(of *probe) bool {
	return !slices.ContainsFunc(of.objects, func(o *kube.Object) bool { return !p.isAdmitted(o) })
}

// pendingReason returns Kueue's reason for the first pending Workload of a probe, or "".
func (p *prober) pendingReason(of *probe) string {
	for _, object := range of.objects {
		if reason := kueue.PendingReason(p.workloadOf(object)); reason != "" {
			return reason
		}
	}
	return ""
}

// track records the probes that are about to be submitted to queues with StrictFIFO.
func (p *prober) track(probes []*probe) {
	for _, each := range probes {
		if queue := each.row.queue; queue != nil && queue.IsStrictFIFO() {
			p.inStrictFIFO[queue] = append(p.inStrictFIFO[queue], each)
		}
	}
}

// isBlocked reports whether a probe waits behind a pending probe in a StrictFIFO queue. Kueue gives no reason for a probe that is blocked this way.
func (p *prober) isBlocked(waiting *probe) bool {
	return slices.ContainsFunc(p.inStrictFIFO[waiting.row.queue], func(other *probe) bool { return p.pendingReason(other) != "" })
}

// create creates a probe's objects, and replaces them by the stored ones. After an error, the probe keeps only those that exist.
func (p *prober) create(ctx context.Context, of *probe) (err error) {
	for i, object := range of.objects {
		if of.objects[i], err = p.session.Create(ctx, object); err != nil {
			of.objects = of.objects[:i]
			break
		}
	}
	return err
}

func (p *prober) submitWorkloads(ctx context.Context, probes ...*probe) (err error) {
	p.track(probes)
	for _, each := range probes {
		if each.objects, err = each.workloads(p.nextName()); err != nil {
			return err
		}
	}
	if err := engine.InParallel(ctx, len(probes), func(ctx context.Context, i int) error { return p.create(ctx, probes[i]) }); err != nil {
		return err
	}
	err = p.requireAll(ctx, "Kueue has tried to admit the probes", len(probes), func(i int) bool {
		return p.isFullyAdmitted(probes[i]) || p.pendingReason(probes[i]) != "" || p.isBlocked(probes[i])
	})
	for _, each := range probes {
		each.admitted, each.pendingReason = p.isFullyAdmitted(each), p.pendingReason(each)
	}
	return err
}

func (p *prober) submitPreemptor(ctx context.Context, preemptor *probe, admitted []*probe) (victims []*probe, err error) {
	if err := p.submitWorkloads(ctx, preemptor); err != nil {
		return nil, err
	}
	ctx, cancel := withWaitTimeout(ctx)
	defer cancel()
	// Kueue evicts the victims before it updates the preemptor, so look at both.
	isPreempting := func() bool { return kueue.IsPreempting(p.pendingReason(preemptor)) }
	mayPreempt := len(p.evictedAmong(admitted)) > 0 || isPreempting()
	for mayPreempt && !preemptor.admitted {
		// A bare Workload has no controller that stops it after an eviction, so remove it here.
		evicted := p.evictedAmong(admitted)
		if err := p.remove(ctx, evicted...); err != nil {
			return nil, err
		}
		victims = append(victims, evicted...)
		// Wait longer while Kueue reports that it is preempting, because it will try to admit the preemptor again.
		hasProgressed := func() bool { return p.isFullyAdmitted(preemptor) || len(p.evictedAmong(admitted)) > 0 }
		if _, err := p.session.WaitUnlessAtRest(ctx, stallTimeout, func() bool { return hasProgressed() || !isPreempting() }); err != nil {
			return nil, err
		}
		if mayPreempt, err = p.session.WaitUnlessAtRest(ctx, quietTime, hasProgressed); err != nil {
			return nil, err
		}
		preemptor.admitted = p.isFullyAdmitted(preemptor)
	}
	evicted := p.evictedAmong(admitted)
	return append(victims, evicted...), p.remove(ctx, evicted...)
}

func (p *prober) evictedAmong(probes []*probe) []*probe {
	wasEvicted := func(workload *kube.Object) bool {
		_, found := p.evicted.Load(workload.GetUID())
		return found
	}
	return lists.Filter(probes, func(each *probe) bool { return slices.ContainsFunc(each.objects, wasEvicted) })
}
