// Package deployment is the fake of the Deployment and ReplicaSet controllers.
package deployment

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

var replicaSetKind = kube.KindOf("apps/v1", "ReplicaSet")

const (
	proportionalScaling = "a change of replicas in the middle of a rollout"
	adoption            = "a Deployment that adopts or releases a ReplicaSet"
)

// Model describes the fake.
var Model = &sim.Model{
	Name: "deployment", ComparedWith: sim.KubernetesRelease,
	Watches: []kube.Kind{kube.Deployment, replicaSetKind, kube.Pod},
	Fields: []sim.Fields{
		sim.BuiltIn[appsv1.DeploymentSpec](kube.Deployment, "progressDeadlineSeconds replicas revisionHistoryLimit selector strategy template", ""),
		sim.BuiltIn[appsv1.ReplicaSetSpec](replicaSetKind, "replicas selector template", ""),
	},
	Writes: []sim.Writes{
		{
			Kind: kube.Deployment, Owner: true,
			Status: []string{"availableReplicas", "observedGeneration", "readyReplicas", "replicas", "unavailableReplicas", "updatedReplicas"},
			Conditions: map[string][]string{
				"Available":      {"MinimumReplicasAvailable", "MinimumReplicasUnavailable"},
				"Progressing":    {rollingOut, rolledOut, timedOut},
				"ReplicaFailure": {"FailedCreate"},
			},
			Events:        []string{"ScalingReplicaSet"},
			MissingFields: []string{"metadata.annotations[deployment.kubernetes.io/revision]"},
		},
		{
			Kind: replicaSetKind, Owner: true,
			Status:        []string{"availableReplicas", "fullyLabeledReplicas", "observedGeneration", "readyReplicas", "replicas"},
			Conditions:    map[string][]string{"ReplicaFailure": {"FailedCreate"}},
			Events:        []string{"FailedCreate", "SuccessfulCreate", "SuccessfulDelete"},
			MissingFields: []string{"metadata.annotations", "metadata.generation"},
		},
	},
	RefusedKinds: []kube.Kind{
		kube.StatefulSet, kube.KindOf("apps/v1", "DaemonSet"), kube.KindOf("v1", "ReplicationController"),
		kube.KindOf("autoscaling/v1", "HorizontalPodAutoscaler"), kube.KindOf("autoscaling/v2", "HorizontalPodAutoscaler"),
	},
	RefusedUses: []string{proportionalScaling, adoption},
	Start:       func(*sim.World, map[string]any) (sim.Fake, error) { return controller{}.pass, nil },
}
