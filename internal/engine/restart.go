package engine

import (
	"context"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// restartVerb stops a component, and starts it with the step's settings.
type restartVerb struct {
	controls *controls
	timeout  time.Duration
}

func (v restartVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	request, err := newStartRequest(step, vars, v.timeout)
	if err != nil {
		return err
	}
	return v.controls.restart(ctx, request)
}
