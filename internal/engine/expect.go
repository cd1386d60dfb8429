package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// expectVerb waits for a moment at which an assertion holds.
type expectVerb struct {
	assertions *assertions
	cache      *cache
	watches    *watches
	waiter     *waiter
	reactions  *reactions
	timeout    time.Duration
}

func (v expectVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	limit, err := step.Timeout.Eval(vars, v.timeout)
	if err != nil {
		return fmt.Errorf("timeout: %w", err)
	}
	wanted, err := v.assertions.forStep(ctx, step, vars)
	if err != nil {
		return err
	}
	aborts, err := v.assertions.forAborts(ctx, step, vars)
	if err != nil {
		return err
	}
	// Without this, `count: 0` could be true only because a controller has not had its turn yet.
	if wanted.count == 0 && slices.ContainsFunc(wanted.tallies, func(t *tally) bool { return !t.everSelected() }) {
		if err := v.waiter.clock.Settle(ctx); err != nil {
			return err
		}
	}

	e := &expectation{wanted: wanted, aborts: aborts}
	defer v.cache.listen(func() { e.load(v.cache) }, e.update)()
	describe := func() string {
		return locked(v.cache, func() string { return wanted.failure(step.Title() + ":").Message })
	}
	met, err := v.waiter.until(ctx, limit, describe, func() (bool, error) { return v.confirm(ctx, e) })
	if err != nil {
		return err
	}

	headline := v.waiter.timeoutMessage(limit)
	if !met {
		return locked(v.cache, func() error { return wanted.failure(headline) })
	}
	if step.Verb == scenario.Expect {
		v.reactions.review(step, wanted, e.selected)
	}
	v.cache.Lock()
	defer v.cache.Unlock()
	warnAboutFalseConditions(wanted, e.selected, v.assertions.warnings)
	if step.Save != "" {
		v.assertions.saved.put(step.Save, e.selected, wanted.subjects.self)
	}
	return nil
}

// confirm reports whether the expectation was met. Unordered watches can show a combination of states
// that never existed, so one that spans several must still hold after fresh reads.
func (v expectVerb) confirm(ctx context.Context, e *expectation) (bool, error) {
	spansWatches := len(e.wanted.scopes) > 1 && !v.watches.ordered()
	if spansWatches && locked(v.cache, func() bool { return e.met }) {
		if err := v.watches.sync(ctx, e.wanted.scopes...); err != nil {
			return false, err
		}
		v.cache.Lock()
		defer v.cache.Unlock()
		e.met = false
		e.judge()
		return e.met, e.aborted
	}
	v.cache.Lock()
	defer v.cache.Unlock()
	return e.met && !spansWatches, e.aborted
}

// expectation remembers the first moment at which an assertion held or an abort pattern matched. The cache's lock guards it.
type expectation struct {
	wanted, aborts *assertion
	met            bool
	// selected are the objects at the moment when it was met.
	selected []*kube.Object
	aborted  error
}

func (e *expectation) load(cache *cache) {
	e.wanted.load(cache)
	e.aborts.load(cache)
	e.judge()
}

func (e *expectation) update(change kube.Change) {
	e.wanted.update(change)
	e.aborts.update(change)
	e.judge()
}

func (e *expectation) judge() {
	if e.met || e.aborted != nil {
		return
	}
	for _, t := range e.aborts.tallies {
		if t.matching > 0 {
			objects := e.aborts.objects(verdict.matches)
			e.aborted = &hook.Failure{Message: fmt.Sprintf("aborted: %s matches the pattern at %s", names(objects), t.Pos), Objects: objects}
			return
		}
	}
	if e.wanted.holds() {
		e.met = true
		e.selected = e.wanted.objects(func(verdict) bool { return true })
	}
}
