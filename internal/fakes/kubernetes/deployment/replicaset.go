package deployment

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func syncReplicaSets(w *sim.World) {
	sets := sim.List[appsv1.ReplicaSet](w)
	if len(sets) == 0 {
		return
	}
	pods := sim.ByController[corev1.Pod](w)
	for _, set := range sets {
		if set.DeletionTimestamp != nil {
			continue
		}
		var ready, unready []*corev1.Pod
		for _, pod := range pods[set.UID] {
			switch {
			case pod.DeletionTimestamp != nil || capacity.Finished(pod):
			case sim.PodReady(pod):
				ready = append(ready, pod)
			default:
				unready = append(unready, pod)
			}
		}
		// The unready pods come last, so that they are the first to be deleted.
		active := slices.Concat(ready, unready)
		wanted := int(*set.Spec.Replicas)
		for _, pod := range active[min(wanted, len(active)):] {
			w.Delete(pod)
		}
		for range wanted - len(active) {
			if _, err := sim.Create(w, w.PodFrom(&set.Spec.Template, set)); err != nil {
				break
			}
		}
		sim.UpdateStatus(w, set, func(s *appsv1.ReplicaSet) {
			s.Status = appsv1.ReplicaSetStatus{
				ObservedGeneration: s.Generation, Replicas: int32(len(active)), FullyLabeledReplicas: int32(len(active)),
				ReadyReplicas: int32(len(ready)), AvailableReplicas: int32(len(ready)),
			}
		})
	}
}
