// Package kubernetes lists the fakes of Kubernetes itself.
package kubernetes

import (
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/absent"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/accounts"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/deployment"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/garbage"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/job"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/kubelet"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/namespace"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/nodes"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/scheduler"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/taints"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/volumes"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// ControlPlane stands in for the controller manager and the scheduler.
var ControlPlane = []*sim.Model{
	accounts.Model, namespace.Model, garbage.Model, deployment.Model, job.Model, scheduler.Model, taints.Model, absent.Model,
}

// Controllers stand in for those, and for the kubelets.
var Controllers = slices.Concat(ControlPlane, []*sim.Model{kubelet.Model})

// StandIns take the place of Controllers on a local cluster for which the real programs cannot be had.
var StandIns = withoutRealOnes(Controllers...)

// Nodes simulate the nodes of a cluster whose controller manager and scheduler are real.
var Nodes = withoutRealOnes(nodes.Model, volumes.Model, kubelet.LocalModel)

// NodesBesidePods take the place of Nodes where pods run their programs. Only those on one node still pretend.
func NodesBesidePods(pretending string) []*sim.Model {
	return withoutRealOnes(nodes.Model, volumes.Model, kubelet.ModelFor(pretending))
}

// withoutRealOnes returns copies of fakes that stay fakes under --real=all. Their refusals advise a cluster.
func withoutRealOnes(models ...*sim.Model) (copies []*sim.Model) {
	for _, model := range models {
		changed := *model
		changed.NeedsCluster = true
		copies = append(copies, &changed)
	}
	return copies
}
