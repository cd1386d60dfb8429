package engine

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// addNeverExists asserts that no object has ever matched a step's patterns, and that none will until the scenario ends.
//
// There is one exception. After a hold, a later step may unblock a controller, which then creates the object.
// The hold was still valid while it lasted, and only its neverExists is wrong, so this case gives a warning instead of a failure.
func (v *invariants) addNeverExists(ctx context.Context, step *scenario.Step, spec assertion.Spec) error {
	cache := v.session.cache
	for _, s := range spec.Selections {
		s.AllNodes = true
		// Watch namespaces, because the final checks need to know whether the pattern's namespace has ever existed.
		if namespace := s.Scope.Namespace; namespace != "" && !v.session.tracker.OwnsNamespace(namespace) {
			if err := v.session.watches.Add(ctx, kube.Namespace, ""); err != nil {
				return err
			}
		}
	}
	v.hasNeverExists = true
	a, actionsBefore := assertion.New(spec), v.actions
	check := func(object *kube.Object) {
		v.mu.Lock()
		defer v.mu.Unlock()
		for _, s := range spec.Selections {
			switch {
			case v.neverExistsViolation != nil || !a.Matches(s, object):
			case step.Verb == scenario.Hold && v.actions > actionsBefore && metav1.GetControllerOf(object) != nil:
				v.outdated = append(v.outdated, s.Pos)
			default:
				message := fmt.Sprintf("the pattern at %s says neverExists, and %s matches it", s.Pos, kube.Describe(object))
				v.neverExistsViolation = violation{Failure: &hook.Failure{Message: message, Objects: []*kube.Object{object}}, step: step}
			}
		}
	}
	checkPast := func() {
		for _, scope := range spec.Scopes() {
			for _, object := range slices.Concat(cache.History(scope.Kind), cache.List(scope.Kind)) {
				check(object)
			}
		}
	}
	cache.Subscribe(checkPast, func(change kube.Change) { check(change.Object) })
	return nil
}

// countAction is called before a step changes something.
func (v *invariants) countAction() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.actions++
}

func (v *invariants) checkNeverExists() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, at := range v.outdated {
		v.warn(at, "this hold says neverExists, and a controller made such an object after a later step; remove neverExists")
	}
	v.outdated = nil
	return v.neverExistsViolation
}
