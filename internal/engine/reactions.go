package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const (
	// reactionTime is how soon after an expect a change counts as the controllers' reaction to the step before it.
	reactionTime = 3 * time.Second
	// longestReaction limits a chain of such changes, each of which starts that time again. A busy cluster needs longer for the chain.
	longestReaction = 20 * time.Second
)

// reactions finds an expect that was true only because no controller had reacted yet to the last step that changed something.
// Such an expect holds for the objects as that step left them, and stops being true a moment later.
type reactions struct {
	cache    *cache
	watches  *watches
	waiter   *waiter
	warnings *warnings

	// action is the last step that changed something, or nil.
	action *scenario.Step
	// followed are the scopes whose every change since the action is known.
	followed sets.Set[kube.Scope]
	// sawReaction is set once an expect has seen a controller act since then.
	sawReaction bool
	// applied has the objects that the action has written.
	applied sets.Set[objectKey]
	// stops end the listeners of the action and of its suspects.
	stops []func()

	// The cache's lock guards the other fields.

	// untouched has each object as the action left it, or as it was first seen after that.
	untouched map[types.UID]*kube.Object
	// isNew has the objects that did not exist before the action.
	isNew sets.Set[types.UID]
	// rewritten has those that the action is about to write. Their next change is the action's.
	rewritten sets.Set[objectKey]
	suspects  []*suspect
}

// suspect is an expect that holds for the untouched objects.
type suspect struct {
	step *scenario.Step
	// metAt is when it was met, and until when a change counts as a reaction.
	metAt, until time.Time
	// waits is set if nothing shows that a controller has had its turn, so that the next action must give it the time.
	waits bool
	// changed is the object whose change made the expect false, and difference what is wrong with it now.
	changed    *kube.Object
	difference string
}

// beginAction comes before a step that changes something.
func (r *reactions) beginAction(step *scenario.Step) {
	r.action, r.sawReaction, r.applied = step, false, sets.New[objectKey]()
	start := func() {
		r.untouched, r.isNew, r.rewritten = map[types.UID]*kube.Object{}, sets.New[types.UID](), sets.New[objectKey]()
		for _, objects := range r.cache.objects {
			maps.Copy(r.untouched, objects)
		}
	}
	r.stops = append(r.stops, r.cache.listen(start, func(change kube.Change) {
		uid := change.Object.GetUID()
		switch {
		case r.untouched[uid] == nil:
			r.isNew.Insert(uid)
		case !r.rewritten.Has(keyOf(change.Object)):
			return
		}
		r.untouched[uid] = change.Object
		r.rewritten.Delete(keyOf(change.Object))
	}))
}

// noteWrite comes before the action writes an object.
func (r *reactions) noteWrite(object *kube.Object) {
	r.applied.Insert(keyOf(object))
	r.cache.Lock()
	defer r.cache.Unlock()
	r.rewritten.Insert(keyOf(object))
}

func (r *reactions) endAction() { r.followed = r.watches.followed.Clone() }

// review comes after an expect was met with these objects.
func (r *reactions) review(step *scenario.Step, a *assertion, selected []*kube.Object) {
	if r.action == nil {
		return
	}
	asksForState := a.check != nil || a.count == 0 || slices.ContainsFunc(a.tallies, func(t *tally) bool { return len(t.fields) > 0 })
	asksForStatus := slices.ContainsFunc(a.tallies, func(t *tally) bool { return t.fields["status"] != nil })

	r.cache.Lock()
	heldUntouched := r.holdsUntouched(a)
	// An object that a controller has made is a reaction, except to an expect that asks what has become of it.
	madeByController := slices.ContainsFunc(selected, func(o *kube.Object) bool { return r.isNew.Has(o.GetUID()) && r.cache.created[o.GetUID()] == nil })
	if !heldUntouched {
		// The scenario expects this change itself, so an earlier expect of the same object meant the state before it.
		uids := kube.UIDs(selected)
		r.suspects = slices.DeleteFunc(r.suspects, func(s *suspect) bool { return s.changed != nil && uids.Has(s.changed.GetUID()) })
	}
	r.cache.Unlock()

	r.sawReaction = r.sawReaction || !heldUntouched || madeByController && !asksForStatus
	switch {
	case heldUntouched && asksForState:
		now := r.waiter.clock.Now()
		r.watch(&suspect{step: step, metAt: now, until: now.Add(reactionTime), waits: !r.sawReaction}, a.blank())
	case heldUntouched && !madeByController && step.Count == nil && step.Save+step.Same == "" && r.onlyCreated(selected):
		r.warnings.add(step.Pos, "this expect asks for nothing but what the step before it has applied; give the fields that a controller sets")
	}
}

// holdsUntouched needs the cache's lock.
func (r *reactions) holdsUntouched(a *assertion) bool {
	before := a.blank()
	for uid, object := range r.untouched {
		scope := kube.Scope{Kind: object.GroupVersionKind(), Namespace: object.GetNamespace()}
		if !slices.Contains(a.scopes, scope) {
			continue
		}
		switch created := r.cache.created[uid]; {
		case created != nil && r.isNew.Has(uid) && r.applied.Has(keyOf(object)):
			object = created
		case !r.followed.Has(scope) && slices.ContainsFunc(a.tallies, func(t *tally) bool { return t.selects(object) }):
			// It was first seen in a list, and a controller may have changed it before that.
			return false
		}
		before.update(kube.Change{Object: object})
	}
	return before.holds()
}

// onlyCreated reports whether the action was an apply that created all of these objects, and nothing has been shown since.
func (r *reactions) onlyCreated(objects []*kube.Object) bool {
	r.cache.Lock()
	defer r.cache.Unlock()
	return r.action.Verb == scenario.Apply && !r.sawReaction &&
		!slices.ContainsFunc(objects, func(o *kube.Object) bool { return !r.isNew.Has(o.GetUID()) || !r.applied.Has(keyOf(o)) })
}

// watch notes the first change that makes a suspect false. The end of an object does not count, since much is meant to be short-lived.
func (r *reactions) watch(s *suspect, a *assertion) {
	judge := func(object *kube.Object) {
		if s.changed != nil || a.holds() || r.waiter.clock.Now().After(s.until) {
			return
		}
		for _, t := range a.tallies {
			if v, isSelected := t.verdicts[object.GetUID()]; isSelected && !t.holds(a.count) && v.matches() == (a.count != anyCount && t.matching > a.count) {
				s.changed, s.difference = object, "matches"
				if !v.matches() {
					s.difference = "differs in " + v.wrong[0]
				}
			}
		}
	}
	start := func() {
		r.suspects = append(r.suspects, s)
		a.load(r.cache)
		for _, object := range a.objects(func(verdict) bool { return true }) {
			judge(object)
		}
	}
	r.stops = append(r.stops, r.cache.listen(start, func(change kube.Change) {
		a.update(change)
		judge(change.Object)
		now := r.waiter.clock.Now()
		if s.waits && !now.After(s.until) && now.Sub(s.metAt) < longestReaction-reactionTime && r.cache.wasOwned[change.Object.GetUID()] {
			s.until = now.Add(reactionTime)
		}
	}))
}

// conclude comes before the next action, and after the last step. It warns about each suspect that has become false.
func (r *reactions) conclude(ctx context.Context) error {
	for _, s := range locked(r.cache, func() []*suspect { return slices.Clone(r.suspects) }) {
		if err := r.awaitReaction(ctx, s); err != nil {
			return err
		}
	}
	for _, stop := range r.stops {
		stop()
	}
	for _, s := range r.suspects {
		if s.changed != nil {
			r.warnings.add(s.step.Pos, "this expect was true only because no controller had acted yet: a moment later %s %s; to show that it stays true, use hold",
				kube.Describe(s.changed), s.difference)
		}
	}
	r.stops, r.suspects = nil, nil
	return nil
}

// awaitReaction returns when a suspect has become false, or can do so no more.
func (r *reactions) awaitReaction(ctx context.Context, s *suspect) error {
	describe := func() string { return "giving the controllers time to react" }
	hasChanged := func() (bool, error) { return locked(r.cache, func() bool { return s.changed != nil }), nil }
	for s.waits {
		left := locked(r.cache, func() time.Time { return s.until }).Sub(r.waiter.clock.Now())
		if left <= 0 {
			return nil
		}
		if changed, err := r.waiter.until(ctx, left, describe, hasChanged); changed || err != nil {
			return err
		}
	}
	return nil
}
