package engine

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// runPatch merges a pattern's fields into the objects that it selects.
func runPatch(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	selections, err := e.resolver.selections(ctx, step.Objects, vars)
	if err != nil {
		return err
	}
	for _, s := range selections {
		if len(s.Fields) == 0 {
			return s.Errorf("this patch changes nothing; without a name, its labels only select")
		}
		objects := e.resolver.selected(s)
		if err := e.resolver.checkTargets(s, objects); err != nil {
			return err
		}
		patched := make([]*kube.Object, len(objects))
		for i, object := range objects {
			if patched[i], err = afterPatch(object, s.Fields); err != nil {
				return writeError(s.Pos, object, err)
			}
		}
		// Check all objects in one call, because together they may displace other work even if no single object does.
		if err := e.session.neighbors.Check(ctx, patched...); err != nil {
			return err
		}
		for i, object := range objects {
			e.beforeWrite(s.Pos, patched[i])
			if err := e.session.Patch(ctx, object, s.Fields); err != nil {
				return writeError(s.Pos, object, err)
			}
		}
	}
	return nil
}
