package engine

import (
	"context"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// startVerb starts a component with the step's settings.
type startVerb struct {
	controls *controls
	timeout  time.Duration
}

func (v startVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	request, err := newStartRequest(step, vars, v.timeout)
	if err != nil {
		return err
	}
	return v.controls.start(ctx, request)
}
