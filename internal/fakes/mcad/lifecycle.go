package mcad

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const (
	backoff    = "Backoff"
	pollPeriod = 5 * time.Second
)

// enter sets queuejobstate and appends a condition for it, unless the same condition is there already.
func (s *wrapperStatus) enter(now time.Time, phase, reason, message string) {
	s.QueueJobState = phase
	if !slices.ContainsFunc(s.Conditions, func(c condition) bool { return c.Type == phase && c.Reason == reason && c.Message == message }) {
		at := metav1.NewMicroTime(now)
		s.Conditions = append(s.Conditions, condition{phase, string(corev1.ConditionTrue), reason, message, at, at})
	}
}

func (s *wrapperStatus) reachHeadOfLine(now time.Time) {
	s.enter(now, "HeadOfLine", "FrontOfQueue.", "")
}

func (s *wrapperStatus) has(phase string) bool {
	return slices.ContainsFunc(s.Conditions, func(c condition) bool { return c.Type == phase })
}

// advance takes the steps of an AppWrapper's lifecycle that need no decision about quota or capacity.
func (c *controller) advance(w *sim.World, aw *appWrapper) {
	switch m := c.memoryOf(w, aw); {
	case aw.Status.State == completed, aw.DeletionTimestamp != nil:
		// Nothing is left to do.
	case !aw.Status.CanRun:
		// The AppWrapper is new, waiting, failed or evicted, so its items must not exist.
		for _, object := range itemsOf(w, aw) {
			w.Delete(object)
		}
		if aw.Status.State != pending && w.Reached(m.retryAt) {
			requeue(w, aw)
		}
	case aw.Status.State == pending:
		// It was just admitted.
		c.dispatch(w, aw)
	case !w.HasFault(neverComplete):
		c.noticeCompletion(w, aw)
	}
}

// requeue puts a new, failed or evicted AppWrapper into the queue, and reports whether that worked.
func requeue(w *sim.World, aw *appWrapper) bool {
	updated := sim.UpdateStatus(w, aw, func(aw *appWrapper) {
		if aw.Status.QueueJobState == "" {
			aw.Status.FirstSeen = metav1.NewMicroTime(w.Now())
			aw.Status.SystemPriority = float64(aw.Spec.Priority)
			aw.Status.enter(w.Now(), "Init", "", "")
		}
		aw.Status.State, aw.Status.CanRun = pending, false
		aw.Status.enter(w.Now(), "Queueing", "AwaitingHeadOfLine", "")
	})
	return updated != nil
}

func (c *controller) dispatch(w *sim.World, aw *appWrapper) {
	err := createItems(w, aw)
	if err != nil {
		c.memoryOf(w, aw).retryAt = w.Now().Add(c.backoff)
	}
	sim.UpdateStatus(w, aw, func(aw *appWrapper) {
		if err != nil {
			aw.Status.State, aw.Status.CanRun = failed, false
			aw.Status.enter(w.Now(), failed, "ItemCreationFailure.", err.Error())
			return
		}
		aw.Status.State = running
		aw.Status.enter(w.Now(), "Dispatched", "AppWrapperRunnable", "")
	})
}

// noticeCompletion updates the state of an AppWrapper whose items are done. MCAD polls for this, so the update waits for the next poll.
func (c *controller) noticeCompletion(w *sim.World, aw *appWrapper) {
	if !itemsDone(aw.Spec.Resources.GenericItems, itemsOf(w, aw)) {
		return
	}
	state, reason := completed, "PodsCompleted"
	if slices.ContainsFunc(sim.List[corev1.Pod](w), func(pod *corev1.Pod) bool { return aw.owns(pod) && !capacity.Finished(pod) }) {
		state, reason = holdCompletion, "SomeItemsCompleted"
	}
	if state == aw.Status.State {
		return
	}
	m := c.memoryOf(w, aw)
	if m.pollAt.IsZero() {
		m.pollAt = m.since.Add(w.Now().Sub(m.since).Truncate(pollPeriod) + pollPeriod)
	}
	if w.Reached(m.pollAt) {
		m.pollAt = time.Time{}
		sim.UpdateStatus(w, aw, func(aw *appWrapper) {
			aw.Status.State, aw.Status.CanRun = state, state != completed
			aw.Status.enter(w.Now(), state, reason, "")
		})
	}
}
