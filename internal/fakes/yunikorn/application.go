package yunikorn

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

type stage int

const (
	// While an application is reserving, only its placeholders are scheduled. While it is running, only its members (the real pods) are.
	reserving stage = iota
	running
	// resuming lasts until the placeholders that are no longer needed are gone.
	resuming
	failed
)

// idleTimeout is how long an application and its unused placeholders are kept after its last pod ends. It applies only if the application has run.
const idleTimeout = 30 * time.Second

const gangEvent = "GangScheduling"

// application is the set of pods that share an application ID.
type application struct {
	podList
	originator *corev1.Pod
	groups     []taskGroup
	// policy.timeout is the part of the timeout that was left at submission. It starts when the first placeholder is bound, and expires at deadline.
	policy
	deadline time.Time

	stage stage
	// failure is the status that a failed application's unbound pods get.
	failure corev1.PodStatus
	// hasRun is set once a member has been bound. idleSince is set while the application has no members.
	hasRun    bool
	idleSince time.Time
}

func (a *application) queue() string { return a.originator.Namespace }

func (a *application) fail(reason, message string) {
	a.stage = failed
	a.failure = corev1.PodStatus{Phase: corev1.PodFailed, Reason: reason, Message: message}
}

// submit checks a new application against its queue's quota, and creates the placeholders that it lacks.
func (c *controller) submit(w *sim.World, a *application) {
	first := a.originator
	var err error
	a.groups, err = parseGroups(first.Annotations[groupsAnnotation])
	if err != nil {
		w.Event(first, corev1.EventTypeWarning, gangEvent, "invalid task groups: "+err.Error())
	}
	a.policy = parsePolicy(first.Annotations[policyAnnotation])
	a.timeout -= w.Now().Sub(w.Created(first))
	if len(a.placeholders) > 0 && w.HasFault(resetTimeout) {
		a.timeout = defaultTimeout
	}
	_, queueExisted := c.quotas[a.queue()]
	c.readQuota(w, a.queue())
	checked := queueExisted || !w.HasFault(skipFirstSizeCheck)
	switch {
	case len(a.groups) == 0, slices.ContainsFunc(a.members, isBound) && !w.HasFault(reserveAgain):
		// The application is not a gang, or is a gang that started before a restart.
		a.stage = running
	case checked && !c.quotas[a.queue()].allows(nil, gangSize(a.groups)):
		a.fail("ApplicationRejected", "the gang is larger than the maximum of the queue root."+a.queue())
	default:
		w.Event(first, corev1.EventTypeNormal, gangEvent, "creating the placeholders")
		a.createPlaceholders(w)
	}
}

// readQuota reads a queue's quota from its namespace's annotation. It is called only when an application
// is submitted, so a change to the annotation has no effect until then.
func (c *controller) readQuota(w *sim.World, queue string) {
	limit := c.quotas[queue]
	if namespace := sim.Get[corev1.Namespace](w, "", queue); namespace != nil {
		if given := parseQuota(namespace.Annotations[quotaAnnotation]); given != nil {
			limit = given
		}
	}
	c.quotas[queue] = limit
}

func (a *application) createPlaceholders(w *sim.World) {
	for _, group := range missingPlaceholders(a.groups, a.placeholders) {
		placeholder := newPlaceholder(a.originator, group, rand.String(10))
		if w.HasFault(orphanPlaceholders) {
			placeholder.OwnerReferences = nil
		}
		created, err := sim.Create(w, placeholder)
		if err != nil {
			w.Event(a.originator, corev1.EventTypeWarning, gangEvent, "falling back to ordinary scheduling: "+err.Error())
			a.stage = resuming
			return
		}
		a.add(created)
	}
}

// advance moves an application through its stages, and reports whether it is over.
func (c *controller) advance(w *sim.World, a *application) (over bool) {
	a.hasRun = a.hasRun || slices.ContainsFunc(a.members, isBound)
	if a.deadline.IsZero() && slices.ContainsFunc(a.placeholders, isBound) {
		a.deadline = w.Now().Add(a.timeout)
	}
	if a.stage == reserving && c.mayStart(w, a) {
		w.Event(a.originator, corev1.EventTypeNormal, gangEvent, "all placeholders are bound")
		a.stage = running
	}
	if a.stage <= running && len(a.placeholders) > 0 && !a.deadline.IsZero() && w.Reached(a.deadline) {
		w.Event(a.originator, corev1.EventTypeWarning, gangEvent, "the placeholders have timed out")
		if a.stage == reserving && a.hard {
			a.fail("ResourceReservationTimeout", "the gang was not complete in time")
		} else {
			a.stage = resuming
		}
	}
	switch a.stage {
	case reserving:
		// The placeholders wait for the scheduler.
	case running:
		a.release(w, a.undersized())
	case resuming:
		a.release(w, a.placeholders)
		if len(a.placeholders) == 0 {
			a.stage = running
		}
	case failed:
		a.failMembers(w)
		a.release(w, a.placeholders)
	}
	return a.isOver(w)
}

func (c *controller) mayStart(w *sim.World, a *application) bool {
	switch recovered := slices.ContainsFunc(a.placeholders, c.wasBoundAtStart); {
	case recovered && w.HasFault(startPartialGangOnRestart):
		return true
	case recovered && w.HasFault(forgetBoundPlaceholders):
		return false
	}
	return isComplete(a.groups, a.placeholders)
}

// release deletes placeholders, and forgets those that are then gone.
func (a *application) release(w *sim.World, placeholders []*corev1.Pod) {
	for _, placeholder := range placeholders {
		w.Delete(placeholder)
	}
	a.placeholders = filter(a.placeholders, func(pod *corev1.Pod) bool { return w.Object(pod.UID) != nil })
}

// failMembers marks the unbound members as failed, and removes each from a.members once its status is written.
func (a *application) failMembers(w *sim.World) {
	a.members = filter(a.members, func(member *corev1.Pod) bool {
		if isBound(member) {
			return true
		}
		w.Event(member, corev1.EventTypeWarning, "ApplicationFailed", a.failure.Message)
		return sim.UpdateStatus(w, member, func(p *corev1.Pod) {
			p.Status.Phase, p.Status.Reason, p.Status.Message = a.failure.Phase, a.failure.Reason, a.failure.Message
		}) == nil
	})
}

func (a *application) isOver(w *sim.World) bool {
	if len(a.members) > 0 {
		a.idleSince = time.Time{}
		return false
	}
	if a.stage == running && a.hasRun {
		if a.idleSince.IsZero() {
			a.idleSince = w.Now()
		}
		if !w.Reached(a.idleSince.Add(idleTimeout)) {
			return false
		}
		a.release(w, a.placeholders)
	}
	return len(a.placeholders) == 0
}
