package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// maxPods limits one round. A LimitRange with a small maximum can ask for more.
const maxPods = 10_000

// measureGuarantees has all queues use their nominal quota at the same time, since each is promised it whatever the others do.
// The LocalQueues of one ClusterQueue share its quota, so those whose namespaces differ in their rules take turns.
func (m *measurer) measureGuarantees(ctx context.Context) error {
	rows := m.running()
	for {
		var round []*row
		for _, r := range rows {
			sharesQuota := func(other *row) bool { return other.queue == r.queue && other.flavor == r.flavor }
			if r.guaranteed == nil && !slices.ContainsFunc(round, sharesQuota) {
				round = append(round, r)
			}
		}
		if len(round) == 0 {
			return nil
		}
		if count := len(m.guarantees); count > 0 {
			if err := m.withdraw(ctx, m.guarantees[count-1]...); err != nil {
				return err
			}
		}
		if err := m.useInFull(ctx, round); err != nil {
			return err
		}
		for _, r := range rows {
			if twin := slices.IndexFunc(round, r.isLike); twin >= 0 {
				r.guaranteed, r.failed = round[twin].guaranteed, round[twin].failed
			}
		}
	}
}

func (m *measurer) useInFull(ctx context.Context, rows []*row) error {
	plan := place(rows, m.nodes)
	var probes []*probe
	var pods int64
	for _, r := range rows {
		probes = append(probes, r.probeOn(plan[r]))
	}
	takeBackMinimums(probes)
	for _, p := range probes {
		p.sets = joinAlike(p.sets, m.nodes)
		for _, set := range p.sets {
			pods += set.count
		}
	}
	if pods > maxPods {
		return fmt.Errorf("the quotas need %d pods, which is above the limit of %d", pods, maxPods)
	}
	outcomes, err := m.run(ctx, probes)
	if err != nil {
		return err
	}
	// For quota that has no place in the plan, one more pod gets the scheduler's own reason.
	var rests []*probe
	all := slices.Clone(probes)
	for _, p := range probes {
		r := p.row
		r.guaranteed = capacity.Amounts{}
		for name, nominal := range r.nominal {
			r.guaranteed[name] = min(outcomes[p].placed[name], nominal)
		}
		switch lacking := r.guaranteed.Lacks(r.nominal); {
		case lacking == "":
		case outcomes[p].by != "":
			m.failGuarantee(r, rows, outcomes[p])
		default:
			rests = append(rests, r.probeOf(capacity.Amounts{lacking: unitOf(lacking)}))
		}
	}
	if outcomes, err = m.run(ctx, rests); err != nil {
		return err
	}
	for _, p := range rests {
		m.failGuarantee(p.row, rows, outcomes[p])
	}
	m.guarantees = append(m.guarantees, append(all, rests...))
	return nil
}

func (m *measurer) failGuarantee(r *row, round []*row, result outcome) {
	lacking := r.guaranteed.Lacks(r.nominal)
	at, hint := r.quotaAt(lacking), ""
	hosts := sets.New[string]()
	for _, node := range r.nodes {
		hosts.Insert(node.Name)
	}
	var promised int64
	var queues []string
	for _, other := range round {
		if other.nominal[lacking] > 0 && slices.ContainsFunc(other.nodes, func(node capacity.Node) bool { return hosts.Has(node.Name) }) {
			promised += other.nominal[lacking]
			queues = append(queues, fmt.Sprintf("%s to %s at %s", quantityText(lacking, other.nominal[lacking]), other.queue.name, other.quotaAt(lacking)))
		}
	}
	if strings.Contains(result.reason, "exceeded quota") && r.rules.quota != nil {
		at, hint = r.rules.quota.at("spec.hard"), fmt.Sprintf(", because the %s allows less than the quota at %s", r.rules.quota, at)
	} else if room := r.room()[lacking]; promised > room {
		hint = fmt.Sprintf(", because its nodes have %s %s, and %s are promised on them:\n    %s",
			quantityText(lacking, room), lacking, quantityText(lacking, promised), strings.Join(queues, "\n    "))
	}
	if result.by != "" {
		hint += result.String()
	}
	r.fail(at, "cannot use the whole nominal quota, and gets %s%s", describePart(r.guaranteed, r.nominal), hint)
}

// probeOn asks for what the plan gives the row on each host.
func (r *row) probeOn(hosts map[string]capacity.Amounts) *probe {
	// Under a topology that does not reach down to hosts, Kueue chooses a domain without regard to a pod's affinity.
	choosesHosts := !r.hasTopology() || slices.Contains(r.flavor.levels, corev1.LabelHostname)
	p := &probe{row: r}
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		for _, set := range r.completed(divide(hosts[host], r.rules.most)) {
			if choosesHosts {
				set.hosts = []string{host}
			}
			p.sets = append(p.sets, set)
		}
	}
	return p
}

// takeBackMinimums takes from large pods what a LimitRange's minimum has added to small ones, so that a queue asks for no more than its quota.
func takeBackMinimums(probes []*probe) {
	for _, p := range probes {
		for name, least := range p.row.rules.least {
			var excess int64
			for _, other := range probes {
				if other.row.local == p.row.local {
					excess += other.total()[name] - other.row.nominal[name]
				}
			}
			for _, set := range p.sets {
				if cut := min(divideUp(excess, set.count), set.requests[name]-least); excess > 0 && cut > 0 {
					set.requests[name] -= cut
					excess -= cut * set.count
				}
			}
		}
	}
}

// joinAlike makes one Job of pods that are alike, where no node can take two of them. Fewer Jobs take less time.
func joinAlike(all []podSet, nodes []capacity.Node) (joined []podSet) {
	fillsItsNode := func(set podSet) bool {
		return len(set.hosts) > 0 && set.count == int64(len(set.hosts)) && !slices.ContainsFunc(nodes, func(node capacity.Node) bool {
			return slices.Contains(set.hosts, hostOf(node)) && node.Free.Lacks(sum(set.requests, set.requests)) == ""
		})
	}
	for _, set := range all {
		i := slices.IndexFunc(joined, func(other podSet) bool { return maps.Equal(set.requests, other.requests) && fillsItsNode(other) })
		if i < 0 || !fillsItsNode(set) {
			joined = append(joined, set)
			continue
		}
		joined[i].count++
		joined[i].hosts = append(joined[i].hosts, set.hosts...)
	}
	return joined
}
