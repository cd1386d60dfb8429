package kubelet

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

type kubelet struct {
	// started is finer than the seconds that a pod's status holds.
	started map[types.UID]time.Time
	lacks   map[types.UID]reference
	podIPs  int
	// onlyNode, unless it is empty, is the one node that the fake serves.
	onlyNode string
}

func (k *kubelet) Pass(w *sim.World) {
	for _, pod := range sim.List[corev1.Pod](w) {
		node := sim.Get[corev1.Node](w, "", pod.Spec.NodeName)
		switch {
		case node == nil || !capacity.Ready(node), pod.Labels[kube.ControllerLabel] != "":
		case k.onlyNode != "" && node.Name != k.onlyNode:
		case pod.DeletionTimestamp != nil:
			if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace > 0 {
				w.Kill(pod)
			}
			delete(k.started, pod.UID)
		case capacity.Finished(pod):
		default:
			k.run(w, pod)
		}
	}
}

func (k *kubelet) run(w *sim.World, pod *corev1.Pod) {
	program, err := ProgramOf(pod.Annotations, pod.Spec.Containers)
	if err != nil {
		w.Refuse(pod, "a pod whose "+err.Error())
		return
	}
	if pod.Status.Phase != corev1.PodRunning || len(pod.Status.ContainerStatuses) == 0 {
		if k.canStart(w, pod) {
			k.start(w, pod, 0)
		}
		return
	}
	restarts, end := pod.Status.ContainerStatuses[0].RestartCount, k.started[pod.UID].Add(program.After)
	deadline := pod.Spec.ActiveDeadlineSeconds
	switch {
	case program.Ends && !program.restartsUnder(pod.Spec.RestartPolicy) && w.Reached(end):
		finish(w, pod, program.ExitCode, "")
	case deadline != nil && pod.Status.StartTime != nil && w.Reached(pod.Status.StartTime.Add(time.Duration(*deadline)*time.Second)):
		finish(w, pod, 137, "DeadlineExceeded")
	case program.Ends && w.Reached(end.Add(CrashDelay(restarts))):
		k.start(w, pod, restarts+1)
	}
}

func (k *kubelet) start(w *sim.World, pod *corev1.Pod, restarts int32) {
	now := metav1.NewTime(w.Now())
	k.started[pod.UID] = now.Time
	sim.UpdateStatus(w, pod, func(p *corev1.Pod) {
		if p.Status.StartTime == nil {
			k.podIPs++
			// Addresses of the benchmarking range, which lead nowhere.
			p.Status.StartTime, p.Status.PodIP = &now, fmt.Sprintf("198.18.%d.%d", k.podIPs/250%250, k.podIPs%250+1)
			p.Status.PodIPs = []corev1.PodIP{{IP: p.Status.PodIP}}
		}
		p.Status.Phase = corev1.PodRunning
		for _, name := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
			w.SetPodCondition(p, corev1.PodCondition{Type: name, Status: corev1.ConditionTrue})
		}
		p.Status.ContainerStatuses = nil
		for _, container := range p.Spec.Containers {
			p.Status.ContainerStatuses = append(p.Status.ContainerStatuses, corev1.ContainerStatus{
				Name: container.Name, Image: container.Image, Ready: true, Started: new(true), RestartCount: restarts,
				State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
			})
		}
	})
}

// Finish ends a running pod with an exit code, for a fake that knows what the pod's program does.
func Finish(w *sim.World, pod *corev1.Pod, exitCode int32) { finish(w, pod, exitCode, "") }

func finish(w *sim.World, pod *corev1.Pod, exitCode int32, podReason string) {
	phase, reason := corev1.PodSucceeded, "Completed"
	if exitCode != 0 {
		phase, reason = corev1.PodFailed, "Error"
	}
	sim.UpdateStatus(w, pod, func(p *corev1.Pod) {
		p.Status.Phase, p.Status.Reason = phase, podReason
		for _, name := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
			w.SetPodCondition(p, corev1.PodCondition{Type: name, Status: corev1.ConditionFalse, Reason: "PodCompleted"})
		}
		for i := range p.Status.ContainerStatuses {
			status := &p.Status.ContainerStatuses[i]
			status.Ready, status.Started = false, new(false)
			terminated := &corev1.ContainerStateTerminated{ExitCode: exitCode, Reason: reason, FinishedAt: metav1.NewTime(w.Now())}
			if running := status.State.Running; running != nil {
				terminated.StartedAt = running.StartedAt
			}
			status.State = corev1.ContainerState{Terminated: terminated}
		}
	})
}
