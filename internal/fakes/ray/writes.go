package ray

import (
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// originLabels name the custom resource for which KubeRay created an object.
var originLabels = []string{"metadata.labels[ray.io/originated-from-cr-name]", "metadata.labels[ray.io/originated-from-crd]"}

var writes = []sim.Writes{
	{
		Kind: RayCluster, Status: []string{"state", "desiredWorkerReplicas", "availableWorkerReplicas", "readyWorkerReplicas"},
		Conditions: map[string][]string{
			headReady:           {headRunning, headNotFound},
			provisioned:         {allPodsReady, provisioning},
			suspendedCondition:  {suspendedCondition},
			suspendingCondition: {suspendingCondition},
		},
		MissingConditions: []string{"ReplicaFailure"},
		MissingFields:     append([]string{"status.conditions[].message", "metadata.labels[ray.io/job-submission-mode]"}, originLabels...),
	},
	{
		Kind: RayJob,
		Status: []string{
			"jobDeploymentStatus", "jobStatus", "reason", "jobId", "rayClusterName", "dashboardURL", "startTime", "endTime",
			"succeeded", "failed", "rayJobInfo.startTime",
		},
		MissingFields: []string{"metadata.finalizers"},
	},
	{
		// The operator adds Ray's command line, and the fields that support it.
		Kind: kube.Pod,
		MissingFields: []string{
			"spec.initContainers", "spec.containers[].command", "spec.containers[].args", "spec.containers[].env", "spec.containers[].ports",
			"spec.containers[].livenessProbe", "spec.containers[].readinessProbe",
			"metadata.labels[ray.io/worker-group-replica-name]", "metadata.labels[ray.io/worker-group-replica-index]", "metadata.labels[ray.io/replica-host-index]",
		},
	},
	{Kind: kube.Job, MissingFields: originLabels},
	{Kind: service, MissingFields: append([]string{"spec.ports", "spec.type", "spec.clusterIP", "spec.selector", "metadata.annotations"}, originLabels...)},
	{Kind: kube.KindOf("networking.k8s.io/v1", "Ingress"), Missing: true},
}
