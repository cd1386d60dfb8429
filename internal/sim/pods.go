package sim

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/node"
)

// KubernetesRelease is the release that the fakes of Kubernetes' own controllers were compared with.
const KubernetesRelease = "Kubernetes v1.34.3"

// PodFrom makes the pod that a controller creates from its owner's template.
func (w *World) PodFrom(template *corev1.PodTemplateSpec, owner metav1.Object) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: owner.GetName() + "-", Namespace: owner.GetNamespace(), OwnerReferences: w.ControlledBy(owner),
			Labels: maps.Clone(template.Labels), Annotations: maps.Clone(template.Annotations), Finalizers: slices.Clone(template.Finalizers),
		},
		Spec: *template.Spec.DeepCopy(),
	}
}

// Selects reports whether an object is in the owner's namespace and matches its selector.
func Selects(owner metav1.Object, selector *metav1.LabelSelector, object metav1.Object) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && owner.GetNamespace() == object.GetNamespace() && parsed.Matches(labels.Set(object.GetLabels()))
}

// ConditionStatus converts a boolean to the status of a condition.
func ConditionStatus(value bool) metav1.ConditionStatus {
	if value {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// PodReady reports whether the pod's Ready condition is true.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// ByProgress sorts pods in the order in which a controller prefers to keep them: ready, then running, then bound, then the rest.
func ByProgress(a, b *corev1.Pod) int {
	progress := func(pod *corev1.Pod) int {
		switch {
		case PodReady(pod):
			return 3
		case pod.Status.Phase == corev1.PodRunning:
			return 2
		case pod.Spec.NodeName != "":
			return 1
		}
		return 0
	}
	return cmp.Compare(progress(b), progress(a))
}

// SetPodCondition replaces the condition of the same type. It keeps lastTransitionTime unless the status changes.
func (w *World) SetPodCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	node.SetCondition(&pod.Status, condition, w.Now())
}

// MarkUnschedulable sets the condition and records the event that a scheduler gives a pod that fits on no node.
// It does nothing if the pod already has that message.
func (w *World) MarkUnschedulable(pod *corev1.Pod, message string) {
	isMarked := func(c corev1.PodCondition) bool {
		return c.Reason == corev1.PodReasonUnschedulable && c.Message == message
	}
	if slices.ContainsFunc(pod.Status.Conditions, isMarked) {
		return
	}
	UpdateStatus(w, pod, func(p *corev1.Pod) {
		w.SetPodCondition(p, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message})
	})
	w.Event(pod, corev1.EventTypeWarning, "FailedScheduling", message)
}
