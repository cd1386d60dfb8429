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

// Status adds to the description's reading of a Workload its flavors, and the timers of waitForPodsReady.
func (k *Kueue) Status(workload *kube.Object, job replay.Submission) (replay.Status, error) {
	status, err := k.Described.Status(workload, job)
	// No pod runs before Kueue has admitted its Workload.
	if status.Requested = nil; status.Usage != nil {
		status = replay.Status{Usage: replay.Usage{}, Timer: k.podsReadyDeadline(workload)}
		for fr, quantity := range kueue.Reserved(workload) {
			status.Usage[replay.Resource{Flavor: fr.Flavor, Name: fr.Resource}] = kueue.Amount(fr.Resource, quantity)
		}
		return status, err
	}
	if kube.IsTrue(workload, "Finished") {
		return replay.Status{Reason: status.Reason}, err
	}
	eviction := kube.ConditionOf(workload, "Evicted")
	status.Timer, _ = time.Parse(time.RFC3339, kube.Field[string](workload, "status", "requeueState", "requeueAt"))
	status.BacksOff = eviction.Status == metav1.ConditionTrue && eviction.Reason == podsReadyTimeout && (status.Evicted || !status.Timer.IsZero())
	status.BlocksAll = strings.Contains(status.Reason, "PodsReady condition")
	return status, err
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
