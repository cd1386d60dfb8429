package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/match"
)

// requiredConditions lists the conditions that must be true, by version and kind. Checking every condition
// that is present is not enough: a missing one must fail, and v1beta2 has some that are false when all is well.
var requiredConditions = map[string]map[string][]string{
	capi.V1beta1: {
		"Cluster": {"InfrastructureReady", "ControlPlaneInitialized", "ControlPlaneReady", "Ready"},
		"Machine": {"Ready", "NodeHealthy"},
	},
	capi.V1beta2: {
		"Cluster": {
			"InfrastructureReady", "ControlPlaneInitialized", "ControlPlaneAvailable", "ControlPlaneMachinesReady",
			"WorkersAvailable", "WorkerMachinesReady", "Available",
		},
		"Machine": {"Ready", "Available"},
	},
}

// terminalFailure returns an error if the cluster has failed or is being deleted, so that waiting cannot help.
func (p parts) terminalFailure() error {
	giveUp := func(object *kube.Object, why string) error {
		return &hook.Failure{Message: fmt.Sprintf("gave up: %s %s", title(object), why), Objects: []*kube.Object{object}}
	}
	if p.cluster == nil {
		return nil
	}
	if p.cluster.GetDeletionTimestamp() != nil || phase(p.cluster) == "Deleting" {
		return giveUp(p.cluster, "is being deleted")
	}
	for _, object := range append([]*kube.Object{p.cluster}, p.machines...) {
		if reason := failure(object); reason != "" && object.GetDeletionTimestamp() == nil {
			return giveUp(object, "has failed: "+reason)
		}
	}
	return nil
}

func failure(object *kube.Object) string {
	for _, status := range [][]string{{"status"}, {"status", "deprecated", capi.V1beta1}} {
		field := func(name string) string { return kube.Field[string](object, append(status, name)...) }
		if reason := cmp.Or(field("failureMessage"), field("failureReason")); reason != "" {
			return reason
		}
	}
	if phase(object) == "Failed" {
		return "its phase is Failed"
	}
	return ""
}

// notYetUp describes what the cluster still lacks, or returns "". It checks the Cluster, then its Machines, and then its control plane.
func (p parts) notYetUp() string {
	if p.cluster == nil {
		return "there is no Cluster " + p.name
	}
	return cmp.Or(unhealthy(p.cluster), p.missingMachines(), p.missingControlPlane())
}

func (p parts) missingMachines() string {
	switch {
	case len(p.machines) == 0:
		return title(p.cluster) + " has no Machines"
	case len(p.deployments) == 0:
		return title(p.cluster) + " has no MachineDeployments"
	}
	for _, deployment := range p.deployments {
		count := int64(len(lists.Filter(p.machines, func(machine *kube.Object) bool { return machine.GetLabels()[deploymentLabel] == deployment.GetName() })))
		if wanted := kube.Field[int64](deployment, "spec", "replicas"); count < wanted {
			return fmt.Sprintf("%s has %d of %d Machines", title(deployment), count, wanted)
		}
	}
	for _, machine := range p.machines {
		if machine.GetDeletionTimestamp() != nil {
			return title(machine) + " is being deleted"
		}
		if missing := unhealthy(machine); missing != "" {
			return missing
		}
	}
	return ""
}

// missingControlPlane says why the control plane is not ready, or returns "". The older provider contract reports
// readiness in status.ready, and the newer in the condition Available. If both are present, both must be true.
func (p parts) missingControlPlane() string {
	if p.controlPlane == nil {
		return title(p.cluster) + " has no control plane"
	}
	ready, hasFlag := kube.Field[any](p.controlPlane, "status", "ready").(bool)
	switch {
	case hasFlag && !ready:
		return title(p.controlPlane) + " is not ready"
	case hasFlag && kube.ConditionOf(p.controlPlane, "Available").Type == "":
		return ""
	}
	return untrueCondition(p.controlPlane, "Available")
}

// notYetGone lists the cluster's remaining objects, or returns "" if none are left.
func (p parts) notYetGone() string {
	var left []string
	for _, object := range slices.Concat([]*kube.Object{p.cluster}, p.deployments, p.machines, []*kube.Object{p.controlPlane, p.infrastructure}) {
		switch {
		case object == nil:
		case object.GetDeletionTimestamp() == nil:
			left = append(left, title(object))
		default:
			left = append(left, title(object)+" (deleting)")
		}
	}
	if len(left) == 0 {
		return ""
	}
	return "still there: " + strings.Join(left, ", ")
}

func unhealthy(object *kube.Object) string {
	return untrueCondition(object, requiredConditions[object.GroupVersionKind().Version][object.GetKind()]...)
}

// untrueCondition describes the first of the conditions that is not true.
func untrueCondition(object *kube.Object, conditions ...string) string {
	for _, name := range conditions {
		switch found := kube.ConditionOf(object, name); {
		case match.Condition(object.Object, name):
		case found.Type == "":
			return fmt.Sprintf("%s has no condition %s", title(object), name)
		case found.Status == "True" && name == "ControlPlaneInitialized":
			// Accept an earlier generation, because Cluster API never updates this condition once it is true.
		case found.Status == "True":
			return fmt.Sprintf("%s has %s only for an earlier generation", title(object), name)
		default:
			text := fmt.Sprintf("%s has %s=%v", title(object), name, found.Status)
			for _, detail := range []string{found.Reason, found.Message} {
				if detail != "" {
					text += ": " + strings.Join(strings.Fields(detail), " ")
				}
			}
			return text
		}
	}
	return ""
}

func phase(object *kube.Object) string { return kube.Field[string](object, "status", "phase") }

func title(object *kube.Object) string { return object.GetKind() + " " + object.GetName() }
