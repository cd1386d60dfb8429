// Package ray is the fake of the KubeRay operator, and of the Ray dashboard that the real one talks to.
package ray

import (
	"reflect"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// KubeRay's kinds.
var (
	RayCluster = kube.KindOf("ray.io/v1", "RayCluster")
	RayJob     = kube.KindOf("ray.io/v1", "RayJob")

	service = kube.KindOf("v1", "Service")
)

const (
	clusterLabel  = "ray.io/cluster"
	nodeTypeLabel = "ray.io/node-type"
	groupLabel    = "ray.io/group"
	headGroup     = "headgroup"
)

// What the fake refuses besides fields.
const (
	invalidCluster = "a RayCluster with a pod template without containers, or with minReplicas above maxReplicas"
	otherModes     = "the submission modes InteractiveMode and SidecarMode"
	retries        = "a RayJob with a backoffLimit above 0"
	ownSubmitter   = "a submitter with a command of its own"
)

var (
	admitIngress = &sim.Fault{
		Name: "admit-ingress", Description: "A RayCluster with enableIngress: true is admitted.",
		Upstream: "RHOAIENG-5116: no rule existed before April 2024",
	}
	skipUnqueuedUpdate = &sim.Fault{
		Name: "skip-unqueued-update", Description: "The ingress rule judges an update only if the RayCluster names a queue.",
		Upstream: "the rule as the OpenDataHub fork of Kueue had it in April 2024",
	}
	misjudgeUnset = &sim.Fault{
		Name: "misjudge-unset-ingress", Description: "An unset enableIngress is admitted under the strict rule, and refused under the lenient one.",
		Upstream: "the OpenDataHub fork of Kueue and the CodeFlare operator disagreed; SDKs before 0.16.0 leave it unset",
	}
	needWorkers = &sim.Fault{
		Name: "webhook-needs-workers", Description: "The webhook fails on a RayCluster without worker groups.",
		Upstream: "the CodeFlare operator before v1.4.3",
	}
	keepWorkerLost   = &sim.Fault{Name: "keep-worker-lost", Description: "Once a RayCluster is ready, no worker is replaced."}
	failureAsSuccess = &sim.Fault{Name: "failure-as-success", Description: "A RayJob whose entry point failed is Complete, because its submitter is."}
	staySuspended    = &sim.Fault{Name: "stay-suspended", Description: "A RayJob that was suspended while it ran never starts again."}
	leakCluster      = &sim.Fault{Name: "leak-cluster", Description: "A RayJob that has ended keeps its RayCluster."}
)

// NewModel describes the fake, with one of the two ingress rules as its webhook.
func NewModel(rule IngressRule) *sim.Model {
	rayService, rayCronJob := kube.KindOf("ray.io/v1", "RayService"), kube.KindOf("ray.io/v1", "RayCronJob")
	return &sim.Model{
		Name: "kuberay", ComparedWith: "KubeRay v1.8.0",
		Kinds: []sim.CustomKind{
			{Kind: RayCluster, Type: reflect.TypeFor[rayCluster]()},
			{Kind: RayJob, Type: reflect.TypeFor[rayJob]()},
			{Kind: rayService, Type: reflect.TypeFor[refusedKind]()},
			{Kind: rayCronJob, Type: reflect.TypeFor[refusedKind]()},
		},
		RefusedKinds: []kube.Kind{rayService, rayCronJob},
		RefusedUses:  []string{invalidCluster, otherModes, retries, ownSubmitter},
		Watches:      []kube.Kind{RayCluster, RayJob, kube.Pod, kube.Job, service},
		Faults: []*sim.Fault{
			admitIngress, skipUnqueuedUpdate, misjudgeUnset, needWorkers, keepWorkerLost, failureAsSuccess, staySuspended, leakCluster,
		},
		Webhooks: []sim.Webhook{rule.webhook()},
		Start: sim.Stateless(func(w *sim.World) {
			reconcileJobs(w)
			reconcileClusters(w)
		}),
	}
}
