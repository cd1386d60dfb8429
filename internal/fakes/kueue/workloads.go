package kueue

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func reconcileWorkloads(w *sim.World) {
	for _, wl := range sim.List[workload](w) {
		owner := metav1.GetControllerOfNoCopy(wl)
		orphaned := owner != nil && !w.OwnerExists(*owner, wl.Namespace) || wl.DeletionTimestamp != nil && (owner == nil || wl.Status.Admission == nil)
		switch {
		case wl.is(finished), orphaned && !w.HasFault(deletedKeepsQuota):
			w.SetFinalizer(wl, inUseFinalizer, false)
		case !wl.isActive() && !wl.is(evicted):
			evict(w, wl, deactivated, "")
		case wl.Status.Admission == nil:
			requeue(w, wl)
		case wl.is(evicted) && owner == nil:
			w.Refuse(wl, joblessEviction)
		case !w.HasFault(skipDrain):
			drain(w, wl)
		}
	}
}

// drain evicts an admitted Workload if its LocalQueue or ClusterQueue has the stop policy HoldAndDrain.
func drain(w *sim.World, wl *workload) {
	if local := sim.Get[localQueue](w, wl.Namespace, wl.Spec.QueueName); local != nil && local.Spec.StopPolicy == "HoldAndDrain" {
		evict(w, wl, localQueueStopped, "")
	} else if queue := sim.Get[clusterQueue](w, "", wl.Status.Admission.ClusterQueue); queue != nil && queue.Spec.StopPolicy == "HoldAndDrain" {
		evict(w, wl, clusterQueueStopped, "")
	}
}

func setCondition(w *sim.World, conditions *[]metav1.Condition, generation int64, name string, value bool, reason, message string) {
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: name, Status: sim.ConditionStatus(value), Reason: reason, Message: message, ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(w.Now()),
	})
}

func (wl *workload) set(w *sim.World, name string, value bool, reason, message string) {
	setCondition(w, &wl.Status.Conditions, wl.Generation, name, value, reason, message)
}

func admit(w *sim.World, d decision) {
	granted := &admission{ClusterQueue: d.queue.name}
	for i, r := range d.requests {
		assigned := podSetAssignment{Name: r.name, Count: r.count, Flavors: d.flavors[i], ResourceUsage: corev1.ResourceList{}}
		for name := range assigned.Flavors {
			assigned.ResourceUsage[name] = capacity.Quantity(name, r.amounts[name])
		}
		granted.PodSetAssignments = append(granted.PodSetAssignments, assigned)
	}
	w.Event(d.workload, corev1.EventTypeNormal, quotaReserved, "Quota reserved in ClusterQueue "+granted.ClusterQueue)
	w.Event(d.workload, corev1.EventTypeNormal, admitted, "Admitted by ClusterQueue "+granted.ClusterQueue)
	sim.UpdateStatus(w, d.workload, func(wl *workload) {
		wl.Status.Admission = granted
		wl.set(w, quotaReserved, true, quotaReserved, "Quota reserved in ClusterQueue "+granted.ClusterQueue)
		wl.set(w, admitted, true, admitted, "The workload is admitted")
		for _, past := range []string{evicted, preempted} {
			if wl.is(past) {
				wl.set(w, past, false, quotaReserved, "")
			}
		}
	})
}

// requeueReasons has the eviction reasons that block requeueing. It maps each to the reason that the Requeued condition gets when the block ends.
var requeueReasons = map[string]string{
	clusterQueueStopped: "ClusterQueueRestarted", localQueueStopped: "LocalQueueRestarted", deactivated: "Reactivated",
}

// requeue marks a waiting Workload as back in its queue, once the cause of its eviction has ended.
func requeue(w *sim.World, wl *workload) {
	blocked := meta.FindStatusCondition(wl.Status.Conditions, requeued)
	if blocked == nil || wl.is(requeued) || !wl.isActive() {
		return
	}
	switch blocked.Reason {
	case localQueueStopped:
		if local := sim.Get[localQueue](w, wl.Namespace, wl.Spec.QueueName); local == nil || isStopped(local.Spec.StopPolicy) {
			return
		}
	case clusterQueueStopped:
		if queue := clusterQueueOf(w, wl); queue == nil || isStopped(queue.Spec.StopPolicy) {
			return
		}
	}
	sim.UpdateStatus(w, wl, func(wl *workload) { wl.set(w, requeued, true, requeueReasons[blocked.Reason], "") })
}

func keepWaiting(w *sim.World, wl *workload, reason, message string) {
	old := meta.FindStatusCondition(wl.Status.Conditions, quotaReserved)
	if old == nil || old.Reason != reason || old.Message != message || old.ObservedGeneration != wl.Generation {
		sim.UpdateStatus(w, wl, func(wl *workload) { wl.set(w, quotaReserved, false, reason, message) })
		if reason == pending {
			w.Event(wl, corev1.EventTypeWarning, reason, message)
		}
	}
}

// evict marks a Workload as evicted. The Workload keeps its quota until its job has stopped.
func evict(w *sim.World, wl *workload, reason, preemptionCause string) {
	if wl.is(evicted) {
		return
	}
	w.Event(wl, corev1.EventTypeNormal, "EvictedDueTo"+reason, preemptionCause)
	sim.UpdateStatus(w, wl, func(wl *workload) {
		wl.set(w, evicted, true, reason, "")
		if preemptionCause != "" {
			wl.set(w, preempted, true, preemptionCause, "")
		}
		counts := &wl.Status.SchedulingStats.Evictions
		if i := slices.IndexFunc(*counts, func(e evictionCount) bool { return e.Reason == reason }); i >= 0 {
			(*counts)[i].Count++
		} else {
			*counts = append(*counts, evictionCount{Reason: reason, Count: 1})
		}
	})
}

// releaseQuota clears the admission of an evicted Workload.
func releaseQuota(w *sim.World, wl *workload) {
	sim.UpdateStatus(w, wl, func(wl *workload) {
		reason := meta.FindStatusCondition(wl.Status.Conditions, evicted).Reason
		wl.Status.Admission = nil
		wl.set(w, quotaReserved, false, pending, "")
		wl.set(w, admitted, false, "NoReservation", "The workload has no reservation")
		wl.set(w, requeued, requeueReasons[reason] == "", reason, "")
	})
}
