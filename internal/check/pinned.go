package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// pinnedProbe is like realisticProbe, for a cluster on which nothing else runs.
func (r *row) pinnedProbe(amounts capacity.Amounts) *probe {
	p := r.realisticProbe(amounts)
	pinToNodes([]*probe{p}, []capacity.Amounts{amounts})
	return p
}

// pinToNodes replaces the pods of probes on topology-aware flavors by pods that are sized for particular nodes. The probes must be the only work.
// Kueue admits such a probe only if it can place each pod, and pods of one size would leave gaps on the nodes.
func pinToNodes(probes []*probe, amounts []capacity.Amounts) {
	var guarantees []*guarantee
	for i, p := range probes {
		if p.row.hasTopology() && p.row.offNodes == "" {
			guarantees = append(guarantees, &guarantee{owner: p.row.queue, row: p.row, requested: amounts[i]})
		}
	}
	if len(guarantees) == 0 {
		return
	}
	l := bestLayout(guarantees, guarantees[0].row.nodes.all)
	packed, _ := l.pack()
	for _, pinned := range packed {
		i := slices.IndexFunc(probes, func(p *probe) bool { return p.row == pinned.row })
		if own := guarantees[slices.IndexFunc(guarantees, func(g *guarantee) bool { return g.row == pinned.row })]; l.planned[own].Lacks(own.onNodes()) != "" {
			continue
		}
		rest := only(amounts[i], pinned.row.quotaOnly.Has)
		for _, set := range pinned.sets {
			rest.Add(only(set.charged(), func(name corev1.ResourceName) bool { return rest[name] > 0 }), -1)
		}
		probes[i].sets = append(pinned.sets, pinned.row.quotaProbe(rest).sets...)
	}
}
