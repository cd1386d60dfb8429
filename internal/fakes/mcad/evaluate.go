package mcad

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// evaluate admits a pending AppWrapper, or backs it off. After one back-off period, the AppWrapper is retried on every change.
// That has the same result as retrying once a period, and needs no timer that would keep the simulation busy.
func (c *controller) evaluate(w *sim.World, aw *appWrapper) {
	m := c.memoryOf(w, aw)
	if aw.Status.State != pending || aw.Status.CanRun || aw.DeletionTimestamp != nil || len(itemsOf(w, aw)) > 0 || !w.Reached(m.retryAt) {
		return
	}
	if aw = c.labelDefaults(w, aw); aw == nil {
		return
	}
	after, victims, fits := c.decide(w, aw)
	if !fits {
		c.backOff(w, aw)
		return
	}
	for _, victim := range sim.List[appWrapper](w) {
		if slices.Contains(victims, victim.UID) && !requeue(w, victim) {
			return
		}
	}
	admitted := sim.UpdateStatus(w, aw, func(aw *appWrapper) {
		aw.Status.CanRun = true
		aw.Status.reachHeadOfLine(w.Now())
	})
	if admitted != nil {
		c.forest = after
		*m = memory{since: m.since, admittedAt: w.Now(), treesAtAdmission: after.names()}
	}
}

// labelDefaults assigns the default leaf in each tree for which the AppWrapper has no label. It returns nil if the write fails.
func (c *controller) labelDefaults(w *sim.World, aw *appWrapper) *appWrapper {
	missing := c.forest.unlabelled(aw.Labels)
	if len(missing) == 0 || w.HasFault(noDefaultLeaf) || w.HasFault(defaultInOneTree) && len(missing) < len(c.forest) {
		return aw
	}
	return sim.Update(w, aw, func(aw *appWrapper) {
		for _, name := range missing {
			kube.AddLabels(aw, map[string]string{name: defaultLeaf})
		}
	})
}

// decide reports whether an AppWrapper fits. It checks quota first, so that the capacity of AppWrappers that are evicted for quota counts as free.
func (c *controller) decide(w *sim.World, aw *appWrapper) (after forest, victims []types.UID, fits bool) {
	after = c.forest
	if c.quota && !w.HasFault(ignoreQuota) {
		labels := maps.Clone(aw.Labels)
		for name, t := range c.forest {
			if leaf, picks := labels[name]; picks && w.HasFault(unknownLeafIsDefault) && t.pathOf(leaf) == nil {
				labels[name] = defaultLeaf
			}
		}
		after, victims = c.forest.admit(requestOf(w, aw), labels, c.policy)
		if after == nil || w.HasFault(duplicateOnRetry) && c.memoryOf(w, aw).backedOffSinceStartUp {
			return nil, nil, false
		}
	}
	free := freeCapacity(sim.List[corev1.Node](w), sim.List[corev1.Pod](w), sim.List[appWrapper](w), func(other *appWrapper) bool {
		// MCAD counts on the scheduler to preempt the pods of lower priorities.
		return slices.Contains(victims, other.UID) && !w.HasFault(capacityBeforeQuota) || c.policy.preemption && other.Spec.Priority < aw.Spec.Priority
	})
	return after, victims, aw.demand().within(free) || w.HasFault(ignoreCapacity)
}

func (c *controller) backOff(w *sim.World, aw *appWrapper) {
	// With quota enabled, MCAD gives the same reason whether quota or capacity is lacking.
	reason, message := "AppWrapperNotRunnable.", "The cluster has too little free capacity."
	if c.quota {
		reason, message = "quota limit exceeded", "There is too little quota or free capacity."
	}
	if m := c.memoryOf(w, aw); aw.Status.QueueJobState != backoff || !m.backedOffSinceStartUp {
		m.backedOffSinceStartUp = true
		m.retryAt = w.Now().Add(c.backoff)
		w.Reached(m.retryAt) // Sets the timer for the retry.
	}
	sim.UpdateStatus(w, aw, func(aw *appWrapper) {
		aw.Status.reachHeadOfLine(w.Now())
		aw.Status.enter(w.Now(), backoff, reason, message)
	})
}
