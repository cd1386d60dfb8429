package deployment

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// size holds the pod counts of a ReplicaSet.
type size struct{ wanted, existing, ready int32 }

func sizeOf(set *appsv1.ReplicaSet) size {
	return size{*set.Spec.Replicas, set.Status.Replicas, min(set.Status.ReadyReplicas, *set.Spec.Replicas)}
}

// roll takes one step of a rollout, and returns the replicas of the current ReplicaSet and of each old one.
func roll(spec *appsv1.DeploymentSpec, current size, old []size) (int32, []int32) {
	goal := *spec.Replicas
	next := make([]int32, len(old))
	total, remaining := current.wanted, int32(0)
	for _, set := range old {
		total += set.wanted
		remaining += set.existing + set.wanted
	}
	switch {
	case remaining == 0:
		// The old pods are gone.
		return goal, next
	case spec.Strategy.RollingUpdate == nil:
		// The strategy is Recreate, so no new pod starts before the old ones are gone.
		return 0, next
	}
	surge, unavailable := rollingLimits(spec)
	// The new ReplicaSet grows first. The old ones shrink only once it can grow no more.
	if grown := min(goal, current.wanted+max(goal+surge-total, 0)); grown != current.wanted {
		for i, set := range old {
			next[i] = set.wanted
		}
		return grown, next
	}
	// spare is how many old pods can be removed without exceeding maxUnavailable. Pods that are not ready are removed first.
	spare := total - (goal - unavailable) - (current.wanted - current.ready)
	for i, set := range old {
		removed := min(set.wanted-set.ready, max(spare, 0))
		next[i] = set.wanted - removed
		spare -= removed
	}
	for i := range old {
		removed := min(next[i], max(spare, 0))
		next[i] -= removed
		spare -= removed
	}
	return current.wanted, next
}

// rollingLimits returns maxSurge and maxUnavailable as numbers of pods.
func rollingLimits(spec *appsv1.DeploymentSpec) (surge, unavailable int32) {
	rolling := spec.Strategy.RollingUpdate
	if rolling == nil {
		return 0, 0
	}
	above, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, int(*spec.Replicas), true)
	below, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, int(*spec.Replicas), false)
	if above == 0 && below == 0 {
		below = 1
	}
	return int32(above), min(int32(below), *spec.Replicas)
}
