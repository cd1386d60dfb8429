package engine

import (
	"context"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// stopVerb stops or kills a component.
type stopVerb struct {
	controls *controls
	timeout  time.Duration
}

func (v stopVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	limit, err := step.Timeout.Eval(vars, v.timeout)
	if err != nil {
		return err
	}
	if !step.Waits() {
		return v.controls.stop(ctx, step.Component, step.Kill)
	}
	return v.controls.stopAndWait(ctx, step.Component, step.Kill, limit)
}
