package kueue

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const stopped = "Stopped"

func isStopped(policy string) bool { return policy == "Hold" || policy == "HoldAndDrain" }

// whyInactive returns the reason that a ClusterQueue admits nothing, or "" if it is active.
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

// queueStats counts the Workloads of one queue, and the quota that they use.
type queueStats struct {
	pending, admitted int32
	used              usage
}

// queueKey names a LocalQueue or, without a namespace, a ClusterQueue.
type queueKey struct{ namespace, name string }

func (c *controller) stats(w *sim.World) map[queueKey]*queueStats {
	stats := map[queueKey]*queueStats{}
	for _, queue := range w.Objects(ClusterQueue, LocalQueue) {
		stats[queueKey{queue.GetNamespace(), queue.GetName()}] = &queueStats{used: usage{}}
	}
	for _, wl := range sim.List[workload](w) {
		local := sim.Get[localQueue](w, wl.Namespace, wl.Spec.QueueName)
		holds := wl.Status.Admission != nil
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
			switch s := stats[key]; {
			case s == nil:
			case !holds:
				s.pending++
			case c.countsAgainstQuota(w, wl):
				s.admitted++
				s.used.add(heldBy(wl), 1)
			}
		}
	}
	return stats
}

// reportQueues writes the status of all queues, and keeps a finalizer on the ClusterQueues and flavors that are in use.
func (c *controller) reportQueues(w *sim.World) {
	stats := c.stats(w)
	flavorsInUse := map[string]bool{}
	for _, queue := range sim.List[clusterQueue](w) {
		s := stats[queueKey{name: queue.Name}]
		for _, name := range queue.flavorNames() {
			flavorsInUse[name] = true
		}
		if queue.DeletionTimestamp == nil || s.admitted == 0 {
			w.SetFinalizer(queue, inUseFinalizer, queue.DeletionTimestamp == nil)
		}
		sim.UpdateStatus(w, queue, func(q *clusterQueue) { s.report(w, &q.Status, q.Generation, whyInactive(w, q), q, true) })
	}
	for _, flavor := range sim.List[resourceFlavor](w) {
		if flavor.DeletionTimestamp == nil || !flavorsInUse[flavor.Name] {
			w.SetFinalizer(flavor, inUseFinalizer, flavor.DeletionTimestamp == nil)
		}
	}
	for _, local := range sim.List[localQueue](w) {
		queue := sim.Get[clusterQueue](w, "", local.Spec.ClusterQueue)
		reason := ""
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
		s := stats[queueKey{local.Namespace, local.Name}]
		sim.UpdateStatus(w, local, func(q *localQueue) { s.report(w, &q.Status, q.Generation, reason, queue, false) })
	}
}

func (s *queueStats) report(w *sim.World, status *queueStatus, generation int64, inactive string, queue *clusterQueue, withBorrowed bool) {
	setCondition(w, &status.Conditions, generation, "Active", inactive == "", cmp.Or(inactive, "Ready"), "")
	status.PendingWorkloads, status.ReservingWorkloads, status.AdmittedWorkloads = s.pending, s.admitted, s.admitted
	status.FlavorsUsage, status.FlavorsReservation = nil, nil
	if queue == nil {
		return
	}
	for _, group := range queue.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			entry := flavorUsage{Name: flavor.Name}
			for _, r := range flavor.Resources {
				used := s.used[flavorResource{flavor.Name, r.Name}]
				var borrowed *resource.Quantity
				if withBorrowed {
					borrowed = &resource.Quantity{}
				}
				if withBorrowed && queue.Spec.CohortName != "" {
					borrowed = new(capacity.Quantity(r.Name, max(used-capacity.Amount(r.Name, r.NominalQuota), 0)))
				}
				entry.Resources = append(entry.Resources, resourceUsage{r.Name, capacity.Quantity(r.Name, used), borrowed})
			}
			status.FlavorsUsage = append(status.FlavorsUsage, entry)
		}
	}
	status.FlavorsReservation = status.FlavorsUsage
}
