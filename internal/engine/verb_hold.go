package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// runHold demands that an assertion holds now, and after every change for some time.
func runHold(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	length, err := step.For.Eval(vars, e.options.Profile.Timeouts.Hold.Time())
	if err != nil {
		return fmt.Errorf("for: %w", err)
	}
	spec, err := specOfStep(ctx, e, step, vars)
	if err != nil {
		return err
	}
	var broken atomic.Pointer[hook.Failure]
	wanted, began := assertion.New(spec), e.session.Now()
	start := func() {
		if wanted.Load(); wanted.Holds() {
			e.vacuity.AfterMet(step, spec, wanted.Matching())
		} else {
			broken.Store(wanted.Failure("not true when the hold began"))
		}
	}
	defer e.session.cache.Subscribe(start, func(change kube.Change) {
		if wanted.Update(change); !change.Partial && broken.Load() == nil && !wanted.Holds() {
			broken.Store(wanted.Failure(fmt.Sprintf("held for only %s of %s", e.session.Now().Sub(began).Round(time.Millisecond), length)))
		}
	})()
	return e.session.hold(ctx, length, step.Title(), spec.Scopes, func() error {
		if failure := broken.Load(); failure != nil {
			return failure
		}
		return nil
	})
}
