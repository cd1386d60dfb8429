package explore

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// restLimit is how long a lane may take to come to rest, as a multiple of its stack's Grace.
const restLimit = 6

// outcome is the result of playing one history.
type outcome struct {
	// history is the history that was played. If there is a violation, it ends with the action after which the violation appeared.
	history   history
	violation *Violation
	// states has the state after each action that caused no violation.
	states []state
	// slowest is the longest time from an action to its last effect.
	slowest time.Duration
	// refused is set if a fake did not model the rest of the history.
	refused bool
	// leftOut has the optional actions that the cluster did not accept. They are no longer in the history.
	leftOut history
}

// name returns a name that is the same for outcomes that most likely show the same defect. It returns "" if there is no violation.
func (o outcome) name() string {
	if o.violation == nil {
		return ""
	}
	return nameOf(*o.violation, o.history[len(o.history)-1])
}

func nameOf(violation Violation, last *Action) string {
	// A stale count can show after any action, so the action is not part of the name.
	if violation.Property == Accounting || violation.HasWholeName {
		return violation.Rule
	}
	return violation.Rule + "-after-" + last.Kind
}

// openViolation is a violation that may still go away by itself.
type openViolation struct {
	Violation
	since time.Duration
}

// tracker follows the history of one lane, and decides when that lane is at rest.
type tracker struct {
	outcome
	*player
	id, namespace string
	// alone is set if all the scenario's objects are this lane's.
	alone bool

	before, now           Snapshot
	stateBefore, stateNow state
	violations            []openViolation

	// last is the action whose effects the lane is waiting for. The times below are measured from that action.
	last *Action
	// changed is the last fact that changed, at changedAt.
	changed   objectFact
	changedAt time.Duration
	// busyAt is the time of the last change to an object of a Busy kind.
	busyAt time.Duration
	atRest bool
}

func (t *tracker) owns(object *kube.Object) bool {
	return t.alone || object.GetNamespace() == t.namespace || object.GetNamespace() == "" && strings.Contains(object.GetName(), t.id)
}

// begin starts the wait after an action. The set-up has one wait, after its last action.
func (t *tracker) begin(action *Action) {
	t.before, t.stateBefore = t.now, t.stateNow
	t.last, t.changedAt, t.busyAt, t.violations, t.atRest = action, 0, 0, nil, false
	// Clear t.now to force a check of the next sample even if no object changes, because t.before has changed.
	t.now = nil
}

// leaveOut removes an action that had no effect.
func (t *tracker) leaveOut(action *Action) {
	t.history, t.leftOut = lists.Filter(t.history, func(other *Action) bool { return other != action }), append(t.leftOut, action)
}

// sample reads the lane's share of the scenario's objects, and decides whether the lane is at rest.
func (t *tracker) sample(objects []*kube.Object, elapsed time.Duration) error {
	own := lists.Filter(objects, func(object *kube.Object) bool { return t.owns(object) })
	if t.now == nil || !slices.Equal(own, t.now) {
		if err := t.update(own, elapsed); err != nil {
			return err
		}
	}
	quiet := elapsed - t.changedAt
	lasting := slices.IndexFunc(t.violations, func(v openViolation) bool { return min(quiet, elapsed-v.since) >= t.graceFor(v.Violation) })
	switch {
	case lasting >= 0:
		t.fail(t.violations[lasting].Violation)
	case min(quiet, elapsed-t.busyAt) >= t.stack.Quiet && len(t.violations) == 0:
		t.atRest = true
	case elapsed >= restLimit*t.stack.Grace && quiet < t.stack.Grace:
		t.fail(neverAtRest(t.changed))
	case elapsed >= restLimit*t.stack.Grace:
		// The violations come and go, so none of them can be proved.
		t.atRest = true
	}
	return nil
}

// update reads the facts and the violations of a snapshot that has changed.
func (t *tracker) update(now Snapshot, elapsed time.Duration) error {
	values, err := t.facts.read(now, t.id)
	if err != nil {
		return err
	}
	if !maps.Equal(values, t.stateNow) {
		t.changed = slices.Concat(values.differences(t.stateNow), t.stateNow.differences(values))[0]
		t.changedAt, t.atRest = elapsed, false
	}
	if !slices.Equal(t.busyAmong(now), t.busyAmong(t.now)) {
		t.busyAt, t.atRest = elapsed, false
	}
	t.now, t.stateNow = now, values
	found, err := t.stack.Check(t.before, now)
	earlier := t.violations
	t.violations = nil
	for _, violation := range found {
		open := openViolation{violation, elapsed}
		if i := slices.IndexFunc(earlier, func(v openViolation) bool { return reflect.DeepEqual(v.Violation, violation) }); i >= 0 {
			open = earlier[i]
		}
		t.violations = append(t.violations, open)
	}
	return err
}

func (t *tracker) busyAmong(objects Snapshot) Snapshot {
	return lists.Filter(objects, func(object *kube.Object) bool { return slices.Contains(t.stack.Busy, object.GroupVersionKind()) })
}

// graceFor returns how long a violation must last to count. The time is shorter for a known defect, because all other lanes have to wait too.
func (t *tracker) graceFor(violation Violation) time.Duration {
	if t.isKnown(nameOf(violation, t.last)) {
		return t.stack.Grace / 2
	}
	return t.stack.Grace
}

// end records the state once the lane is at rest. After a restart, it reports a violation if the state differs from the state before the restart.
func (t *tracker) end() {
	t.slowest = max(t.slowest, t.changedAt, t.busyAt)
	changes := t.stateBefore.differences(t.stateNow)
	if t.last.Kind == Restart && len(changes) > 0 && (t.stack.HasTimers == nil || !t.stack.HasTimers(t.before)) {
		t.fail(changedByRestart(changes[0]))
	} else if !t.last.inSetup {
		t.states = append(t.states, t.stateNow)
	}
}

// fail ends the history at its last action.
func (t *tracker) fail(violation Violation) {
	t.violation, t.history = &violation, t.history.through(t.last)
	t.slowest = max(t.slowest, min(t.changedAt, t.stack.Grace))
}
