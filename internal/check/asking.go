package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func (p *prober) isAdmitted(name string) bool {
	return p.condition(workloadKind, name, "Admitted").Status == metav1.ConditionTrue
}

// whyPending is Kueue's reason why a Workload has no quota. It is empty until Kueue has tried it.
// It is also empty if another Workload of the same cycle was in its way, since Kueue then tries again at once.
func (p *prober) whyPending(name string) string {
	reserved := p.condition(workloadKind, name, "QuotaReserved")
	if reserved.Status != metav1.ConditionFalse || reserved.Reason == "PendingEvaluation" || strings.Contains(reserved.Message, "no longer fits") {
		return ""
	}
	return cmp.Or(reserved.Message, reserved.Reason)
}

func (p *prober) hasAll(of *probe) bool {
	return !slices.ContainsFunc(of.objects, func(o *kube.Object) bool { return !p.isAdmitted(o.GetName()) })
}

// refusalOf is Kueue's reason for the first Workload of a probe that it has refused. It is empty if there is none.
func (p *prober) refusalOf(of *probe) string {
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
		if queue := each.row.queue; queue != nil && queue.isStrict() {
			p.inStrict[queue] = append(p.inStrict[queue], each)
		}
	}
}

// isBlocked reports whether a probe waits behind another that Kueue has refused. Under StrictFIFO, Kueue then does not look at it.
func (p *prober) isBlocked(waiting *probe) bool {
	return slices.ContainsFunc(p.inStrict[waiting.row.queue], func(other *probe) bool { return p.refusalOf(other) != "" })
}

// submitWorkloads creates the probes' Workloads, and does not wait.
func (p *prober) submitWorkloads(ctx context.Context, probes []*probe) (err error) {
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

func (p *prober) ask(ctx context.Context, probes ...*probe) error {
	if err := p.submitWorkloads(ctx, probes); err != nil {
		return err
	}
	err := p.insist(ctx, "Kueue judges the probes", allOf(len(probes), func(i int) bool {
		return p.hasAll(probes[i]) || p.refusalOf(probes[i]) != "" || p.isBlocked(probes[i])
	}))
	for _, each := range probes {
		each.admitted, each.refusal = p.hasAll(each), p.refusalOf(each)
	}
	return err
}

func (p *prober) claim(ctx context.Context, claim *probe, held []*probe) (victims []*probe, err error) {
	if err := p.ask(ctx, claim); err != nil {
		return nil, err
	}
	// Kueue evicts before it writes why the preemptor waits.
	isPreempting := func() bool { return strings.Contains(p.refusalOf(claim), "preemption of") }
	mayPreempt := len(p.evictedAmong(held)) > 0 || isPreempting()
	for mayPreempt && !claim.admitted {
		// A Job's controller would end the evicted work.
		evicted := p.evictedAmong(held)
		if err := p.withdraw(ctx, evicted...); err != nil {
			return nil, err
		}
		victims = append(victims, evicted...)
		// As long as Kueue says that it is preempting, it will try again, however slow the machine is.
		hasMoved := func() bool { return p.hasAll(claim) || len(p.evictedAmong(held)) > 0 }
		if _, err := p.await(ctx, patience, func() bool { return hasMoved() || !isPreempting() }); err != nil {
			return nil, err
		}
		if mayPreempt, err = p.await(ctx, restTime, hasMoved); err != nil {
			return nil, err
		}
		claim.admitted = p.hasAll(claim)
	}
	evicted := p.evictedAmong(held)
	return append(victims, evicted...), p.withdraw(ctx, evicted...)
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
