package vacuity

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const (
	// A change within reactionTime after an expect step counts as the controllers' reaction to the preceding action.
	// Each change restarts that time, because a busy cluster reacts slowly. longestReaction limits the total.
	reactionTime    = 3 * time.Second
	longestReaction = 20 * time.Second
)

// reactions detects an expect step that passed only because no controller had reacted yet to the last action (a step that changes something).
// Such an expect is true of the objects as the action left them, and is false a moment later.
type reactions struct {
	Config
	// action is the latest step that changed something, or nil if there has been none.
	action *scenario.Step
	// watched are the scopes for which every change since the action is known.
	watched []kube.Scope
	// sawReaction is set once an expect has seen a controller react to the action.
	sawReaction bool
	// applied has the objects that the action has written.
	applied     sets.Set[kube.Key]
	unsubscribe []func()

	mu sync.Mutex
	// untouched has each object as the action left it, or as it was first seen after that.
	untouched map[types.UID]*kube.Object
	// isNew has the objects that did not exist before the action.
	isNew sets.Set[types.UID]
	// pending holds the objects that the action is about to write. The next change to each comes from the action, not from a controller.
	pending  sets.Set[kube.Key]
	suspects []*suspect
}

// suspect is an expect step that was already true of the objects as the action left them, so it may have passed too early.
type suspect struct {
	step *scenario.Step
	// metAt is when the expect passed. A change counts as a reaction until deadline.
	metAt, deadline time.Time
	// waits is set if no controller has been seen to react, so that the next action must wait for the deadline.
	waits bool
	// changed is the object whose change made the expect false, and difference says how.
	changed    *kube.Object
	difference string
}

func (r *reactions) begin(step *scenario.Step) {
	r.action, r.sawReaction, r.applied = step, false, sets.New[kube.Key]()
	r.untouched, r.isNew, r.pending = map[types.UID]*kube.Object{}, sets.New[types.UID](), sets.New[kube.Key]()
	load := func() {
		for _, object := range r.Store.List() {
			r.untouched[object.GetUID()] = object
		}
	}
	r.unsubscribe = append(r.unsubscribe, r.Store.Subscribe(load, func(change kube.Change) {
		r.mu.Lock()
		defer r.mu.Unlock()
		uid, key := change.Object.GetUID(), kube.KeyOf(change.Object)
		switch {
		case r.untouched[uid] == nil:
			r.isNew.Insert(uid)
		case !r.pending.Has(key):
			return
		}
		r.untouched[uid] = change.Object
		r.pending.Delete(key)
	}))
}

func (r *reactions) beforeWrite(object *kube.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.applied.Insert(kube.KeyOf(object))
	r.pending.Insert(kube.KeyOf(object))
}

// review is called after an expect step has passed with the selected objects. It decides whether the step is a suspect.
func (r *reactions) review(step *scenario.Step, spec assertion.Spec, selected []*kube.Object) {
	if r.action == nil {
		return
	}
	asksForState := spec.Check != nil || spec.Count.AllowsNone() || slices.ContainsFunc(spec.Selections, func(s *assertion.Selection) bool { return len(s.Fields) > 0 })
	asksForStatus := slices.ContainsFunc(spec.Selections, func(s *assertion.Selection) bool { return s.Fields["status"] != nil })
	r.mu.Lock()
	heldUntouched := r.holdsUntouched(spec)
	madeByController := slices.ContainsFunc(selected, func(o *kube.Object) bool { return r.isNew.Has(o.GetUID()) && r.Ownership.Created(o.GetUID()) == nil })
	allJustCreated := !slices.ContainsFunc(selected, func(o *kube.Object) bool { return !r.isNew.Has(o.GetUID()) || !r.applied.Has(kube.KeyOf(o)) })
	if !heldUntouched {
		// This step expects the change, so an earlier expect on the same object was meant to see the state before the change. Do not warn about it.
		uids := kube.UIDs(selected)
		r.suspects = slices.DeleteFunc(r.suspects, func(s *suspect) bool { return s.changed != nil && uids.Has(s.changed.GetUID()) })
	}
	r.mu.Unlock()
	// An object that a controller created counts as a reaction, unless the expect checks the object's status, which is written later.
	r.sawReaction = r.sawReaction || !heldUntouched || madeByController && !asksForStatus
	switch {
	case heldUntouched && asksForState:
		now := r.Clock.Now()
		r.watch(&suspect{step: step, metAt: now, deadline: now.Add(reactionTime), waits: !r.sawReaction}, assertion.New(spec))
	case heldUntouched && !madeByController && step.Count == nil && step.Save+step.Same == "" && r.action.Verb == scenario.Apply && !r.sawReaction && allJustCreated:
		r.Warn(step.Pos, "this expect asks for nothing but what the step before it has applied; give the fields that a controller sets")
	}
}

// holdsUntouched reports whether an assertion is true of the objects as the action left them. The caller holds the lock.
func (r *reactions) holdsUntouched(spec assertion.Spec) bool {
	before, scopes := assertion.New(spec), spec.Scopes()
	for uid, object := range r.untouched {
		scope := kube.Scope{Kind: object.GroupVersionKind(), Namespace: object.GetNamespace()}
		if !slices.Contains(scopes, scope) {
			continue
		}
		switch created := r.Ownership.Created(uid); {
		case created != nil && r.isNew.Has(uid) && r.applied.Has(kube.KeyOf(object)):
			object = created
		case !slices.Contains(r.watched, scope) && slices.ContainsFunc(spec.Selections, func(s *assertion.Selection) bool { return s.Selects(object) }):
			// The object was first seen in a list, and a controller may have changed it before that.
			return false
		}
		before.Update(kube.Change{Object: object})
	}
	return before.Holds()
}

// watch records the first change that makes a suspect false. A deletion does not count, because many objects are meant to be short-lived.
func (r *reactions) watch(s *suspect, a *assertion.Assertion) {
	blame := func(object *kube.Object) {
		if difference := a.Blame(object); difference != "" && s.changed == nil && !r.Clock.Now().After(s.deadline) {
			s.changed, s.difference = object, difference
		}
	}
	load := func() {
		r.suspects = append(r.suspects, s)
		a.Load()
		for _, object := range a.Selected() {
			blame(object)
		}
	}
	r.unsubscribe = append(r.unsubscribe, r.Store.Subscribe(load, func(change kube.Change) {
		r.mu.Lock()
		defer r.mu.Unlock()
		a.Update(change)
		blame(change.Object)
		now := r.Clock.Now()
		if s.waits && !now.After(s.deadline) && now.Sub(s.metAt) < longestReaction-reactionTime && r.Store.Owns(change.Object) {
			s.deadline = now.Add(reactionTime)
		}
	}))
}

// finish is called before the next action, and after the last step. It warns about each suspect that has become false.
func (r *reactions) finish(ctx context.Context) error {
	for _, s := range r.suspects {
		if err := r.waitForReaction(ctx, s); err != nil {
			return err
		}
	}
	for _, unsubscribe := range r.unsubscribe {
		unsubscribe()
	}
	for _, s := range r.suspects {
		if s.changed != nil {
			r.Warn(s.step.Pos, "this expect was true only because no controller had acted yet: a moment later %s %s; to show that it stays true, use hold",
				kube.Describe(s.changed), s.difference)
		}
	}
	r.unsubscribe, r.suspects = nil, nil
	return nil
}

// waitForReaction returns when a suspect has become false, or its deadline has passed.
func (r *reactions) waitForReaction(ctx context.Context, s *suspect) error {
	current := func() suspect {
		r.mu.Lock()
		defer r.mu.Unlock()
		return *s
	}
	describe := func() string { return "giving the controllers time to react" }
	for s.waits {
		left := current().deadline.Sub(r.Clock.Now())
		if left <= 0 {
			return nil
		}
		if changed, err := r.Clock.Wait(ctx, left, describe, func() (bool, error) { return current().changed != nil, nil }); changed || err != nil {
			return err
		}
	}
	return nil
}
