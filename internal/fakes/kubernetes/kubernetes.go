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

// ControlPlane has the fakes of the controller manager and the scheduler.
var ControlPlane = []*sim.Model{
	accounts.Model, namespace.Model, garbage.Model, deployment.Model, job.Model, scheduler.Model, taints.Model, absent.Model,
}

// Controllers has the fakes in ControlPlane, and the fake kubelet.
var Controllers = slices.Concat(ControlPlane, []*sim.Model{kubelet.Model})

// StandIns replace Controllers on a local cluster for which the real programs are not available.
var StandIns = needingCluster(Controllers...)

// Nodes simulate the nodes of a cluster whose controller manager and scheduler are real.
var Nodes = needingCluster(nodes.Model, volumes.Model, kubelet.LocalModel)

// KubeletsOnly replaces Nodes on a cluster whose nodes never fail, and whose pods have no volumes.
var KubeletsOnly = needingCluster(kubelet.LeanModel)

// NodesBesidePods replaces Nodes on a cluster whose pods run their programs. Only the pods on the named node are still simulated.
func NodesBesidePods(simulatedNode string) []*sim.Model {
	return needingCluster(nodes.Model, volumes.Model, kubelet.ModelFor(simulatedNode))
}

// needingCluster returns copies of the models with NeedsCluster set. They stay fakes under --real=all, so their refusals advise using a cluster.
func needingCluster(models ...*sim.Model) (copies []*sim.Model) {
	for _, model := range models {
		changed := *model
		changed.NeedsCluster = true
		copies = append(copies, &changed)
	}
	return copies
}
