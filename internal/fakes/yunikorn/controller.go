package yunikorn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// controller stores nothing in the cluster. After a restart, it rebuilds its applications from their pods.
type controller struct {
	// applications are in the order of their submission, which is the order in which they are served.
	applications []*application
	// quotas has an entry for each queue that exists.
	quotas map[string]quota
	// boundAtStart and recounted are read only by faults.
	boundAtStart map[types.UID]bool
	recounted    bool
}

func start(w *sim.World, _ map[string]any) (sim.Fake, error) {
	c := &controller{quotas: map[string]quota{}, boundAtStart: map[types.UID]bool{}}
	for _, pod := range sim.List[corev1.Pod](w) {
		c.boundAtStart[pod.UID] = isBound(pod)
	}
	return c.pass, nil
}

func (c *controller) wasBoundAtStart(pod *corev1.Pod) bool { return c.boundAtStart[pod.UID] }

func (c *controller) pass(w *sim.World) {
	refuseUnmodelled(w)
	for _, a := range c.gather(sim.List[corev1.Pod](w)) {
		c.submit(w, a)
	}
	c.applications = slices.DeleteFunc(c.applications, func(a *application) bool { return c.advance(w, a) })
	c.schedule(w)
	c.recounted = true
}

// gather assigns the pods to their applications, and returns the applications that are new.
func (c *controller) gather(pods []*corev1.Pod) []*application {
	known := len(c.applications)
	byID := map[string]*application{}
	for _, a := range c.applications {
		a.podList = podList{}
		byID[applicationID(a.originator)] = a
	}
	for _, pod := range pods {
		if pod.Spec.SchedulerName != SchedulerName || capacity.Finished(pod) {
			continue
		}
		id := applicationID(pod)
		if byID[id] == nil {
			byID[id] = &application{originator: pod}
			c.applications = append(c.applications, byID[id])
		}
		byID[id].add(pod)
	}
	return c.applications[known:]
}

func (c *controller) schedule(w *sim.World) {
	var asks []ask
	for _, a := range c.applications {
		asks = append(asks, a.asks()...)
	}
	if len(asks) == 0 {
		return
	}
	state := c.snapshot(w)
	allocations := state.allocate(asks)
	refuseOvertaking(w, state, allocations)
	for _, alloc := range allocations {
		if alloc.node == "" {
			w.MarkUnschedulable(alloc.pod, "no node that suits the pod has enough free capacity")
			continue
		}
		if alloc.replaces != nil {
			w.Delete(alloc.replaces)
			if w.Object(alloc.replaces.UID) != nil {
				// The placeholder is still there, and the remaining allocations assume that its capacity is free.
				return
			}
		}
		if w.Bind(alloc.pod, alloc.node) {
			w.Event(alloc.pod, corev1.EventTypeNormal, "Scheduled", "assigned to the node "+alloc.node)
			w.Event(alloc.pod, corev1.EventTypeNormal, "PodBindSuccessful", "bound to the node "+alloc.node)
		}
	}
}

func (c *controller) snapshot(w *sim.World) snapshot {
	state := snapshot{nodes: capacity.Nodes(sim.List[corev1.Node](w), sim.List[corev1.Pod](w)), quotas: c.quotas, used: map[string]capacity.Amounts{}}
	forgetsUsage := w.HasFault(forgetUsage) || w.HasFault(scheduleBeforeRecount) && !c.recounted
	for _, a := range c.applications {
		for _, pod := range filter(slices.Concat(a.members, a.placeholders), isBound) {
			if !forgetsUsage || !c.wasBoundAtStart(pod) {
				state.chargeQueue(a.queue(), pod, 1)
			}
		}
	}
	return state
}
