package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/probe"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
)

// measureSafety sees whether reclaim spares a queue that has no more than its share. The plugins decide that, so one pair of queues and one resource are enough.
// It needs the probes that measureShares has left.
func (m *measurement) measureSafety(ctx context.Context, name corev1.ResourceName) error {
	p := m.prober
	if m.isSafetyMeasured || !m.rules.Config.HasAction("reclaim") {
		return nil
	}
	claim, target := m.planClaim(name)
	if m.isSafetyMeasured = claim != nil; claim == nil {
		return nil
	}
	if err := p.Remove(ctx, p.Live(probe.In(claim.Queue))...); err != nil {
		return err
	}
	filler, err := m.fillNode(ctx, name, claim.Hostnames[0])
	if err != nil {
		return err
	}
	for _, which := range []string{"its pods", "the pods that its jobs have above their minAvailable"} {
		attempt := new(*claim)
		_, err := p.Submit(ctx, attempt)
		if err = cmp.Or(err, p.Remove(ctx, attempt)); err != nil {
			return err
		}
		if len(p.Live(p.WasEvicted)) > 0 {
			m.warnAboutUnsafeShares(which)
			break
		}
		if err := p.Session.Patch(ctx, target.Objects[0], map[string]any{"spec": map[string]any{"minAvailable": int64(0)}}); err != nil {
			return err
		}
	}
	return cmp.Or(p.RemoveObjects(ctx, filler...), p.Remove(ctx, target))
}

// planClaim returns a small probe within its queue's share, which may run only on a node of the target. Both are nil if no two queues suit.
func (m *measurement) planClaim(name corev1.ResourceName) (claim, target *probe.Probe) {
	for _, claimant := range m.runnable() {
		for _, victim := range lists.Filter(m.runnable(), func(r *row) bool { return r != claimant && r.IsReclaimable }) {
			for _, target := range m.prober.Live(probe.In(victim.Name)) {
				if size := min(capacity.SmallAmount(name), target.Requests[name]); size <= claimant.share[name] && len(target.RanOn) > 0 {
					return &probe.Probe{Queue: claimant.Name, Pods: 1, Requests: probe.Requests(name, size), Hostnames: target.RanOn[:1]}, target
				}
			}
		}
	}
	return nil, nil
}

// fillNode takes what is free of a resource on a node, so that a probe can run there only by evicting another. Its pod is in no queue, so Volcano leaves it alone.
func (m *measurement) fillNode(ctx context.Context, name corev1.ResourceName, hostname string) ([]*kube.Object, error) {
	p := m.prober
	i := slices.IndexFunc(p.Nodes, func(node capacity.Node) bool { return probe.Hostname(node) == hostname })
	free := p.Room(name, nil)[i]
	if free == 0 {
		return nil, nil
	}
	spec := p.Template(&probe.Probe{Requests: probe.Requests(name, free)}).Spec
	spec.NodeName = p.Nodes[i].Name
	pod, err := kube.Untyped(kube.Pod, &corev1.Pod{Spec: spec, ObjectMeta: metav1.ObjectMeta{Namespace: probe.Namespace, Name: "filler"}})
	if err == nil {
		pod, err = p.Session.Create(ctx, pod)
	}
	if err != nil {
		return nil, err
	}
	return []*kube.Object{pod}, p.Session.Sleep(ctx, m.Scheduler.CycleTime())
}

func (m *measurement) warnAboutUnsafeShares(which string) {
	at, cause, quota := m.configAt("tiers"), "", m.rules.Config.QuotaPlugin()
	if filters := m.rules.UncheckedFilters(); len(filters) > 0 {
		names := strings.Join(lists.Map(filters, func(p *volcano.Plugin) string { return p.Name }), " and ")
		at, cause = m.configAt(filters[0].Field), fmt.Sprintf(", because the tier with %s chooses victims without the plugin %s; "+
			"put conformance into the tier of %[2]s, and give gang enableReclaimable: false", names, quota.Name)
	}
	m.Warnf(check.FindingID("loses-share"), at, "a queue that is within its share can lose %s to another's reclaim%s", which, cause)
}
