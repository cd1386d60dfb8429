package yunikorn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// controller stores nothing in the cluster. After a start, it finds its applications again in their pods.
type controller struct {
	// applications are in the order of their submission, which is the order in which they are served.
	applications []*application
	// quotas has an entry for each queue that exists.
	quotas map[string]quota
	// boundAtStart and recounted serve the faults.
	boundAtStart map[types.UID]bool
	recounted    bool
}

func start(w *sim.World, _ map[string]any) (sim.Fake, error) {
	c := &controller{quotas: map[string]quota{}, boundAtStart: map[types.UID]bool{}}
	for _, pod := range sim.List[corev1.Pod](w) {
		c.boundAtStart[pod.UID] = isBound(pod)
	}
	return c, nil
}

func (c *controller) wasBoundAtStart(pod *corev1.Pod) bool { return c.boundAtStart[pod.UID] }

func (c *controller) Pass(w *sim.World) {
	refuseUnmodelled(w)
	for _, a := range c.gather(sim.List[corev1.Pod](w)) {
		c.submit(w, a)
	}
	c.applications = slices.DeleteFunc(c.applications, func(a *application) bool { return c.advance(w, a) })
	c.schedule(w)
	c.recounted = true
}

// gather sorts the pods into their applications, and returns those that are new.
func (c *controller) gather(pods []*corev1.Pod) []*application {
	known, byID := len(c.applications), map[string]*application{}
	for _, a := range c.applications {
		a.roster, byID[applicationID(a.originator)] = roster{}, a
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
	books := c.ledger(w)
	grants := books.allocate(asks)
	refuseOvertaking(w, books, grants)
	for _, g := range grants {
		if g.node == "" {
			w.MarkUnschedulable(g.pod, "no node has room for the pod and suits it")
			continue
		}
		if g.replaces != nil {
			if w.Delete(g.replaces); w.Object(g.replaces.UID) != nil {
				// The later grants count on its room.
				return
			}
		}
		w.Bind(g.pod, g.node)
	}
}

func (c *controller) ledger(w *sim.World) ledger {
	books := ledger{rooms: capacity.Nodes(sim.List[corev1.Node](w), sim.List[corev1.Pod](w)), quotas: c.quotas, used: map[string]capacity.Amounts{}}
	forgetful := w.Has(forgetUsage) || w.Has(scheduleBeforeRecount) && !c.recounted
	for _, a := range c.applications {
		for _, pod := range filter(slices.Concat(a.members, a.placeholders), isBound) {
			if !forgetful || !c.wasBoundAtStart(pod) {
				books.charge(a.queue(), pod, 1)
			}
		}
	}
	return books
}
