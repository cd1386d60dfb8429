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

// Nodes simulate the nodes of a cluster whose controller manager and scheduler are real.
var Nodes = []*sim.Model{nodes.Model, volumes.Model, kubelet.LocalModel}

// NodesBesidePods take the place of Nodes where pods run their programs. Only those on one node still pretend.
func NodesBesidePods(pretending string) []*sim.Model {
	return []*sim.Model{nodes.Model, volumes.Model, kubelet.ModelFor(pretending)}
}
