// Package catalog describes the built-in components, one to a file.
package catalog

import (
	"cmp"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/deployment"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/garbage"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/job"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/kubelet"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/namespace"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/scheduler"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

var components []*component.Component

// register adds a component. Those with a lower rank are installed first, for others that look for their CRDs.
func register(rank int, c *component.Component) {
	ranks[c] = rank
	components = append(components, c)
	slices.SortFunc(components, func(a, b *component.Component) int {
		return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(a.Name, b.Name))
	})
}

var ranks = map[*component.Component]int{}

// BuiltIn returns the components and the fakes of Kubernetes itself.
func BuiltIn() component.Set {
	return component.Set{
		Components:    slices.Clone(components),
		Core:          []*sim.Model{namespace.Model, garbage.Model, deployment.Model, job.Model, scheduler.Model, kubelet.Model},
		CoreSummaries: coreSummaries,
	}
}
