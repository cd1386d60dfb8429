// Package deployment is the fake of the Deployment and ReplicaSet controllers.
package deployment

import (
	"fmt"
	"hash/fnv"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

var replicaSetKind = kube.KindOf("apps/v1", "ReplicaSet")

// Model describes the fake.
var Model = &sim.Model{
	Name: "deployment", ComparedWith: sim.KubernetesRelease,
	Watches: []kube.Kind{kube.Deployment, replicaSetKind, kube.Pod},
	Fields: []sim.Fields{
		sim.BuiltIn[appsv1.DeploymentSpec](kube.Deployment, "replicas strategy template", "progressDeadlineSeconds revisionHistoryLimit selector"),
		sim.BuiltIn[appsv1.ReplicaSetSpec](replicaSetKind, "replicas template", "selector"),
	},
	RefusedKinds: []kube.Kind{
		kube.KindOf("apps/v1", "StatefulSet"), kube.KindOf("apps/v1", "DaemonSet"), kube.KindOf("v1", "ReplicationController"),
		kube.KindOf("autoscaling/v1", "HorizontalPodAutoscaler"), kube.KindOf("autoscaling/v2", "HorizontalPodAutoscaler"),
	},
	Start: sim.Stateless(pass),
}

func pass(w *sim.World) {
	syncReplicaSets(w)
	sets := sim.ByController[appsv1.ReplicaSet](w)
	for _, deployment := range sim.List[appsv1.Deployment](w) {
		if deployment.DeletionTimestamp == nil {
			sync(w, deployment, sets[deployment.UID])
		}
	}
}

func sync(w *sim.World, deployment *appsv1.Deployment, sets []*appsv1.ReplicaSet) {
	wanted := newReplicaSet(w, deployment)
	i := slices.IndexFunc(sets, func(set *appsv1.ReplicaSet) bool { return set.Name == wanted.Name })
	if i < 0 {
		_, _ = sim.Create(w, wanted)
		return
	}
	current, old := sets[i], slices.Delete(slices.Clone(sets), i, i+1)
	oldSizes := make([]size, len(old))
	for j, set := range old {
		oldSizes[j] = sizeOf(set)
	}
	currentReplicas, oldReplicas := roll(&deployment.Spec, sizeOf(current), oldSizes)
	for j, set := range old {
		sim.Update(w, set, func(s *appsv1.ReplicaSet) { s.Spec.Replicas = new(oldReplicas[j]) })
	}
	sim.Update(w, current, func(s *appsv1.ReplicaSet) { s.Spec.Replicas = &currentReplicas })
	sim.UpdateStatus(w, deployment, func(d *appsv1.Deployment) { report(d, current, sets, metav1.NewTime(w.Now())) })
}

func newReplicaSet(w *sim.World, deployment *appsv1.Deployment) *appsv1.ReplicaSet {
	hasher := fnv.New32a()
	hasher.Write([]byte(deployment.Spec.Template.String()))
	hash := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: fmt.Sprintf("%08x", hasher.Sum32())}
	template := deployment.Spec.Template.DeepCopy()
	kube.AddLabels(template, hash)
	selector := deployment.Spec.Selector.DeepCopy()
	metav1.AddLabelToSelector(selector, appsv1.DefaultDeploymentUniqueLabelKey, hash[appsv1.DefaultDeploymentUniqueLabelKey])
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: deployment.Name + "-" + hash[appsv1.DefaultDeploymentUniqueLabelKey], Namespace: deployment.Namespace,
			Labels: template.Labels, OwnerReferences: w.ControlledBy(deployment),
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32), Selector: selector, Template: *template},
	}
}

func report(deployment *appsv1.Deployment, current *appsv1.ReplicaSet, sets []*appsv1.ReplicaSet, now metav1.Time) {
	wanted := *deployment.Spec.Replicas
	status := appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, UpdatedReplicas: current.Status.Replicas}
	for _, set := range sets {
		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
	}
	status.AvailableReplicas = status.ReadyReplicas
	status.UnavailableReplicas = max(wanted-status.ReadyReplicas, 0)
	available := appsv1.DeploymentCondition{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable"}
	if _, unavailable := rollingLimits(&deployment.Spec); status.ReadyReplicas < wanted-unavailable {
		available.Status, available.Reason = corev1.ConditionFalse, "MinimumReplicasUnavailable"
	}
	progressing := appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "ReplicaSetUpdated"}
	if status.Replicas == wanted && current.Status.ReadyReplicas == wanted {
		progressing.Reason = "NewReplicaSetAvailable"
	}
	for _, condition := range []appsv1.DeploymentCondition{available, progressing} {
		condition.LastTransitionTime, condition.LastUpdateTime = now, now
		// A condition that has not changed keeps its timestamps.
		for _, old := range deployment.Status.Conditions {
			if old.Reason == condition.Reason {
				condition = old
			}
		}
		status.Conditions = append(status.Conditions, condition)
	}
	deployment.Status = status
}
