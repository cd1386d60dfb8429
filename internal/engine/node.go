package engine

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// nodeVerb changes a node until teardown.
type nodeVerb struct {
	sandbox Sandbox
}

func (v nodeVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	fields, err := renderMap(step.NodeTemplate.(map[string]any), vars)
	if err != nil {
		return err
	}
	change, err := kube.Typed[scenario.NodeChange](&kube.Object{Object: fields})
	if err != nil {
		return err
	}
	return v.sandbox.ChangeNode(ctx, *change)
}
