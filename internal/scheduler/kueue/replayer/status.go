package replayer

import (
	"cmp"
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// The reasons of an eviction.
const (
	preempted        = "Preempted"
	podsReadyTimeout = "PodsReadyTimeout"
)

// StatusKind returns the Workload.
func (*Kueue) StatusKind() kube.Kind { return kueue.Workload }

// Status reads a Workload.
func (k *Kueue) Status(workload *kube.Object) (status replay.Status) {
	eviction, reservation := kube.ConditionOf(workload, "Evicted"), kube.ConditionOf(workload, "QuotaReserved")
	isEvicted := eviction.Status == metav1.ConditionTrue
	switch {
	case kube.IsTrue(workload, "Finished"):
		return replay.Status{Finished: true, Reason: kube.ConditionOf(workload, "Finished").Message}
	case kueue.IsAdmitted(workload) && !isEvicted:
		status = replay.Status{Usage: replay.Usage{}, Timer: k.podsReadyDeadline(workload)}
		for fr, quantity := range kueue.Reserved(workload) {
			status.Usage[replay.Resource{Flavor: fr.Flavor, Name: fr.Resource}] = kueue.Amount(fr.Resource, quantity)
		}
		return status
	}
	status.Evicted, status.Preempted = isEvicted && reservation.Status == metav1.ConditionTrue, isEvicted && eviction.Reason == preempted
	if reservation.Status == metav1.ConditionFalse {
		status.Reason = reservation.Message
	}
	if isEvicted && eviction.Reason == "Deactivated" {
		status.Reason = eviction.Message
	}
	status.Timer, _ = time.Parse(time.RFC3339, kube.Field[string](workload, "status", "requeueState", "requeueAt"))
	status.BacksOff = isEvicted && eviction.Reason == podsReadyTimeout && (status.Evicted || !status.Timer.IsZero())
	status.BlocksAll, status.WaitsForNodes = strings.Contains(status.Reason, "PodsReady condition"), onlyTopologyIsFull(status.Reason)
	return status
}

// onlyTopologyIsFull reports whether a pending Workload has quota, and no room on the nodes.
func onlyTopologyIsFull(reason string) bool {
	return (strings.Contains(reason, "to fit") || strings.Contains(reason, "no topology domains")) && !strings.Contains(reason, "quota")
}

// podsReadyDeadline returns when waitForPodsReady will evict an admitted Workload, or zero.
// A release that does not wait for pods by default just lets that moment pass.
func (k *Kueue) podsReadyDeadline(workload *kube.Object) time.Time {
	ready := kube.ConditionOf(workload, "PodsReady")
	if k.quotaOnly || ready.Status == metav1.ConditionTrue {
		return time.Time{}
	}
	var timeout, recovery time.Duration
	if wait := k.config.WaitForPodsReady; wait != nil {
		timeout, recovery = wait.Timeout.Duration, wait.RecoveryTimeout.Duration
	}
	timeout = cmp.Or(timeout, 30*time.Minute)
	if ready.Reason == "WaitForRecovery" {
		return ready.LastTransitionTime.Add(cmp.Or(recovery, timeout))
	}
	return kube.ConditionOf(workload, "Admitted").LastTransitionTime.Add(timeout)
}

// Release clears an evicted Workload's admission, and has it queue again. Kueue does the same for a Job once its pods have stopped.
func (*Kueue) Release(ctx context.Context, session *engine.Session, workload *kube.Object) error {
	eviction := kube.ConditionOf(workload, "Evicted")
	var conditions []any
	for _, old := range kube.Entries(workload, "status", "conditions") {
		if kind := old.Object["type"]; kind != "Requeued" && kind != "QuotaReserved" && kind != "Admitted" {
			conditions = append(conditions, old.Object)
		}
	}
	add := func(kind string, status metav1.ConditionStatus, reason string) {
		conditions = append(conditions, map[string]any{
			"type": kind, "status": string(status), "reason": reason, "message": eviction.Message,
			"lastTransitionTime": session.Now().UTC().Format(time.RFC3339), "observedGeneration": workload.GetGeneration(),
		})
	}
	add("QuotaReserved", metav1.ConditionFalse, "Pending")
	add("Admitted", metav1.ConditionFalse, "NoReservation")
	if eviction.Reason == preempted {
		add("Requeued", metav1.ConditionTrue, eviction.Reason)
	} else {
		add("Requeued", metav1.ConditionFalse, eviction.Reason)
	}
	return ctrlclient.IgnoreNotFound(session.Patch(ctx, workload, map[string]any{"status": map[string]any{"admission": nil, "conditions": conditions}}))
}
