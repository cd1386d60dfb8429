package deployment

import (
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The reasons of the condition Progressing.
const (
	rollingOut = "ReplicaSetUpdated"
	rolledOut  = "NewReplicaSetAvailable"
	timedOut   = "ProgressDeadlineExceeded"
)

// statusOf computes a Deployment's status. isNew is set if the current ReplicaSet became current in this pass.
func statusOf(w *sim.World, deployment *appsv1.Deployment, current *appsv1.ReplicaSet, sets []*appsv1.ReplicaSet, isNew bool) appsv1.DeploymentStatus {
	status := appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, UpdatedReplicas: current.Status.Replicas}
	var wanted int32
	var failures []appsv1.ReplicaSetCondition
	for _, set := range sets {
		wanted += *set.Spec.Replicas
		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
		failures = append(failures, set.Status.Conditions...)
	}
	status.AvailableReplicas = status.ReadyReplicas
	status.UnavailableReplicas = max(wanted-status.ReadyReplicas, 0)

	now := metav1.NewTime(w.Now())
	add := func(name appsv1.DeploymentConditionType, value corev1.ConditionStatus, reason, message string) *appsv1.DeploymentCondition {
		condition := appsv1.DeploymentCondition{Type: name, Status: value, Reason: reason, Message: message, LastUpdateTime: now, LastTransitionTime: now}
		switch old := conditionOf(deployment, name); {
		case old.Reason == reason && old.Message == message:
			condition = old
		case old.Status == value:
			condition.LastTransitionTime = old.LastTransitionTime
		}
		status.Conditions = append(status.Conditions, condition)
		return &status.Conditions[len(status.Conditions)-1]
	}
	if _, unavailable := rollingLimits(&deployment.Spec); status.ReadyReplicas >= *deployment.Spec.Replicas-unavailable {
		add(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		add(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
	if len(failures) > 0 {
		add(appsv1.DeploymentReplicaFailure, corev1.ConditionTrue, failures[0].Reason, failures[0].Message)
	}

	deadline := *deployment.Spec.ProgressDeadlineSeconds
	last := conditionOf(deployment, appsv1.DeploymentProgressing)
	message := func(text string) string { return fmt.Sprintf("ReplicaSet %q %s.", current.Name, text) }
	switch {
	case deadline == math.MaxInt32:
		// A deadline of MaxInt32 disables the Progressing condition.
	case isComplete(deployment, status), !isNew && last.Reason == rolledOut && status.Replicas == status.UpdatedReplicas:
		// A rollout stays complete when pods are lost or added later.
		add(appsv1.DeploymentProgressing, corev1.ConditionTrue, rolledOut, message("has successfully progressed"))
	case isNew, last.Reason == "", last.Reason == rolledOut, hasProgressed(deployment.Status, status):
		add(appsv1.DeploymentProgressing, corev1.ConditionTrue, rollingOut, message("is progressing")).LastUpdateTime = now
		w.Reached(now.Add(time.Duration(deadline) * time.Second))
	case last.Reason == timedOut, w.Reached(last.LastUpdateTime.Add(time.Duration(deadline) * time.Second)):
		add(appsv1.DeploymentProgressing, corev1.ConditionFalse, timedOut, message("has timed out progressing"))
	default:
		status.Conditions = append(status.Conditions, last)
	}
	return status
}

// conditionOf returns the Deployment's condition of this type, or the zero value if it has none.
func conditionOf(deployment *appsv1.Deployment, name appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	if i := slices.IndexFunc(deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == name }); i >= 0 {
		return deployment.Status.Conditions[i]
	}
	return appsv1.DeploymentCondition{}
}

func isComplete(deployment *appsv1.Deployment, status appsv1.DeploymentStatus) bool {
	wanted := *deployment.Spec.Replicas
	return status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted
}

func hasProgressed(before, after appsv1.DeploymentStatus) bool {
	fewerOld := after.Replicas-after.UpdatedReplicas < before.Replicas-before.UpdatedReplicas
	return fewerOld || after.UpdatedReplicas > before.UpdatedReplicas || after.ReadyReplicas > before.ReadyReplicas
}
