package kueue

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func (c *controller) schedule(w *sim.World) {
	p := planner{flavors: map[string]flavorSpec{}, has: w.Has}
	for _, flavor := range sim.List[resourceFlavor](w) {
		p.flavors[flavor.Name] = flavor.Spec
	}
	for _, d := range p.plan(c.ledgers(w)) {
		if d.admits() {
			admit(w, d)
			continue
		}
		keepWaiting(w, d.claim.workload, "Pending", d.whyNot)
		for _, victim := range d.victims {
			cause := "InClusterQueue"
			if victim.ledger != d.claim.ledger {
				cause = "InCohortReclamation"
			}
			evict(w, victim.workload, preempted, cause)
		}
	}
}

// ledgers reads the active ClusterQueues, with their holders and waiting claims.
func (c *controller) ledgers(w *sim.World) []*ledger {
	var ledgers []*ledger
	byName := map[string]*ledger{}
	for _, queue := range sim.List[clusterQueue](w) {
		if _, known := c.firstSpecs[queue.UID]; !known || !w.Has(staleQuota) {
			c.firstSpecs[queue.UID] = queue.Spec
		}
		if reason := whyInactive(w, queue); reason == "" || reason == stopped && w.Has(admitWhileStopped) {
			byName[queue.Name] = newLedger(queue.Name, c.firstSpecs[queue.UID], w.Has)
			ledgers = append(ledgers, byName[queue.Name])
		}
	}
	joinCohorts(ledgers)
	cached := c.requests
	c.requests = map[*workload][]request{}
	for _, wl := range sim.List[workload](w) {
		entry := &claim{workload: wl, priority: ptr.Deref(wl.Spec.Priority, 0), arrival: int64(w.Order(wl)), leaving: wl.is(evicted)}
		switch {
		case wl.is(finished):
		case wl.Status.Admission != nil:
			if entry.ledger = byName[wl.Status.Admission.ClusterQueue]; entry.ledger != nil && c.counts(w, wl) {
				entry.held = heldBy(wl)
				if reserved := meta.FindStatusCondition(wl.Status.Conditions, quotaReserved); reserved != nil {
					entry.admittedAt = reserved.LastTransitionTime.Unix()
				}
				entry.ledger.holders = append(entry.ledger.holders, entry)
				entry.ledger.used.add(entry.held, 1)
			}
		default:
			if entry.ledger = queueFor(w, wl, byName); entry.ledger != nil {
				if entry.requests = cached[wl]; entry.requests == nil {
					entry.requests = requestsOf(wl)
				}
				c.requests[wl] = entry.requests
				entry.ledger.waiting = append(entry.ledger.waiting, entry)
			}
		}
	}
	return ledgers
}

func (c *controller) counts(w *sim.World, wl *workload) bool {
	return !c.inherited[wl.UID] || !w.Has(forgetUsage)
}

// queueFor returns the ledger in which a Workload waits. If there is none, the Workload is told why.
func queueFor(w *sim.World, wl *workload, active map[string]*ledger) *ledger {
	local := sim.Get[localQueue](w, wl.Namespace, wl.Spec.QueueName)
	switch {
	case !wl.isActive(), wl.DeletionTimestamp != nil, wl.is(evicted) && w.Has(dropVictim):
	case local == nil, w.Has(loseEarlyWorkload) && w.Order(local) > w.Order(wl):
		keepWaiting(w, wl, "Inadmissible", "LocalQueue "+wl.Spec.QueueName+" doesn't exist")
	case isStopped(local.Spec.StopPolicy) && !w.Has(admitWhileStopped):
		keepWaiting(w, wl, "Inadmissible", "LocalQueue "+local.Name+" is inactive")
	case sim.Get[clusterQueue](w, "", local.Spec.ClusterQueue) == nil:
		keepWaiting(w, wl, "Inadmissible", "ClusterQueue "+local.Spec.ClusterQueue+" doesn't exist")
	case active[local.Spec.ClusterQueue] == nil:
		keepWaiting(w, wl, "Inadmissible", "ClusterQueue "+local.Spec.ClusterQueue+" is inactive")
	case !selectsNamespace(w, active[local.Spec.ClusterQueue].spec.NamespaceSelector, wl.Namespace):
		keepWaiting(w, wl, "Pending", "Workload namespace doesn't match ClusterQueue selector")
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
				requestLimits(&containers[i].Resources)
			}
		}
		r := request{name: set.Name, count: wl.podsOf(set), amounts: capacity.Amounts{}, pod: &pod.Spec}
		r.amounts.Add(capacity.Requests(pod), int64(r.count))
		requests = append(requests, r)
	}
	return requests
}

// requestLimits does for a template what the API server does for a pod.
func requestLimits(resources *corev1.ResourceRequirements) {
	if resources.Requests == nil {
		resources.Requests = corev1.ResourceList{}
	}
	for name, limit := range resources.Limits {
		if _, ok := resources.Requests[name]; !ok {
			resources.Requests[name] = limit
		}
	}
}

// heldBy is an admitted Workload's usage, less the pods that it no longer needs.
func heldBy(wl *workload) usage {
	held := usage{}
	for _, assigned := range wl.Status.Admission.PodSetAssignments {
		i := slices.IndexFunc(wl.Spec.PodSets, func(set podSet) bool { return set.Name == assigned.Name })
		if i < 0 || assigned.Count == 0 {
			continue
		}
		pods := min(wl.podsOf(wl.Spec.PodSets[i]), assigned.Count)
		for name, amount := range capacity.Of(assigned.ResourceUsage) {
			held[slot{assigned.Flavors[name], name}] += amount / int64(assigned.Count) * int64(pods)
		}
	}
	return held
}
