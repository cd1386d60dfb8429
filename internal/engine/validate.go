package engine

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// validateVerb runs a check that is written in Go.
type validateVerb struct {
	validators map[string]hook.Validator
	scene      *hook.Scene
}

func (v validateVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	args, err := renderMap(step.With, vars)
	if err != nil {
		return err
	}
	timeout, err := step.Timeout.Eval(vars, 0)
	if err != nil {
		return err
	}
	v.scene.Args = args
	v.scene.Timeout = timeout
	// The watches that the validator starts end with its step.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return v.validators[step.Validate](ctx, v.scene)
}
