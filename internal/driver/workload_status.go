package driver

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

func firstStatus(pod *corev1.Pod, address netip.Addr) corev1.PodStatus {
	waiting := func(containers []corev1.Container) (statuses []corev1.ContainerStatus) {
		reason := "ContainerCreating"
		if len(pod.Spec.InitContainers) > 0 {
			reason = "PodInitializing"
		}
		for _, c := range containers {
			state := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
			statuses = append(statuses, corev1.ContainerStatus{Name: c.Name, Image: c.Image, Started: new(false), State: state})
		}
		return statuses
	}
	return corev1.PodStatus{
		Phase: corev1.PodPending, StartTime: new(metav1.Now()), HostIP: isolate.Gateway.Addr().String(),
		PodIP: address.String(), PodIPs: []corev1.PodIP{{IP: address.String()}},
		InitContainerStatuses: waiting(pod.Spec.InitContainers), ContainerStatuses: waiting(pod.Spec.Containers),
	}
}

// report changes the pod's status, works out what follows from that, and writes it.
func (w *workload) report(ctx context.Context, change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.summarise()
	// With the UID, the patch cannot reach a later pod of the same name.
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": w.pod.UID}, "status": w.status})
	if err == nil {
		_, err = w.nodes.Client.CoreV1().Pods(w.pod.Namespace).Patch(ctx, w.pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	if err != nil && ctx.Err() == nil && w.deleting.Err() == nil && !apierrors.IsNotFound(err) {
		progress.Say("cannot write the status of the pod %s: %v", w.pod.Name, err)
	}
}

func (w *workload) summarise() {
	all := func(containers []*workloadContainer, holds func(*workloadContainer) bool) bool {
		return !slices.ContainsFunc(containers, func(c *workloadContainer) bool { return !holds(c) })
	}
	begun := all(w.mains, func(c *workloadContainer) bool { return len(c.starts) > 0 })
	if w.status.Phase == corev1.PodPending && begun {
		w.status.Phase = corev1.PodRunning
	}
	w.setCondition(corev1.PodInitialized, begun || all(w.inits, func(c *workloadContainer) bool { return c.status.Ready }))
	ready := w.status.Phase == corev1.PodRunning && all(slices.Concat(w.inits, w.mains), func(c *workloadContainer) bool { return c.status.Ready })
	w.setCondition(corev1.ContainersReady, ready)
	w.setCondition(corev1.PodReady, ready)
}

func (w *workload) setCondition(name corev1.PodConditionType, isTrue bool) {
	condition := corev1.PodCondition{Type: name, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if isTrue {
		condition.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(w.status.Conditions, func(c corev1.PodCondition) bool { return c.Type == name })
	if i < 0 {
		w.status.Conditions = append(w.status.Conditions, condition)
	} else if w.status.Conditions[i].Status != condition.Status {
		w.status.Conditions[i] = condition
	}
}

// warn records an event. One that cannot be written is dropped, as a kubelet's is.
func (w *workload) warn(ctx context.Context, reason, message string) {
	now := metav1.Now()
	_, _ = w.nodes.Client.CoreV1().Events(w.pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: w.pod.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: w.pod.Namespace, Name: w.pod.Name, UID: w.pod.UID},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message, Count: 1, FirstTimestamp: now, LastTimestamp: now,
		Source: corev1.EventSource{Component: "kubelet", Host: w.pod.Spec.NodeName},
	}, metav1.CreateOptions{})
}
