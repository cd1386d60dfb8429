package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/probe"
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
	return p.Remove(ctx, target)
}

// planClaim returns a probe within its queue's share that can run only by evicting a pod of the target, once that queue's other probes are gone.
// Both are nil if no two queues suit.
func (m *measurement) planClaim(name corev1.ResourceName) (claim, target *probe.Probe) {
	p := m.prober
	for _, claimant := range m.runnable() {
		room := p.Room(name, p.Live(probe.In(claimant.Name)))
		for _, victim := range lists.Filter(m.runnable(), func(r *row) bool { return r != claimant && r.IsReclaimable }) {
			for _, target := range p.Live(probe.In(victim.Name)) {
				i := slices.IndexFunc(p.Nodes, func(node capacity.Node) bool { return slices.Contains(target.RanOn, probe.Hostname(node)) })
				if i < 0 {
					continue
				}
				// The pod may run only on that node, and needs a little more than is free there.
				if size := room[i] + min(capacity.SmallAmount(name), target.Requests[name]); size <= claimant.share[name] {
					return &probe.Probe{Queue: claimant.Name, Pods: 1, Requests: probe.Requests(name, size), Hostnames: []string{probe.Hostname(p.Nodes[i])}}, target
				}
			}
		}
	}
	return nil, nil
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
