package check

import (
	"context"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

func (p *prober) isAdmitted(name string) bool { return kueue.IsAdmitted(p.first(kueue.Workload, name)) }

func (p *prober) whyPending(name string) string {
	return kueue.PendingReason(p.first(kueue.Workload, name))
}

func (p *prober) isFullyAdmitted(of *probe) bool {
	return !slices.ContainsFunc(of.objects, func(o *kube.Object) bool { return !p.isAdmitted(o.GetName()) })
}

// pendingReason is Kueue's reason for the first Workload of a probe that it has refused. It is empty if there is none.
func (p *prober) pendingReason(of *probe) string {
	for _, object := range of.objects {
		if reason := p.whyPending(object.GetName()); reason != "" {
			return reason
		}
	}
	return ""
}

// track notes probes that are about to be submitted.
func (p *prober) track(probes []*probe) {
	for _, each := range probes {
		if queue := each.row.queue; queue != nil && queue.IsStrictFIFO() {
			p.inStrict[queue] = append(p.inStrict[queue], each)
		}
	}
}

// isBlocked reports whether a probe waits behind another that Kueue has refused. Under StrictFIFO, Kueue then does not look at it.
func (p *prober) isBlocked(waiting *probe) bool {
	return slices.ContainsFunc(p.inStrict[waiting.row.queue], func(other *probe) bool { return p.pendingReason(other) != "" })
}

// createWorkloads creates the probes' Workloads, and does not wait.
func (p *prober) createWorkloads(ctx context.Context, probes []*probe) (err error) {
	p.track(probes)
	for _, each := range probes {
		if each.objects, err = each.workloads(p.nextName()); err != nil {
			return err
		}
	}
	return inParallel(ctx, len(probes), func(ctx context.Context, i int) (err error) {
		for j, workload := range probes[i].objects {
			if probes[i].objects[j], err = p.client.Create(ctx, workload); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *prober) submitWorkloads(ctx context.Context, probes ...*probe) error {
	if err := p.createWorkloads(ctx, probes); err != nil {
		return err
	}
	err := p.mustWait(ctx, "Kueue judges the probes", allOf(len(probes), func(i int) bool {
		return p.isFullyAdmitted(probes[i]) || p.pendingReason(probes[i]) != "" || p.isBlocked(probes[i])
	}))
	for _, each := range probes {
		each.admitted, each.pendingReason = p.isFullyAdmitted(each), p.pendingReason(each)
	}
	return err
}

func (p *prober) submitPreemptor(ctx context.Context, preemptor *probe, admitted []*probe) (victims []*probe, err error) {
	if err := p.submitWorkloads(ctx, preemptor); err != nil {
		return nil, err
	}
	// Kueue evicts before it writes why the preemptor waits.
	isPreempting := func() bool { return kueue.IsPreempting(p.pendingReason(preemptor)) }
	mayPreempt := len(p.evictedAmong(admitted)) > 0 || isPreempting()
	for mayPreempt && !preemptor.admitted {
		// A Job's controller would end the evicted work.
		evicted := p.evictedAmong(admitted)
		if err := p.remove(ctx, evicted...); err != nil {
			return nil, err
		}
		victims = append(victims, evicted...)
		// As long as Kueue says that it is preempting, it will try again, however slow the machine is.
		hasMoved := func() bool { return p.isFullyAdmitted(preemptor) || len(p.evictedAmong(admitted)) > 0 }
		if _, err := p.await(ctx, stallTimeout, func() bool { return hasMoved() || !isPreempting() }); err != nil {
			return nil, err
		}
		if mayPreempt, err = p.await(ctx, quietTime, hasMoved); err != nil {
			return nil, err
		}
		preemptor.admitted = p.isFullyAdmitted(preemptor)
	}
	evicted := p.evictedAmong(admitted)
	return append(victims, evicted...), p.remove(ctx, evicted...)
}

func (p *prober) evictedAmong(probes []*probe) (evicted []*probe) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, each := range probes {
		if len(p.evicted) > 0 && slices.ContainsFunc(each.objects, func(o *kube.Object) bool { return p.evicted[o.GetName()] }) {
			evicted = append(evicted, each)
		}
	}
	return evicted
}
