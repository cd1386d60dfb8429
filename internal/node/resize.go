package node

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// Resize changes an admitted pod's reservation to the resources in its spec. If they do not fit, it keeps the old one, and returns a kubelet's reason.
func (a *Admissions) Resize(node *corev1.Node, pod *corev1.Pod) *Rejection {
	a.mu.Lock()
	defer a.mu.Unlock()
	old, admitted := a.reservations[pod.UID]
	if !admitted {
		return nil
	}
	wanted, used := capacity.Requests(pod), a.usageOf(node.Name).requests
	size, free := capacity.Of(node.Status.Allocatable), capacity.Of(node.Status.Allocatable)
	free.Add(used, -1)
	free.Add(old.requests, 1)
	if name := size.Lacks(wanted); name != "" {
		return &Rejection{corev1.PodReasonInfeasible, fmt.Sprintf("Node didn't have enough capacity: %s, requested: %d, capacity: %d", name, wanted[name], size[name])}
	}
	if name := free.Lacks(wanted); name != "" {
		return &Rejection{corev1.PodReasonDeferred, fmt.Sprintf(
			"Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d", name, wanted[name], size[name]-free[name], size[name])}
	}
	used.Add(old.requests, -1)
	used.Add(wanted, 1)
	old.requests = wanted
	a.reservations[pod.UID] = old
	return nil
}

// resize puts the resources of the pod's spec into effect if they fit, and restarts the containers whose resizePolicy asks for that.
func (p *Pod) resize(t *Tick) {
	if p.options.Resize == nil {
		return
	}
	wanted := func(i int) corev1.ResourceRequirements {
		if i < len(p.inits) {
			return t.Pod.Spec.InitContainers[i].Resources
		}
		return t.Pod.Spec.Containers[i-len(p.inits)].Resources
	}
	p.pendingResize = nil
	isResized := false
	for i, c := range p.containers {
		isResized = isResized || changes(c.resources, wanted(i), corev1.ResourceCPU) || changes(c.resources, wanted(i), corev1.ResourceMemory)
	}
	if !isResized {
		return
	}
	if p.pendingResize = p.options.Resize(t.Pod); p.pendingResize != nil {
		t.result.Blocked = t.result.Blocked || p.pendingResize.Reason == corev1.PodReasonDeferred
		return
	}
	for i, c := range p.containers {
		restarts := slices.ContainsFunc(c.spec.ResizePolicy, func(policy corev1.ContainerResizePolicy) bool {
			return policy.RestartPolicy == corev1.RestartContainer && changes(c.resources, wanted(i), policy.ResourceName)
		})
		if c.resources = wanted(i); restarts && c.run != nil {
			c.run.unhealthy = true
			c.stop(t, after(t.Now, gracePeriod(t.Pod)), true)
		}
	}
}

func changes(from, to corev1.ResourceRequirements, name corev1.ResourceName) bool {
	return !from.Requests[name].Equal(to.Requests[name]) || !from.Limits[name].Equal(to.Limits[name])
}

// setResizeCondition sets PodResizePending, or removes it as a kubelet does.
func (p *Pod) setResizeCondition(status *corev1.PodStatus, now time.Time) {
	if pending := p.pendingResize; pending != nil {
		SetCondition(status, corev1.PodCondition{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: pending.Reason, Message: pending.Message}, now)
	} else if i := indexOf(status, corev1.PodResizePending); i >= 0 && p.options.Resize != nil {
		status.Conditions = slices.Delete(status.Conditions, i, i+1)
	}
}
