package capi

import (
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// conditionTexts are declared as missing, because the fakes give their conditions neither the real reasons nor the real messages.
var conditionTexts = []string{"status.conditions[].reason", "status.conditions[].message"}

func conditionTypes(names ...string) map[string][]string {
	types := map[string][]string{}
	for _, name := range names {
		types[name] = nil
	}
	return types
}

func managerWrites(version string) []sim.Writes {
	all := []sim.Writes{
		{
			Kind: ClusterDeployment, Conditions: conditionTypes("TemplateReady", "CredentialReady", "HelmReleaseReady", "Ready"),
			MissingConditions: []string{"HelmChartReady", "CAPIClusterSummary", "SveltosClusterReady", "CloudResourcesDeletedCondition"},
		},
		{Kind: ClusterTemplate, Status: []string{"valid"}},
		{Kind: Credential, Status: []string{"ready"}},
		{Kind: Region, Conditions: conditionTypes("Ready")},
		{Kind: ClusterAPI(version, "MachineDeployment")},
	}
	all = append(all, clusterAPIWrites(version)...)
	for i := range all {
		all[i].MissingFields = append([]string{"metadata.finalizers"}, conditionTexts...)
	}
	return all
}

// clusterAPIWrites declares the kinds whose status differs between the versions of Cluster API.
func clusterAPIWrites(version string) []sim.Writes {
	if version == V1beta1 {
		return []sim.Writes{
			{
				Kind: ClusterAPI(V1beta1, "Cluster"), Status: []string{"phase", "infrastructureReady", "controlPlaneReady"},
				Conditions: conditionTypes("InfrastructureReady", "ControlPlaneInitialized", "ControlPlaneReady", "Ready"),
			},
			{
				Kind: ClusterAPI(V1beta1, "Machine"), Status: []string{"phase", "failureMessage"}, Conditions: conditionTypes("Ready", "NodeHealthy"),
				MissingConditions: []string{"BootstrapReady", "InfrastructureReady", "DrainingSucceeded", "VolumeDetachSucceeded"},
			},
			{Kind: standaloneControlPlane, Status: []string{"ready"}},
			{Kind: hostedControlPlane, Status: []string{"ready"}},
		}
	}
	return []sim.Writes{
		{
			Kind: ClusterAPI(V1beta2, "Cluster"), Status: []string{"phase", "initialization"},
			Conditions: conditionTypes(
				"InfrastructureReady", "ControlPlaneInitialized", "ControlPlaneAvailable", "ControlPlaneMachinesReady", "WorkersAvailable",
				"WorkerMachinesReady", "Available", "Deleting", "ScalingUp", "ScalingDown", "Remediating", "Paused",
			),
			MissingConditions: []string{"RemoteConnectionProbe", "RollingOut", "ControlPlaneMachinesUpToDate", "WorkerMachinesUpToDate"},
		},
		{
			Kind: ClusterAPI(V1beta2, "Machine"), Status: []string{"phase", "deprecated.v1beta1.failureMessage"},
			Conditions:        conditionTypes("Ready", "NodeHealthy", "Available", "Deleting", "Paused"),
			MissingConditions: []string{"BootstrapConfigReady", "InfrastructureReady", "NodeReady", "UpToDate", "Updating"},
		},
		{Kind: standaloneControlPlane, Conditions: conditionTypes("Available")},
		{Kind: hostedControlPlane, Conditions: conditionTypes("Available")},
	}
}

// infrastructureWrites declares the writes to a cloud's cluster kind: status.ready, and the given other status fields.
func infrastructureWrites(kind kube.Kind, status ...string) []sim.Writes {
	return []sim.Writes{{Kind: kind, Status: append(status, "ready"), MissingFields: []string{"metadata.finalizers"}}}
}
