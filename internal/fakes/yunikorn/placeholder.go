package yunikorn

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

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
