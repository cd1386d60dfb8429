package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// The reasons of the conditions that a kubelet writes.
const (
	ContainersNotInitialized = "ContainersNotInitialized"
	ContainersNotReady       = "ContainersNotReady"
	ReadinessGatesNotReady   = "ReadinessGatesNotReady"
	PodCompleted             = "PodCompleted"
	PodFailed                = "PodFailed"
)

// stamp truncates a time to the precision that the API stores, so that a status equals the one that is read back.
func stamp(moment time.Time) metav1.Time { return metav1.NewTime(moment.Truncate(time.Second)) }

// SetStatus writes the state after the latest Sync into pod, which should be a copy.
// It keeps the fields and conditions that other controllers write.
func (p *Pod) SetStatus(pod *corev1.Pod, now time.Time) {
	if capacity.Finished(pod) {
		return
	}
	status := &pod.Status
	status.Phase = p.phase()
	if status.StartTime == nil {
		status.StartTime = new(stamp(p.startTime))
	}
	if p.finished && p.rejection != nil {
		status.Reason, status.Message = p.rejection.Reason, p.rejection.Message
		if !p.prepared && len(status.ContainerStatuses) == 0 {
			// A pod that was never admitted has no conditions and no containers.
			return
		}
	}
	if p.options.HostIP != "" {
		status.HostIP, status.HostIPs = p.options.HostIP, []corev1.HostIP{{IP: p.options.HostIP}}
	}
	if p.options.PodIP != "" && p.prepared {
		status.PodIP, status.PodIPs = p.options.PodIP, []corev1.PodIP{{IP: p.options.PodIP}}
	}
	status.InitContainerStatuses, status.ContainerStatuses = statusesOf(p.inits), statusesOf(p.mains)
	for _, condition := range p.conditions(pod) {
		SetCondition(status, condition, now)
	}
	p.setResizeCondition(status, now)
}

func (p *Pod) phase() corev1.PodPhase {
	switch {
	case p.finished && p.rejection == nil && !slices.ContainsFunc(p.mains, func(c *container) bool { return c.last == nil || c.last.ExitCode != 0 }):
		return corev1.PodSucceeded
	case p.finished:
		return corev1.PodFailed
	case slices.ContainsFunc(p.mains, func(c *container) bool { return c.last == nil && !c.isRunning() }):
		return corev1.PodPending
	}
	return corev1.PodRunning
}

// isRunning returns false while the postStart hook runs, because a kubelet reports a container as running only after the hook has finished.
func (c *container) isRunning() bool { return c.run != nil && c.run.postStart == nil }

func (c *container) isReady() bool {
	return c.run != nil && c.run.ready || c.role == initContainer && c.hasSucceeded()
}

func namesOf(containers []*container, wanted func(*container) bool) (names []string) {
	for _, c := range containers {
		if wanted(c) {
			names = append(names, c.spec.Name)
		}
	}
	return names
}

func statusesOf(containers []*container) (statuses []corev1.ContainerStatus) {
	for _, c := range containers {
		statuses = append(statuses, c.status())
	}
	return statuses
}

func (c *container) status() corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name: c.spec.Name, Image: c.spec.Image, RestartCount: max(c.starts-1, 0), Ready: c.isReady(), Started: new(c.run != nil && c.run.started),
		LastTerminationState: corev1.ContainerState{Terminated: c.last},
	}
	if c.pod.options.Resize != nil && c.pod.prepared {
		status.AllocatedResources, status.Resources = c.resources.Requests, new(c.resources)
	}
	switch {
	case c.isRunning():
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: stamp(c.run.startedAt)}
	case c.run == nil && c.last != nil && (c.pod.isStopping() || !c.restartPending):
		status.State.Terminated, status.LastTerminationState.Terminated = c.last, c.beforeLast
	case c.configError != "":
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: c.configError}
	case c.run == nil && c.last != nil:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off restarting failed container " + c.spec.Name}
	case len(c.pod.inits) > 0:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
	default:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	}
	return status
}

// conditions computes the conditions that the kubelet writes. The pod must already have its new phase.
func (p *Pod) conditions(pod *corev1.Pod) []corev1.PodCondition {
	// A condition that is left without a status becomes True below.
	var sandbox, initialized, containersReady corev1.PodCondition
	if !p.prepared || p.finished {
		sandbox.Status = corev1.ConditionFalse
	}
	if names := namesOf(p.inits, (*container).blocksLaterContainers); len(names) > 0 {
		initialized = unmet(ContainersNotInitialized, fmt.Sprintf("containers with incomplete status: %v", names))
	}
	if names := namesOf(p.containers, func(c *container) bool { return c.role != initContainer && !c.isReady() }); len(names) > 0 {
		containersReady = unmet(ContainersNotReady, fmt.Sprintf("containers with unready status: %v", names))
	}
	switch pod.Status.Phase {
	case corev1.PodSucceeded:
		initialized.Reason, containersReady = PodCompleted, unmet(PodCompleted, "")
	case corev1.PodFailed:
		containersReady = unmet(PodFailed, "")
	}
	ready := containersReady
	if problems := unmetGates(pod); ready.Status == "" && len(problems) > 0 {
		ready = unmet(ReadinessGatesNotReady, strings.Join(problems, ", "))
	}
	sandbox.Type, initialized.Type, ready.Type, containersReady.Type = corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady
	conditions := []corev1.PodCondition{{Type: corev1.PodScheduled}, sandbox, initialized, containersReady, ready}
	for i := range conditions {
		conditions[i].Status = cmp.Or(conditions[i].Status, corev1.ConditionTrue)
	}
	return conditions
}

func unmet(reason, message string) corev1.PodCondition {
	return corev1.PodCondition{Status: corev1.ConditionFalse, Reason: reason, Message: message}
}

func unmetGates(pod *corev1.Pod) (problems []string) {
	for _, gate := range pod.Spec.ReadinessGates {
		switch i := indexOf(&pod.Status, gate.ConditionType); {
		case i < 0:
			problems = append(problems, fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType))
		case pod.Status.Conditions[i].Status != corev1.ConditionTrue:
			problems = append(problems, fmt.Sprintf(`the status of pod readiness gate %q is not "True", but %s`, gate.ConditionType, pod.Status.Conditions[i].Status))
		}
	}
	return problems
}

func indexOf(status *corev1.PodStatus, conditionType corev1.PodConditionType) int {
	return slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
}

// SetCondition replaces the condition of the same type. It keeps lastTransitionTime unless the status changes.
func SetCondition(status *corev1.PodStatus, condition corev1.PodCondition, now time.Time) {
	condition.LastTransitionTime = stamp(now)
	i := indexOf(status, condition.Type)
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if status.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = condition
}
