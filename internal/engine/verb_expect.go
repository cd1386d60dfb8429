package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// runExpect waits for a moment at which an assertion holds.
func runExpect(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	timeout, err := step.Timeout.Eval(vars, e.options.Profile.Timeouts.Step.Time())
	if err != nil {
		return fmt.Errorf("timeout: %w", err)
	}
	wanted, err := specOfStep(ctx, e, step, vars)
	if err != nil {
		return err
	}
	aborts, err := specOfPatterns(ctx, e, step.Aborts, vars)
	if err != nil {
		return err
	}
	for _, s := range aborts.Selections {
		s.AllNodes = true
		if err := e.vacuity.AddAbort(s); err != nil {
			return err
		}
	}
	// Let the controllers act first. Otherwise `count: 0` could be true only because a controller has not created the object yet.
	if wanted.Count.AllowsNone() && slices.ContainsFunc(wanted.Selections, func(s *assertion.Selection) bool { return !s.EverSelected() }) {
		if err := e.session.Settle(ctx); err != nil {
			return err
		}
	}
	goal := expectedState{step: step, spec: wanted, timeout: timeout}
	selected, err := e.await(ctx, goal, aborts)
	if err != nil {
		return err
	}
	e.vacuity.AfterMet(step, wanted, selected)
	e.noteMet(goal)
	if step.Save != "" {
		e.setSaved(e.saved.With(step.Save, selected, wanted.Subjects.Self))
	}
	return nil
}

// expectedState is what an expect step waits for.
type expectedState struct {
	step    *scenario.Step
	spec    assertion.Spec
	timeout time.Duration
}

// await waits for a state, and returns the objects that were selected at that moment.
func (e *execution) await(ctx context.Context, goal expectedState, aborts assertion.Spec) ([]*kube.Object, error) {
	x := &expectation{wanted: assertion.New(goal.spec), aborts: assertion.New(aborts)}
	defer e.session.cache.Subscribe(x.load, x.update)()
	describe := func() string { return x.failure(goal.step.Title() + ":").Error() }
	met, err := e.waitForController(ctx, goal.timeout, describe, func() (bool, error) { return x.confirm(ctx, e.session) })
	if err != nil {
		return nil, err
	}
	if !met {
		return nil, x.failure(e.session.timeoutMessage(goal.timeout))
	}
	return x.selected, nil
}

// specOfStep returns what an expect or a hold asserts with its objects, count, check and same.
func specOfStep(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) (assertion.Spec, error) {
	spec, err := specOfPatterns(ctx, e, step.Objects, vars)
	if err != nil {
		return spec, err
	}
	spec.Check, spec.NeedsFreshStatus = step.CheckExpr, step.Verb == scenario.Expect
	if spec.Count, err = step.Count.Count(vars); err != nil {
		return spec, fmt.Errorf("count: %w", err)
	}
	if err := spec.Subjects.Check(spec.Check, vars); err != nil {
		return spec, err
	}
	if err := e.vacuity.AddAssertion(step, spec); err != nil {
		return spec, err
	}
	if spec.SameName, spec.Same = step.Same, e.saved.Objects[step.Same]; step.Same != "" && spec.Same == nil {
		return spec, fmt.Errorf("the step that saves %q was left out", step.Same)
	}
	if step.NeverExists && spec.Count.IsNone() {
		e.session.polls.Keep()
		err = e.invariants.addNeverExists(ctx, step, spec)
	}
	return spec, err
}

// specOfPatterns returns the assertion that each pattern selects at least one object, and that all of them match.
func specOfPatterns(ctx context.Context, e *execution, patterns []scenario.Object, vars expr.Vars) (spec assertion.Spec, err error) {
	spec = assertion.Spec{Vars: vars, Subjects: assertion.Subjects{Saved: e.saved.Kinds}, Secrets: e.options.Secrets}
	spec.Selections, err = e.resolver.selections(ctx, patterns, vars)
	for _, s := range spec.Selections {
		if !slices.Contains(spec.Subjects.Self, s.Subject()) {
			spec.Subjects.Self = append(spec.Subjects.Self, s.Subject())
		}
	}
	return spec, err
}

// expectation remembers the first moment at which an assertion held, or an abort pattern matched.
type expectation struct {
	mu             sync.Mutex
	wanted, aborts *assertion.Assertion
	met            bool
	// selected holds the objects that were selected when the expectation was met.
	selected []*kube.Object
	aborted  error
}

// load evaluates the existing objects. It needs no lock, because it runs before the first update.
func (x *expectation) load() {
	x.wanted.Load()
	x.aborts.Load()
	x.evaluate()
}

func (x *expectation) update(change kube.Change) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.wanted.Update(change)
	x.aborts.Update(change)
	if !change.Partial {
		x.evaluate()
	}
}

func (x *expectation) evaluate() {
	switch abort := x.aborts.FirstMatched(); {
	case x.met || x.aborted != nil:
	case abort != nil:
		objects := x.aborts.Matching()
		x.aborted = &hook.Failure{Message: fmt.Sprintf("aborted: %s matches the pattern at %s", kube.ListNames(objects), abort.Pos), Objects: objects}
	case x.wanted.Holds():
		x.met, x.selected = true, x.wanted.Selected()
	}
}

// confirm reports whether the expectation was met. Separate watches can show a combination of states that never existed.
// So an expectation that spans several watches must still hold after they are synced.
func (x *expectation) confirm(ctx context.Context, s *Session) (bool, error) {
	x.mu.Lock()
	met, aborted := x.met, x.aborted
	x.mu.Unlock()
	scopes := x.wanted.Scopes()
	if !met || len(scopes) == 1 || s.sandbox.OrderedChanges() {
		return met, aborted
	}
	if err := s.Watch(ctx, scopes...); err != nil {
		return false, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.met = false
	x.evaluate()
	return x.met, x.aborted
}

func (x *expectation) failure(headline string) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.wanted.Failure(headline)
}
