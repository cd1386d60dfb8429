package deployment

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// controller holds the history of each Deployment in memory. The real controller writes it into annotations.
type controller map[types.UID]*history

type history struct {
	// replicas is the Deployment's spec.replicas at the last pass.
	replicas int32
	// revisions has the names of the Deployment's ReplicaSets, ordered by when each last became the current ReplicaSet.
	revisions []string
}

func (c controller) pass(w *sim.World) {
	syncReplicaSets(w)
	sets := sim.ByController[appsv1.ReplicaSet](w)
	for _, deployment := range sim.List[appsv1.Deployment](w) {
		if deployment.DeletionTimestamp != nil {
			continue
		}
		if c[deployment.UID] == nil {
			c[deployment.UID] = &history{replicas: *deployment.Spec.Replicas}
		}
		refuseAdoption(w, deployment)
		c[deployment.UID].sync(w, deployment, sets[deployment.UID])
	}
}

func refuseAdoption(w *sim.World, deployment *appsv1.Deployment) {
	for _, set := range sim.List[appsv1.ReplicaSet](w) {
		owned := metav1.IsControlledBy(set, deployment)
		if (owned || metav1.GetControllerOfNoCopy(set) == nil) && owned != sim.Selects(deployment, deployment.Spec.Selector, set) {
			w.Refuse(deployment, adoption)
		}
	}
}

func (h *history) sync(w *sim.World, deployment *appsv1.Deployment, sets []*appsv1.ReplicaSet) {
	if h.rescale(w, deployment, sets) {
		return
	}
	wanted := newReplicaSet(w, deployment)
	i := slices.IndexFunc(sets, func(set *appsv1.ReplicaSet) bool { return set.Name == wanted.Name })
	if i < 0 {
		_, _ = sim.Create(w, wanted)
		return
	}
	current, old := sets[i], slices.Delete(slices.Clone(sets), i, i+1)
	isNew := len(h.revisions) == 0 || h.revisions[len(h.revisions)-1] != current.Name
	if isNew {
		h.revisions = append(slices.DeleteFunc(h.revisions, func(name string) bool { return name == current.Name }), current.Name)
	}
	currentReplicas, oldReplicas := roll(&deployment.Spec, sizeOf(current), sizesOf(w, old))
	scale(w, deployment, current, currentReplicas)
	for j, set := range old {
		scale(w, deployment, set, oldReplicas[j])
	}
	status := statusOf(w, deployment, current, sets, isNew)
	sim.UpdateStatus(w, deployment, func(d *appsv1.Deployment) { d.Status = status })
	if isComplete(deployment, status) {
		h.prune(w, old, int(*deployment.Spec.RevisionHistoryLimit))
	}
}

// rescale applies a change of replicas to the only ReplicaSet that has pods, before a rollout continues. It reports whether it did.
func (h *history) rescale(w *sim.World, deployment *appsv1.Deployment, sets []*appsv1.ReplicaSet) bool {
	replicas := *deployment.Spec.Replicas
	if h.replicas == replicas {
		return false
	}
	h.replicas = replicas
	active := slices.DeleteFunc(slices.Clone(sets), func(set *appsv1.ReplicaSet) bool { return *set.Spec.Replicas == 0 })
	if len(active) > 1 && replicas > 0 {
		w.Refuse(deployment, proportionalScaling)
		return true
	}
	scaled := false
	for _, set := range active {
		scaled = scaled || *set.Spec.Replicas != replicas
		scale(w, deployment, set, replicas)
	}
	return scaled
}

func scale(w *sim.World, deployment *appsv1.Deployment, set *appsv1.ReplicaSet, replicas int32) {
	from := *set.Spec.Replicas
	if from == replicas || sim.Update(w, set, func(s *appsv1.ReplicaSet) { s.Spec.Replicas = &replicas }) == nil {
		return
	}
	direction := "up"
	if replicas < from {
		direction = "down"
	}
	w.Event(deployment, corev1.EventTypeNormal, "ScalingReplicaSet", fmt.Sprintf("Scaled %s replica set %s from %d to %d", direction, set.Name, from, replicas))
}

// sizesOf returns the size of each ReplicaSet. It counts a terminating pod as existing, because the Recreate strategy waits for such pods.
func sizesOf(w *sim.World, sets []*appsv1.ReplicaSet) []size {
	if len(sets) == 0 {
		return nil
	}
	pods := sim.ByController[corev1.Pod](w)
	sizes := make([]size, len(sets))
	for i, set := range sets {
		sizes[i] = sizeOf(set)
		sizes[i].existing = int32(len(slices.DeleteFunc(pods[set.UID], capacity.Finished)))
	}
	return sizes
}

// prune deletes the old ReplicaSets beyond the limit, the earliest revision first.
func (h *history) prune(w *sim.World, old []*appsv1.ReplicaSet, limit int) {
	slices.SortFunc(old, func(a, b *appsv1.ReplicaSet) int {
		return cmp.Compare(slices.Index(h.revisions, a.Name), slices.Index(h.revisions, b.Name))
	})
	for _, set := range old[:max(len(old)-limit, 0)] {
		w.Delete(set)
	}
}

func newReplicaSet(w *sim.World, deployment *appsv1.Deployment) *appsv1.ReplicaSet {
	hasher := fnv.New32a()
	hasher.Write([]byte(deployment.Spec.Template.String()))
	hash := fmt.Sprintf("%08x", hasher.Sum32())
	template := deployment.Spec.Template.DeepCopy()
	metav1.SetMetaDataLabel(&template.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	selector := metav1.CloneSelectorAndAddLabel(deployment.Spec.Selector, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: deployment.Name + "-" + hash, Namespace: deployment.Namespace,
			Labels: template.Labels, OwnerReferences: w.ControlledBy(deployment),
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32), Selector: selector, Template: *template},
	}
}
