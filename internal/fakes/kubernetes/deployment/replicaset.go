package deployment

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func syncReplicaSets(w *sim.World) {
	sets := sim.List[appsv1.ReplicaSet](w)
	if len(sets) == 0 {
		return
	}
	claimPods(w, sets)
	pods := sim.ByController[corev1.Pod](w)
	for _, set := range sets {
		if set.DeletionTimestamp == nil {
			syncReplicaSet(w, set, slices.DeleteFunc(pods[set.UID], isInactive))
		}
	}
}

func isInactive(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil || capacity.Finished(pod) }

// claimPods makes the ReplicaSets adopt the orphaned pods that match their selectors, and release the pods that no longer match.
func claimPods(w *sim.World, sets []*appsv1.ReplicaSet) {
	sets = slices.DeleteFunc(slices.Clone(sets), func(set *appsv1.ReplicaSet) bool { return set.DeletionTimestamp != nil })
	byUID := map[types.UID]*appsv1.ReplicaSet{}
	for _, set := range sets {
		byUID[set.UID] = set
	}
	for _, pod := range slices.DeleteFunc(sim.List[corev1.Pod](w), isInactive) {
		matches := func(set *appsv1.ReplicaSet) bool { return sim.Selects(set, set.Spec.Selector, pod) }
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil {
			if i := slices.IndexFunc(sets, matches); i >= 0 {
				sim.Update(w, pod, func(p *corev1.Pod) { p.OwnerReferences = append(p.OwnerReferences, w.ControlledBy(sets[i])...) })
			}
		} else if set := byUID[owner.UID]; set != nil && !matches(set) {
			sim.Update(w, pod, func(p *corev1.Pod) {
				p.OwnerReferences = slices.DeleteFunc(p.OwnerReferences, func(r metav1.OwnerReference) bool { return r.UID == set.UID })
			})
		}
	}
}

func syncReplicaSet(w *sim.World, set *appsv1.ReplicaSet, active []*corev1.Pod) {
	wanted := int(*set.Spec.Replicas)
	sortForScaleDown(active)
	for _, pod := range active[min(wanted, len(active)):] {
		w.Delete(pod)
		w.Event(set, corev1.EventTypeNormal, "SuccessfulDelete", "Deleted pod: "+pod.Name)
	}
	var createErr error
	for range wanted - len(active) {
		pod, err := sim.Create(w, w.PodFrom(&set.Spec.Template, set))
		if err != nil {
			createErr = err
			break
		}
		w.Event(set, corev1.EventTypeNormal, "SuccessfulCreate", "Created pod: "+pod.Name)
	}
	status := appsv1.ReplicaSetStatus{ObservedGeneration: set.Generation, Replicas: int32(len(active))}
	for _, pod := range active {
		if labels.SelectorFromSet(set.Spec.Template.Labels).Matches(labels.Set(pod.Labels)) {
			status.FullyLabeledReplicas++
		}
		if sim.PodReady(pod) {
			status.ReadyReplicas++
			status.AvailableReplicas++
		}
	}
	switch {
	case createErr == nil, apierrors.HasStatusCause(createErr, corev1.NamespaceTerminatingCause):
	case len(set.Status.Conditions) > 0:
		status.Conditions = set.Status.Conditions
	default:
		w.Event(set, corev1.EventTypeWarning, "FailedCreate", "Error creating: "+createErr.Error())
		status.Conditions = []appsv1.ReplicaSetCondition{{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: createErr.Error(),
			LastTransitionTime: metav1.NewTime(w.Now()),
		}}
	}
	sim.UpdateStatus(w, set, func(s *appsv1.ReplicaSet) { s.Status = status })
}

// sortForScaleDown moves the pods to delete to the end.
// It prefers the pods that are furthest from ready, then those with the lowest deletion cost, then those on crowded nodes, then the newest.
func sortForScaleDown(pods []*corev1.Pod) {
	onNode := map[string]int{}
	for _, pod := range pods {
		onNode[pod.Spec.NodeName]++
	}
	cost := func(pod *corev1.Pod) int {
		cost, _ := strconv.Atoi(pod.Annotations[corev1.PodDeletionCost])
		return cost
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(sim.ByProgress(a, b), cmp.Compare(cost(b), cost(a)), cmp.Compare(onNode[a.Spec.NodeName], onNode[b.Spec.NodeName]))
	})
}
