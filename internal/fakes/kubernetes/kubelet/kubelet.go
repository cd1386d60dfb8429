// Package kubelet is the fake of the nodes' agents. It runs no container, and only writes the status that one would have.
package kubelet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const eviction = "the eviction of pods by a NoExecute taint"

// Model is the fake beside the fakes of Kubernetes' controllers, none of which evicts pods.
var Model = newModel(eviction)

// LocalModel is the fake beside the real controller manager.
var LocalModel = newModel()

func newModel(refused ...string) *sim.Model {
	return &sim.Model{
		Name: "kubelet", ComparedWith: "KWOK v0.7.0, not a real kubelet",
		Watches:     []kube.Kind{kube.Pod, kube.Node, kube.Secret, kube.ConfigMap},
		RefusedUses: refused,
		Start: func(*sim.World, map[string]any) (sim.Fake, error) {
			return &kubelet{refusesEviction: slices.Contains(refused, eviction), started: map[types.UID]time.Time{}, lacks: map[types.UID]reference{}}, nil
		},
	}
}

type kubelet struct {
	refusesEviction bool
	// started is finer than the seconds that a pod's status holds.
	started map[types.UID]time.Time
	lacks   map[types.UID]reference
	podIPs  int
}

func (k *kubelet) Pass(w *sim.World) {
	for _, pod := range sim.List[corev1.Pod](w) {
		node := sim.Get[corev1.Node](w, "", pod.Spec.NodeName)
		switch {
		case node == nil || !capacity.Ready(node), pod.Labels[kube.ControllerLabel] != "":
		case pod.DeletionTimestamp != nil:
			if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace > 0 {
				w.Kill(pod)
			}
			delete(k.started, pod.UID)
		case capacity.Finished(pod):
		case k.refusesEviction && isEvicted(pod, node):
			w.Refuse(pod, eviction)
		default:
			k.run(w, pod)
		}
	}
}

func isEvicted(pod *corev1.Pod, node *corev1.Node) bool {
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectNoExecute && !capacity.Tolerates(pod.Spec.Tolerations, []corev1.Taint{taint}) {
			return true
		}
	}
	return false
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
	case deadline != nil && w.Reached(pod.Status.StartTime.Add(time.Duration(*deadline)*time.Second)):
		finish(w, pod, 137, "DeadlineExceeded")
	case program.Ends && w.Reached(end.Add(crashDelay(restarts))):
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
			status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: exitCode, Reason: reason, FinishedAt: metav1.NewTime(w.Now())}}
		}
	})
}
