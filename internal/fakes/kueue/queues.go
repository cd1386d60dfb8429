package kueue

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const stopped = "Stopped"

func isStopped(policy string) bool { return policy == "Hold" || policy == "HoldAndDrain" }

// whyInactive returns the reason of a ClusterQueue that admits nothing, or is empty.
func whyInactive(w *sim.World, queue *clusterQueue) string {
	switch {
	case queue.DeletionTimestamp != nil:
		return "Terminating"
	case isStopped(queue.Spec.StopPolicy):
		return stopped
	case slices.ContainsFunc(queue.flavorNames(), func(name string) bool { return sim.Get[resourceFlavor](w, "", name) == nil }):
		return "FlavorNotFound"
	}
	return ""
}

func (q *clusterQueue) flavorNames() (names []string) {
	for _, group := range q.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			names = append(names, flavor.Name)
		}
	}
	return names
}

// load is the work in one queue.
type load struct {
	pending, admitted int32
	used              usage
}

type queueKey struct{ namespace, name string }

func (c *controller) loads(w *sim.World) map[queueKey]*load {
	loads := map[queueKey]*load{}
	for _, queue := range sim.List[clusterQueue](w) {
		loads[queueKey{name: queue.Name}] = &load{used: usage{}}
	}
	for _, queue := range sim.List[localQueue](w) {
		loads[queueKey{queue.Namespace, queue.Name}] = &load{used: usage{}}
	}
	for _, wl := range sim.List[workload](w) {
		local, holds := sim.Get[localQueue](w, wl.Namespace, wl.Spec.QueueName), wl.Status.Admission != nil
		keys := []queueKey{{wl.Namespace, wl.Spec.QueueName}}
		switch {
		case wl.is(finished):
			continue
		case holds:
			keys = append(keys, queueKey{name: wl.Status.Admission.ClusterQueue})
		case local == nil || isStopped(local.Spec.StopPolicy) || !wl.isActive():
			continue
		default:
			keys = append(keys, queueKey{name: local.Spec.ClusterQueue})
		}
		for _, key := range keys {
			switch l := loads[key]; {
			case l == nil:
			case !holds:
				l.pending++
			case c.counts(w, wl):
				l.admitted++
				l.used.add(heldBy(wl), 1)
			}
		}
	}
	return loads
}

func (c *controller) reportQueues(w *sim.World) {
	loads, flavorsInUse := c.loads(w), map[string]bool{}
	for _, queue := range sim.List[clusterQueue](w) {
		l := loads[queueKey{name: queue.Name}]
		for _, name := range queue.flavorNames() {
			flavorsInUse[name] = true
		}
		if queue.DeletionTimestamp == nil || l.admitted == 0 {
			setFinalizer(w, queue, queue.DeletionTimestamp == nil)
		}
		sim.UpdateStatus(w, queue, func(q *clusterQueue) { l.report(w, &q.Status, q.Generation, whyInactive(w, q), q, true) })
	}
	for _, flavor := range sim.List[resourceFlavor](w) {
		if flavor.DeletionTimestamp == nil || !flavorsInUse[flavor.Name] {
			setFinalizer(w, flavor, flavor.DeletionTimestamp == nil)
		}
	}
	for _, local := range sim.List[localQueue](w) {
		queue, reason := sim.Get[clusterQueue](w, "", local.Spec.ClusterQueue), ""
		switch {
		case local.DeletionTimestamp != nil:
			continue
		case isStopped(local.Spec.StopPolicy):
			reason = stopped
		case queue == nil:
			reason = "ClusterQueueDoesNotExist"
		case whyInactive(w, queue) != "":
			reason = "ClusterQueueIsInactive"
		}
		l := loads[queueKey{local.Namespace, local.Name}]
		sim.UpdateStatus(w, local, func(q *localQueue) { l.report(w, &q.Status, q.Generation, reason, queue, false) })
	}
}

func (l *load) report(w *sim.World, status *queueStatus, generation int64, inactive string, queue *clusterQueue, withBorrowed bool) {
	setCondition(w, &status.Conditions, generation, "Active", inactive == "", cmp.Or(inactive, "Ready"), "")
	status.PendingWorkloads, status.ReservingWorkloads, status.AdmittedWorkloads = l.pending, l.admitted, l.admitted
	status.FlavorsUsage, status.FlavorsReservation = nil, nil
	if queue == nil {
		return
	}
	for _, group := range queue.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			entry := flavorUsage{Name: flavor.Name}
			for _, r := range flavor.Resources {
				used := l.used[slot{flavor.Name, r.Name}]
				var borrowed *resource.Quantity
				if withBorrowed {
					borrowed = &resource.Quantity{}
				}
				if withBorrowed && queue.Spec.CohortName != "" {
					borrowed = new(quantityOf(r.Name, max(used-amountOf(r.Name, r.NominalQuota), 0)))
				}
				entry.Resources = append(entry.Resources, resourceUsage{r.Name, quantityOf(r.Name, used), borrowed})
			}
			status.FlavorsUsage = append(status.FlavorsUsage, entry)
		}
	}
	status.FlavorsReservation = status.FlavorsUsage
}
