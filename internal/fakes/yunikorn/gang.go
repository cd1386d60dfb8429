package yunikorn

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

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

// newPlaceholder makes a pod that reserves capacity for one member of a group. The originator is the application's first pod.
func newPlaceholder(originator *corev1.Pod, group taskGroup, suffix string) *corev1.Pod {
	id := applicationID(originator)
	queue := cmp.Or(originator.Labels[queueKey], originator.Annotations[queueKey], originator.Labels["queue"])
	podLabels := labels.Merge(group.Labels, labels.Set{ApplicationKey: id, queueKey: queue})
	annotations := labels.Merge(group.Annotations, labels.Set{placeholderAnnotation: "true", GroupAnnotation: group.Name})
	for _, key := range []string{groupsAnnotation, policyAnnotation} {
		if value := originator.Annotations[key]; value != "" {
			annotations[key] = value
		}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprintf("tg-%.28s-%.20s-%s", id, group.Name, suffix), Namespace: originator.Namespace, Labels: podLabels, Annotations: annotations,
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: "v1", Kind: "Pod", Name: originator.Name, UID: originator.UID, Controller: new(false), BlockOwnerDeletion: new(true),
			}},
		},
		Spec: corev1.PodSpec{
			SchedulerName: SchedulerName, RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64),
			NodeSelector: group.NodeSelector, Tolerations: group.Tolerations, Affinity: group.Affinity,
			TopologySpreadConstraints: group.TopologySpreadConstraints,
			PriorityClassName:         originator.Spec.PriorityClassName, ImagePullSecrets: originator.Spec.ImagePullSecrets,
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name: "pause", Image: "registry.k8s.io/pause:3.7",
				Resources: corev1.ResourceRequirements{Requests: group.MinResource, Limits: group.MinResource},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
					Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}
