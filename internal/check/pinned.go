package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// idleProbe is wholeProbe for a cluster on which nothing else runs.
func (r *row) idleProbe(amounts capacity.Amounts) *probe {
	p := r.wholeProbe(amounts)
	pinToNodes([]*probe{p}, []capacity.Amounts{amounts})
	return p
}

// pinToNodes gives each probe of a topology-aware flavor pods that are cut to its nodes, for its amounts. The probes must be the only work.
// Kueue admits such a probe only if it finds room for each pod, and pods of one size would leave some of the room unused.
func pinToNodes(probes []*probe, amounts []capacity.Amounts) {
	var promises []*promise
	for i, p := range probes {
		if p.row.hasTopology() && p.row.offNodes == "" {
			promises = append(promises, &promise{holder: p.row.queue, row: p.row, asked: amounts[i]})
		}
	}
	if len(promises) == 0 {
		return
	}
	l := bestLayout(promises, promises[0].row.site.nodes)
	packed, _ := l.pack()
	for _, pinned := range packed {
		i := slices.IndexFunc(probes, func(p *probe) bool { return p.row == pinned.row })
		if own := promises[slices.IndexFunc(promises, func(p *promise) bool { return p.row == pinned.row })]; l.planned[own].Lacks(own.onNodes()) != "" {
			continue
		}
		rest := only(amounts[i], pinned.row.counted.Has)
		for _, set := range pinned.sets {
			rest.Add(only(set.charged(), func(name corev1.ResourceName) bool { return rest[name] > 0 }), -1)
		}
		probes[i].sets = append(pinned.sets, pinned.row.exactProbe(rest).sets...)
	}
}
