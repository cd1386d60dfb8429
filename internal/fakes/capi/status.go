package capi

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Phases of Clusters and Machines.
const (
	provisioning  = "Provisioning"
	provisioned   = "Provisioned"
	running       = "Running"
	failed        = "Failed"
	phaseDeleting = "Deleting"
)

// progress records which stages a cluster has completed, and whether it is being deleted.
type progress struct{ infrastructure, controlPlane, workers, deleting bool }

// reporter writes statuses in the style of one version of Cluster API.
type reporter struct {
	version    string
	generation int64
	now        time.Time
}

func (r reporter) set(list *[]metav1.Condition, isTrue bool, names ...string) {
	for _, name := range names {
		condition := metav1.Condition{
			Type: name, Status: metav1.ConditionFalse, Reason: "Not" + name, Message: "simulated", LastTransitionTime: metav1.NewTime(r.now),
		}
		if isTrue {
			condition.Status, condition.Reason = metav1.ConditionTrue, name
		}
		if r.version != V1beta1 {
			condition.ObservedGeneration = r.generation
		}
		meta.SetStatusCondition(list, condition)
	}
}

func (r reporter) cluster(status *clusterStatus, p progress) {
	switch {
	case p.deleting:
		status.Phase = phaseDeleting
	case p.infrastructure:
		status.Phase = provisioned
	default:
		status.Phase = provisioning
	}
	list := &status.Conditions
	up := p.infrastructure && p.controlPlane && !p.deleting
	r.set(list, p.infrastructure, "InfrastructureReady")
	r.set(list, p.controlPlane, "ControlPlaneInitialized")
	if r.version == V1beta1 {
		status.InfrastructureReady, status.ControlPlaneReady = p.infrastructure, p.controlPlane
		r.set(list, p.controlPlane, "ControlPlaneReady")
		// In v1beta1, Ready does not depend on the workers.
		r.set(list, up, "Ready")
		return
	}
	status.Initialization = initialization{p.infrastructure, p.controlPlane}
	r.set(list, p.controlPlane, "ControlPlaneAvailable", "ControlPlaneMachinesReady")
	r.set(list, p.workers, "WorkersAvailable", "WorkerMachinesReady")
	r.set(list, up && p.workers, "Available")
	r.set(list, p.deleting, "Deleting")
	r.set(list, !p.workers && !p.deleting, "ScalingUp")
	r.set(list, false, "ScalingDown", "Remediating", "Paused")
}

func (r reporter) machine(status *machineStatus, phase, failure string) {
	status.Phase = phase
	r.set(&status.Conditions, phase == running, "Ready", "NodeHealthy")
	if r.version == V1beta1 {
		status.FailureMessage = failure
		return
	}
	status.Deprecated.V1beta1.FailureMessage = failure
	r.set(&status.Conditions, phase == running, "Available")
	r.set(&status.Conditions, phase == phaseDeleting, "Deleting")
	r.set(&status.Conditions, false, "Paused")
}

func (r reporter) controlPlane(status *controlPlaneStatus, ready bool) {
	if r.version == V1beta1 {
		status.Ready = ready
		return
	}
	r.set(&status.Conditions, ready, "Available")
}
