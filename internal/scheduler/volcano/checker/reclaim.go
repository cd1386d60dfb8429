package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/probe"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
)

// inSmallJobs is the verdict for a queue that gets its share back in small jobs, and not as a gang.
const inSmallJobs = "only in small jobs"

// reclaim is whether a queue takes its share of one resource back.
type reclaim struct {
	verdict string
	// refused is a probe that has not got its room, or nil.
	refused *probe.Probe
}

// loan is a cluster in which the others have borrowed all that they can of one queue's share.
type loan struct {
	owner *row
	name  corev1.ResourceName
	// borrowed are the others' probes beyond their shares. reserved are those that use the others' guarantees of other resources.
	borrowed, reserved []*probe.Probe
}

// lend lets the others take all that they can while a queue is idle, and then lets the queue take what is still free of its share.
func (m *measurement) lend(ctx context.Context, owner *row, name corev1.ResourceName) (*loan, error) {
	p, l := m.prober, &loan{owner: owner, name: name}
	if err := p.Remove(ctx, p.Live(func(each *probe.Probe) bool {
		return each.Queue == owner.Name || p.WasEvicted(each) || m.loan != nil && slices.Contains(slices.Concat(m.loan.borrowed, m.loan.reserved), each)
	})...); err != nil {
		return nil, err
	}
	m.loan = l
	others := slices.DeleteFunc(m.runnable(), func(r *row) bool { return r == owner })
	for _, r := range others {
		if _, err := p.Take(ctx, r.Name, name, r.share[name]-p.Held(r.Name, name), nil); err != nil {
			return nil, err
		}
	}
	// The worst borrowers go first: those that may keep what they get, and then those that use up a capability which they share with the owner.
	rank := func(r *row) int {
		return slices.Index([]bool{m.rules.KeepsWhatItBorrows(r.Queue, name), r.Parent != nil && r.Parent == owner.Parent, true}, true)
	}
	slices.SortStableFunc(others, func(a, b *row) int { return cmp.Compare(rank(a), rank(b)) })
	for _, r := range others {
		taken, err := p.Take(ctx, r.Name, name, r.borrowing[name]-p.Held(r.Name, name), nil)
		if err != nil {
			return nil, err
		}
		l.borrowed = append(l.borrowed, taken.Probes...)
		if err := m.useOtherGuarantees(ctx, l, r, taken.Probes); err != nil {
			return nil, err
		}
	}
	_, err := p.Take(ctx, owner.Name, name, owner.share[name], nil)
	return l, err
}

// useOtherGuarantees lets a queue use its guarantees of all resources but the one that is lent, as its real jobs would. Capacity takes no pod
// without which a queue would be below its guarantee in any resource. So the borrowed probes come on top, as far as the queue's limit allows.
func (m *measurement) useOtherGuarantees(ctx context.Context, l *loan, r *row, borrowed []*probe.Probe) error {
	p := m.prober
	for _, name := range m.resources {
		if name == l.name || r.Guarantee[name] == 0 || !m.rules.Config.QuotaPlugin().Is(volcano.Capacity) {
			continue
		}
		// Each node keeps the little CPU and memory that the other probes ask for.
		room := p.Room(name, nil)
		if capacity.IsBasic(name) {
			room = lists.Map(room, func(free int64) int64 { return free - capacity.SmallAmount(name) })
		}
		wanted := r.Guarantee[name] + lists.Sum(borrowed, func(each *probe.Probe) int64 { return each.Pods * each.Requests[name] })
		for _, each := range p.Plan(r.Name, name, min(wanted, m.rules.Limit(r.Queue, name))-p.Held(r.Name, name), room, false) {
			each.Requests, l.reserved = capacity.Amounts{name: each.Requests[name]}, append(l.reserved, each)
			if _, err := p.Submit(ctx, each); err != nil {
				return err
			}
		}
	}
	return p.Remove(ctx, p.Live(func(each *probe.Probe) bool { return each.Queue == r.Name && !p.Runs(each) })...)
}

// missing returns how much of its share the owner lacks.
func (m *measurement) missing(l *loan) int64 {
	return max(l.owner.share[l.name]-m.prober.Held(l.owner.Name, l.name), 0)
}

// askBack asks for all that the owner lacks at once, in as few pods as fit where the borrowers run. It returns a probe that has not got its room, or nil.
func (m *measurement) askBack(ctx context.Context, l *loan) (refused *probe.Probe, _ error) {
	p := m.prober
	// The pods are pinned, or a small one might take the only node that holds a large one. With node groups the owner may not be allowed there.
	gangs := p.Plan(l.owner.Name, l.name, m.missing(l), p.Room(l.name, l.borrowed), m.rules.Config.Plugin("nodegroup") == nil)
	runs, err := p.Submit(ctx, gangs...)
	if runs && len(gangs) > 0 {
		// The borrowers' evicted pods come back, and must not evict the owner's in turn.
		err = p.Session.Sleep(ctx, p.Quiet)
	}
	failed := lists.Filter(gangs, func(each *probe.Probe) bool { return !p.Runs(each) || p.WasEvicted(each) })
	if err != nil || len(failed) == 0 {
		return nil, err
	}
	return failed[0], p.Remove(ctx, failed...)
}

// measureReclaim measures the column "Takes back".
func (m *measurement) measureReclaim(ctx context.Context, name corev1.ResourceName) error {
	for _, r := range m.runnable() {
		if r.share[name] == 0 {
			continue
		}
		l, err := m.lend(ctx, r, name)
		if err != nil {
			return err
		}
		if r.reclaims[name], err = m.takeBack(ctx, l); err != nil {
			return err
		}
	}
	return nil
}

func (m *measurement) takeBack(ctx context.Context, l *loan) (*reclaim, error) {
	p, lent, before := m.prober, m.missing(l), m.prober.Live(probe.Any)
	if lent == 0 && !slices.ContainsFunc(l.borrowed, p.WasEvicted) {
		return &reclaim{verdict: check.NotLent}, nil
	}
	refused, err := m.askBack(ctx, l)
	if err != nil {
		return nil, err
	}
	if refused == nil && m.missing(l) == 0 {
		own := p.Live(func(each *probe.Probe) bool { return !slices.Contains(before, each) })
		m.keep(l.owner.Name+"/takes-back", fmt.Sprintf("The %s gets its share of %s while the others have borrowed it.", l.owner.source, l.name), nil, slices.Concat(before, own)...)
		return &reclaim{verdict: check.Yes}, nil
	}
	if _, err := p.Take(ctx, l.owner.Name, l.name, m.missing(l), l.borrowed); err != nil {
		return nil, err
	}
	if err := p.Session.Sleep(ctx, p.Quiet); err != nil {
		return nil, err
	}
	switch missing := m.missing(l); {
	case missing >= lent, slices.ContainsFunc(p.Live(probe.In(l.owner.Name)), p.WasEvicted):
		return &reclaim{check.No, refused}, nil
	case missing > 0:
		return &reclaim{capacity.DescribePart(capacity.Amounts{l.name: lent - missing}, capacity.Amounts{l.name: lent}), refused}, nil
	}
	return &reclaim{inSmallJobs, refused}, nil
}
