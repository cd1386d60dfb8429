// Package kueue is the fake of Kueue.
package kueue

import (
	"reflect"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// APIVersion is the version of Kueue's API that the fake uses internally. It also serves v1beta1.
const APIVersion = "kueue.x-k8s.io/v1beta2"

// Kueue's kinds.
var (
	ResourceFlavor = kube.KindOf(APIVersion, "ResourceFlavor")
	ClusterQueue   = kube.KindOf(APIVersion, "ClusterQueue")
	LocalQueue     = kube.KindOf(APIVersion, "LocalQueue")
	Workload       = kube.KindOf(APIVersion, "Workload")

	priorityClass = kube.KindOf(APIVersion, "WorkloadPriorityClass")
)

// QueueLabel names a job's LocalQueue.
const QueueLabel = "kueue.x-k8s.io/queue-name"

const (
	priorityLabel  = "kueue.x-k8s.io/priority-class"
	jobUIDLabel    = "kueue.x-k8s.io/job-uid"
	inUseFinalizer = "kueue.x-k8s.io/resource-in-use"
)

// Model describes the fake.
var Model = newModel()

func newModel() *sim.Model {
	model := &sim.Model{
		Name: "kueue", ComparedWith: "Kueue v0.17.8",
		Kinds: []sim.CustomKind{
			{Kind: ResourceFlavor, Type: reflect.TypeFor[resourceFlavor](), ClusterScoped: true},
			{Kind: ClusterQueue, Type: reflect.TypeFor[clusterQueue](), ClusterScoped: true},
			{Kind: LocalQueue, Type: reflect.TypeFor[localQueue]()},
			{Kind: Workload, Type: reflect.TypeFor[workload]()},
			{Kind: priorityClass, Type: reflect.TypeFor[workloadPriorityClass](), ClusterScoped: true},
		},
		Watches: []kube.Kind{
			ResourceFlavor, ClusterQueue, LocalQueue, Workload, priorityClass, kube.Namespace, kube.Pod, kube.Deployment,
			kube.KindOf("scheduling.k8s.io/v1", "PriorityClass"), kube.KindOf("v1", "LimitRange"),
		},
		RefusedUses: refusedUses,
		Caveat:      caveat,
		Writes:      writes(),
		Faults:      faults,
		Webhooks:    queueWebhooks(),
		Finalizers:  map[kube.Kind]string{ResourceFlavor: inUseFinalizer, ClusterQueue: inUseFinalizer, Workload: inUseFinalizer},
		Start:       start,
	}
	for _, name := range []string{"Cohort", "AdmissionCheck", "Topology", "MultiKueueCluster", "MultiKueueConfig", "ProvisioningRequestConfig"} {
		kind := kube.KindOf(APIVersion, name)
		for _, version := range []kube.Kind{kind, v1beta1(kind)} {
			model.Kinds = append(model.Kinds, sim.CustomKind{Kind: version, Type: reflect.TypeFor[sim.RefusedKind](), ClusterScoped: true})
			model.RefusedKinds = append(model.RefusedKinds, version)
		}
	}
	model.Kinds = append(model.Kinds, v1beta1Kinds()...)
	for _, jobs := range integrations {
		model.Watches = append(model.Watches, jobs.kind)
		model.Webhooks = append(model.Webhooks, jobs.webhooks()...)
	}
	return model
}

type controller struct {
	// inherited marks the Workloads that already held quota when the controller started.
	inherited map[types.UID]bool
	// reconciled has the last state of each job and its Workload that needed no write. A pass skips a job in that state.
	reconciled map[types.UID]jobState
	// requests caches the requests of each waiting Workload, until the Workload changes.
	requests map[*workload][]request
	// classValues has the value that each WorkloadPriorityClass had in the last pass.
	classValues map[types.UID]int32
	// preemptors are the waiting Workloads that had victims in the last pass.
	preemptors map[types.UID]bool
	// specs has the spec of each ClusterQueue. Under the fault stale-quota it is never updated.
	specs map[types.UID]clusterQueueSpec
}

func start(w *sim.World, _ map[string]any) (sim.Fake, error) {
	c := &controller{inherited: map[types.UID]bool{}, reconciled: map[types.UID]jobState{}, specs: map[types.UID]clusterQueueSpec{}}
	for _, wl := range sim.List[workload](w) {
		c.inherited[wl.UID] = wl.Status.Admission != nil
		if w.HasFault(evictOnRestart) && wl.Status.Admission != nil && !wl.is(finished) {
			evict(w, wl, "Restarted", "")
		}
	}
	return c.pass, nil
}

func (c *controller) pass(w *sim.World) {
	refuseUnmodelled(w)
	c.syncPriorities(w)
	c.reconcileJobs(w)
	reconcileWorkloads(w)
	c.schedule(w)
	c.reportQueues(w)
}
