// Package ray is the fake of the KubeRay operator. It also has a fake of the Ray dashboard, for the real operator to talk to.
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

// The uses that the fake refuses, in addition to the fields that are tagged as refused.
const (
	invalidCluster    = "a RayCluster that the operator finds invalid, such as one with minReplicas above maxReplicas"
	otherServiceTypes = "a serviceType other than ClusterIP, NodePort and LoadBalancer"
	groupPriorities   = "a worker group with a priority"
	rayAnnotations    = "annotations under ray.io"
	invalidPods       = "a RayCluster whose pods the API server finds invalid"
	otherModes        = "the submission modes InteractiveMode and SidecarMode"
	retries           = "a RayJob with a backoffLimit above 0"
	lostHead          = "a RayJob whose head is lost while it runs"
	ownSubmitter      = "a submitter with a command of its own"
)

var (
	keepWorkerLost   = &sim.Fault{Name: "keep-worker-lost", Description: "Once a RayCluster is ready, no worker is replaced."}
	failureAsSuccess = &sim.Fault{Name: "failure-as-success", Description: "A RayJob whose entry point failed is Complete, because its submitter is."}
	staySuspended    = &sim.Fault{Name: "stay-suspended", Description: "A RayJob that was suspended while it ran never starts again."}
	leakCluster      = &sim.Fault{Name: "leak-cluster", Description: "A RayJob that has ended keeps its RayCluster."}
)

// NewModel describes the fake. policy has the real ingress policy and its binding, or is empty.
func NewModel(policy []*kube.Object) *sim.Model {
	rayService, rayCronJob := kube.KindOf("ray.io/v1", "RayService"), kube.KindOf("ray.io/v1", "RayCronJob")
	return &sim.Model{
		Name: "kuberay", ComparedWith: "KubeRay v1.8.0",
		Kinds: []sim.CustomKind{
			{Kind: RayCluster, Type: reflect.TypeFor[rayCluster]()},
			{Kind: RayJob, Type: reflect.TypeFor[rayJob]()},
			{Kind: rayService, Type: reflect.TypeFor[sim.RefusedKind]()},
			{Kind: rayCronJob, Type: reflect.TypeFor[sim.RefusedKind]()},
		},
		RefusedKinds: []kube.Kind{rayService, rayCronJob},
		RefusedUses:  []string{invalidCluster, invalidPods, otherServiceTypes, groupPriorities, rayAnnotations, otherModes, retries, ownSubmitter, lostHead},
		Watches:      []kube.Kind{RayCluster, RayJob, kube.Pod, kube.Job, service},
		Faults: []*sim.Fault{
			admitIngress, skipUnqueuedUpdate, invertUnset, needWorkers, keepWorkerLost, failureAsSuccess, staySuspended, leakCluster,
		},
		Objects:  withFaultyCopies(policy),
		Webhooks: []sim.Webhook{markFault, templateCheck[rayCluster](RayCluster), templateCheck[rayJob](RayJob)},
		Writes:   writes,
		Start: sim.Stateless(func(w *sim.World) {
			reconcileJobs(w)
			reconcileClusters(w)
		}),
	}
}

// originLabels are the labels that name the custom resource for which KubeRay created an object.
var originLabels = []string{"metadata.labels[ray.io/originated-from-cr-name]", "metadata.labels[ray.io/originated-from-crd]"}

var writes = []sim.Writes{
	{
		Kind: RayCluster, Status: []string{"state", "desiredWorkerReplicas", "availableWorkerReplicas", "readyWorkerReplicas"},
		Conditions: map[string][]string{
			headReady:           {headRunning, headNotFound},
			provisioned:         {allPodsReady, provisioning},
			suspendedCondition:  {suspendedCondition},
			suspendingCondition: {suspendingCondition},
		},
		MissingConditions: []string{"ReplicaFailure"},
		MissingFields:     append([]string{"status.conditions[].message", "metadata.labels[ray.io/job-submission-mode]"}, originLabels...),
	},
	{
		Kind: RayJob,
		Status: []string{
			"jobDeploymentStatus", "jobStatus", "reason", "jobId", "rayClusterName", "dashboardURL", "startTime", "endTime",
			"succeeded", "failed", "rayJobInfo.startTime",
		},
		MissingFields: []string{"metadata.finalizers"},
	},
	{
		// The operator adds Ray's command line, and the fields that support it.
		Kind: kube.Pod,
		MissingFields: []string{
			"spec.initContainers", "spec.containers[].command", "spec.containers[].args", "spec.containers[].env", "spec.containers[].ports",
			"spec.containers[].livenessProbe", "spec.containers[].readinessProbe",
			"metadata.labels[ray.io/worker-group-replica-name]", "metadata.labels[ray.io/worker-group-replica-index]", "metadata.labels[ray.io/replica-host-index]",
		},
	},
	{Kind: kube.Job, MissingFields: originLabels},
	{Kind: service, MissingFields: append([]string{"spec.ports", "spec.type", "spec.clusterIP", "spec.selector", "metadata.annotations"}, originLabels...)},
	{Kind: kube.KindOf("networking.k8s.io/v1", "Ingress"), Missing: true},
}
