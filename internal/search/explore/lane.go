package explore

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// restLimit is how many times its stack's Grace a lane may take to come to rest.
const restLimit = 6

// outcome is what came of one history.
type outcome struct {
	// history ends with the action after which the violation showed, if there is one.
	history   history
	violation *Violation
	// states has the state after each action that left all promises kept.
	states []state
	// slowest is the longest time from an action to its last effect.
	slowest time.Duration
	// refused is set if a fake did not model the rest of the history.
	refused bool
}

// name is the same for outcomes that most likely show the same defect. It is empty without a violation.
func (o outcome) name() string {
	if o.violation == nil {
		return ""
	}
	return nameOf(*o.violation, o.history[len(o.history)-1])
}

func nameOf(violation Violation, last *Action) string {
	// A count that is not kept up goes wrong after any action.
	if violation.Property == Books {
		return violation.Rule
	}
	return violation.Rule + "-after-" + last.Kind
}

// openViolation is a violation that may still go away by itself.
type openViolation struct {
	Violation
	since time.Duration
}

// lane follows one history on a cluster.
type lane struct {
	outcome
	*player
	id, namespace string
	// alone is set if all the scenario's objects are this lane's.
	alone bool

	before, now           Snapshot
	stateBefore, stateNow state
	violations            []openViolation

	// last is the action whose effects are awaited. The times count from it.
	last *Action
	// changed is the last fact that changed, at changedAt.
	changed   objectFact
	changedAt time.Duration
	// busyAt is the time of the last change to an object of a Busy kind.
	busyAt time.Duration
	atRest bool
}

func (l *lane) owns(object *kube.Object) bool {
	return l.alone || object.GetNamespace() == l.namespace || object.GetNamespace() == "" && strings.Contains(object.GetName(), l.id)
}

// begin notes an action. The last action of the set-up stands for all of it.
func (l *lane) begin(action *Action) {
	l.before, l.stateBefore = l.now, l.stateNow
	l.last, l.changedAt, l.busyAt, l.violations, l.atRest = action, 0, 0, nil, false
	// The next look must judge even an unchanged snapshot, because the one before it is another now.
	l.now = nil
}

// look takes in the scenario's objects, and decides whether the lane is at rest.
func (l *lane) look(objects []*kube.Object, elapsed time.Duration) error {
	own := slices.DeleteFunc(slices.Clone(objects), func(object *kube.Object) bool { return !l.owns(object) })
	if l.now == nil || !slices.Equal(own, l.now) {
		if err := l.judge(own, elapsed); err != nil {
			return err
		}
	}
	quiet := elapsed - l.changedAt
	lasting := slices.IndexFunc(l.violations, func(v openViolation) bool { return min(quiet, elapsed-v.since) >= l.graceFor(v.Violation) })
	switch {
	case lasting >= 0:
		l.fail(l.violations[lasting].Violation)
	case min(quiet, elapsed-l.busyAt) >= l.stack.Quiet && len(l.violations) == 0:
		l.atRest = true
	case elapsed >= restLimit*l.stack.Grace && quiet < l.stack.Grace:
		l.fail(neverAtRest(l.changed))
	case elapsed >= restLimit*l.stack.Grace:
		// The violations come and go, so none of them can be proved.
		l.atRest = true
	}
	return nil
}

func (l *lane) judge(now Snapshot, elapsed time.Duration) error {
	values, err := l.facts.read(now)
	if err != nil {
		return err
	}
	if !maps.Equal(values, l.stateNow) {
		l.changed = slices.Concat(values.differences(l.stateNow), l.stateNow.differences(values))[0]
		l.changedAt, l.atRest = elapsed, false
	}
	if !slices.Equal(l.busyAmong(now), l.busyAmong(l.now)) {
		l.busyAt, l.atRest = elapsed, false
	}
	l.now, l.stateNow = now, values
	found, err := l.stack.Check(l.before, now)
	earlier := l.violations
	l.violations = nil
	for _, violation := range found {
		open := openViolation{violation, elapsed}
		if i := slices.IndexFunc(earlier, func(v openViolation) bool { return reflect.DeepEqual(v.Violation, violation) }); i >= 0 {
			open = earlier[i]
		}
		l.violations = append(l.violations, open)
	}
	return err
}

func (l *lane) busyAmong(objects Snapshot) Snapshot {
	return slices.DeleteFunc(slices.Clone(objects), func(object *kube.Object) bool { return !slices.Contains(l.stack.Busy, object.GroupVersionKind()) })
}

// graceFor is shorter for a defect that is known already, because all other lanes wait meanwhile.
func (l *lane) graceFor(violation Violation) time.Duration {
	if l.isKnown(nameOf(violation, l.last)) {
		return l.stack.Grace / 2
	}
	return l.stack.Grace
}

// end concludes a rest.
func (l *lane) end() {
	l.slowest = max(l.slowest, l.changedAt, l.busyAt)
	if changes := l.stateBefore.differences(l.stateNow); l.last.Kind == Restart && len(changes) > 0 {
		l.fail(changedByRestart(changes[0]))
	} else if !l.last.inSetup {
		l.states = append(l.states, l.stateNow)
	}
}

// fail ends the history at its last action.
func (l *lane) fail(violation Violation) {
	l.violation, l.history = &violation, l.history.through(l.last)
	l.slowest = max(l.slowest, min(l.changedAt, l.stack.Grace))
}
