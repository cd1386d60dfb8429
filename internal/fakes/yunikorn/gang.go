package yunikorn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// podList holds an application's unfinished pods, the oldest first.
type podList struct {
	members, placeholders []*corev1.Pod
}

func (l *podList) add(pod *corev1.Pod) {
	if IsPlaceholder(pod) {
		l.placeholders = append(l.placeholders, pod)
	} else {
		l.members = append(l.members, pod)
	}
}

func isBound(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }

func isTerminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func isWaiting(pod *corev1.Pod) bool {
	return !isBound(pod) && !isTerminating(pod) && len(pod.Spec.SchedulingGates) == 0
}

func filter(pods []*corev1.Pod, keep func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !keep(pod) })
}

func inGroup(pods []*corev1.Pod, name string) []*corev1.Pod {
	return filter(pods, func(pod *corev1.Pod) bool { return groupOf(pod) == name })
}

// missingPlaceholders returns each group once for every placeholder that it lacks.
func missingPlaceholders(groups []taskGroup, placeholders []*corev1.Pod) (lacking []taskGroup) {
	staying := filter(placeholders, func(pod *corev1.Pod) bool { return !isTerminating(pod) })
	for _, group := range groups {
		for range int(group.MinMember) - len(inGroup(staying, group.Name)) {
			lacking = append(lacking, group)
		}
	}
	return lacking
}

// isComplete reports whether every group has all its placeholders bound. They need not be running.
func isComplete(groups []taskGroup, placeholders []*corev1.Pod) bool {
	return len(missingPlaceholders(groups, filter(placeholders, isBound))) == 0
}

// undersized returns the placeholders that are too small for a waiting member of their group.
func (l *podList) undersized() []*corev1.Pod {
	waiting := filter(l.members, isWaiting)
	return filter(l.placeholders, func(placeholder *corev1.Pod) bool {
		return slices.ContainsFunc(inGroup(waiting, groupOf(placeholder)), func(member *corev1.Pod) bool {
			return capacity.Requests(placeholder).Lacks(capacity.Requests(member)) != ""
		})
	})
}
