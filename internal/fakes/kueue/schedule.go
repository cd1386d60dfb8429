package kueue

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func (c *controller) schedule(w *sim.World) {
	p := planner{flavors: map[string]flavorSpec{}, has: w.HasFault}
	for _, flavor := range sim.List[resourceFlavor](w) {
		p.flavors[flavor.Name] = flavor.Spec
	}
	decisions := p.plan(c.snapshot(w))
	c.preemptors = map[types.UID]bool{}
	for _, d := range decisions {
		if d.admits() {
			admit(w, d)
			continue
		}
		keepWaiting(w, d.workload, pending, d.whyNot)
		for _, victim := range d.victims {
			c.preemptors[d.workload.UID] = true
			preempt(w, victim, d.workloadInfo)
		}
	}
}

func preempt(w *sim.World, victim, by *workloadInfo) {
	if victim.evicted {
		return
	}
	cause := "InClusterQueue"
	if victim.queue != by.queue {
		cause = "InCohortReclamation"
	}
	evict(w, victim.workload, preempted, cause)
	w.Event(victim.workload, corev1.EventTypeNormal, preempted, "Preempted to accommodate a workload (UID: "+string(by.workload.UID)+")")
	w.Event(by.workload, corev1.EventTypeNormal, "PreemptedWorkload", "Preempted workload "+victim.workload.Namespace+"/"+victim.workload.Name)
}

// snapshot returns the active ClusterQueues, with their admitted and waiting Workloads. An inactive queue stays in its cohort.
// It still lends its quota and its usage still counts, but its Workloads are never preempted.
func (c *controller) snapshot(w *sim.World) []*queueSnapshot {
	var queues []*queueSnapshot
	byName, active := map[string]*queueSnapshot{}, map[string]*queueSnapshot{}
	for _, queue := range sim.List[clusterQueue](w) {
		if _, known := c.specs[queue.UID]; !known || !w.HasFault(staleQuota) {
			c.specs[queue.UID] = queue.Spec
		}
		byName[queue.Name] = newQueueSnapshot(queue.Name, c.specs[queue.UID], w.HasFault)
		queues = append(queues, byName[queue.Name])
		if reason := whyInactive(w, queue); reason == "" || reason == stopped && w.HasFault(admitWhileStopped) {
			active[queue.Name] = byName[queue.Name]
		}
	}
	joinCohorts(queues)
	cached := c.requests
	c.requests = map[*workload][]request{}
	for _, wl := range sim.List[workload](w) {
		entry := &workloadInfo{workload: wl, priority: ptr.Deref(wl.Spec.Priority, 0), arrival: int64(w.Order(wl)), evicted: wl.is(evicted)}
		switch {
		case wl.is(finished):
			// It neither holds quota nor waits for any.
		case wl.Status.Admission != nil:
			entry.queue = byName[wl.Status.Admission.ClusterQueue]
			if entry.queue == nil || !c.countsAgainstQuota(w, wl) {
				continue
			}
			entry.held = heldBy(wl)
			if reserved := meta.FindStatusCondition(wl.Status.Conditions, quotaReserved); reserved != nil {
				entry.admittedAt = reserved.LastTransitionTime.Unix()
			}
			if active[entry.queue.name] != nil {
				entry.queue.holders = append(entry.queue.holders, entry)
			}
			entry.queue.used.add(entry.held, 1)
		default:
			entry.queue = queueFor(w, wl, active)
			if entry.queue == nil {
				continue
			}
			entry.sticky = c.preemptors[wl.UID] && entry.queue.spec.QueueingStrategy != "StrictFIFO"
			entry.requests = cached[wl]
			if entry.requests == nil {
				entry.requests = requestsOf(wl)
			}
			c.requests[wl] = entry.requests
			entry.queue.waiting = append(entry.queue.waiting, entry)
		}
	}
	return slices.DeleteFunc(queues, func(q *queueSnapshot) bool { return active[q.name] == nil })
}

// countsAgainstQuota reports whether an admitted Workload counts against the quota. It always does, except under the fault forget-usage-on-restart.
func (c *controller) countsAgainstQuota(w *sim.World, wl *workload) bool {
	return !c.inherited[wl.UID] || !w.HasFault(forgetUsage)
}

// queueFor returns the ClusterQueue in which a Workload waits, or nil. If an active Workload has no usable queue, it writes the reason into its status.
func queueFor(w *sim.World, wl *workload, active map[string]*queueSnapshot) *queueSnapshot {
	local := sim.Get[localQueue](w, wl.Namespace, wl.Spec.QueueName)
	switch {
	case !wl.isActive(), wl.DeletionTimestamp != nil, wl.is(evicted) && w.HasFault(dropVictim):
		// It is not asking for admission.
	case local == nil, w.HasFault(loseEarlyWorkload) && w.Order(local) > w.Order(wl):
		keepWaiting(w, wl, inadmissible, "LocalQueue "+wl.Spec.QueueName+" doesn't exist")
	case isStopped(local.Spec.StopPolicy) && !w.HasFault(admitWhileStopped):
		keepWaiting(w, wl, inadmissible, "LocalQueue "+local.Name+" is inactive")
	case sim.Get[clusterQueue](w, "", local.Spec.ClusterQueue) == nil:
		keepWaiting(w, wl, inadmissible, "ClusterQueue "+local.Spec.ClusterQueue+" doesn't exist")
	case active[local.Spec.ClusterQueue] == nil:
		keepWaiting(w, wl, inadmissible, "ClusterQueue "+local.Spec.ClusterQueue+" is inactive")
	case !selectsNamespace(w, active[local.Spec.ClusterQueue].spec.NamespaceSelector, wl.Namespace):
		keepWaiting(w, wl, pending, "Workload namespace doesn't match ClusterQueue selector")
	default:
		return active[local.Spec.ClusterQueue]
	}
	return nil
}

func selectsNamespace(w *sim.World, selector *metav1.LabelSelector, name string) bool {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	namespace := sim.Get[corev1.Namespace](w, "", name)
	return err == nil && namespace != nil && compiled.Matches(labels.Set(namespace.Labels))
}

func requestsOf(wl *workload) []request {
	var requests []request
	for _, set := range wl.Spec.PodSets {
		pod := &corev1.Pod{Spec: *set.Template.Spec.DeepCopy()}
		for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range containers {
				defaultRequestsToLimits(&containers[i].Resources)
			}
		}
		r := request{name: set.Name, count: wl.podsOf(set), amounts: capacity.Amounts{}, pod: &pod.Spec}
		r.amounts.Add(capacity.Requests(pod), int64(r.count))
		requests = append(requests, r)
	}
	return requests
}

// defaultRequestsToLimits sets each missing request to its limit. The API server does that for pods, but not for templates.
func defaultRequestsToLimits(resources *corev1.ResourceRequirements) {
	requests := corev1.ResourceList{}
	maps.Copy(requests, resources.Limits)
	maps.Copy(requests, resources.Requests)
	resources.Requests = requests
}

// heldBy returns an admitted Workload's usage, without the pods that it no longer needs.
func heldBy(wl *workload) usage {
	held := usage{}
	for _, assigned := range wl.Status.Admission.PodSetAssignments {
		i := slices.IndexFunc(wl.Spec.PodSets, func(set podSet) bool { return set.Name == assigned.Name })
		if i < 0 || assigned.Count == 0 {
			continue
		}
		pods := min(wl.podsOf(wl.Spec.PodSets[i]), assigned.Count)
		for name, amount := range capacity.Of(assigned.ResourceUsage) {
			held[flavorResource{assigned.Flavors[name], name}] += amount / int64(assigned.Count) * int64(pods)
		}
	}
	return held
}
