package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// holdAttempts limits how often a hold starts again after a watch has missed changes.
const holdAttempts = 5

// holdVerb demands that an assertion holds now, and after every change for some time.
type holdVerb struct {
	assertions *assertions
	cache      *cache
	watches    *watches
	waiter     *waiter
	length     time.Duration
}

func (v holdVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	length, err := step.For.Eval(vars, v.length)
	if err != nil {
		return fmt.Errorf("for: %w", err)
	}
	wanted, err := v.assertions.forStep(ctx, step, vars)
	if err != nil {
		return err
	}

	var broken error
	clock := v.waiter.clock
	began := clock.Now()
	start := func() {
		wanted.load(v.cache)
		if !wanted.holds() {
			broken = wanted.failure("not true when the hold began")
			return
		}
		warnAboutFalseConditions(wanted, wanted.objects(verdict.matches), v.assertions.warnings)
	}
	defer v.cache.listen(start, func(change kube.Change) {
		wanted.update(change)
		if broken == nil && !wanted.holds() {
			broken = wanted.failure(fmt.Sprintf("held for only %s of %s", clock.Now().Sub(began).Round(time.Millisecond), length))
		}
	})()

	describe := func() string { return fmt.Sprintf("%s: holding for %s", step.Title(), length) }
	// The time starts again after a relist, because the missed changes could hide a violation.
	for range holdAttempts {
		relists := locked(v.cache, func() int { return v.cache.relists })
		interrupted := func() (bool, error) {
			v.cache.Lock()
			defer v.cache.Unlock()
			return v.cache.relists != relists, broken
		}
		if _, err := v.waiter.until(ctx, length, describe, interrupted); err != nil {
			return err
		}
		if err := v.watches.sync(ctx, wanted.scopes...); err != nil {
			return err
		}
		if relisted, err := interrupted(); !relisted || err != nil {
			return err
		}
	}
	return errors.New("the watch kept losing its place, so no whole hold could be observed")
}
