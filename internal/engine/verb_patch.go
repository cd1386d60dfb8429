package engine

import (
	"context"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// patchTarget is an object that a step patches.
type patchTarget struct {
	at     yamlfile.Pos
	object *kube.Object
	patch  kube.Patch
}

// runPatch merges a pattern's fields into the objects that it selects, or applies a JSON patch to them.
func runPatch(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	targets, err := patchTargets(ctx, e, step, vars)
	if err != nil {
		return err
	}
	return patchAll(ctx, e, e.session.Client(), targets)
}

func patchTargets(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) (targets []patchTarget, _ error) {
	selections, err := e.resolver.selections(ctx, step.Objects, vars)
	if err != nil {
		return nil, err
	}
	operations, err := e.RenderJSONPatch(step, vars)
	if err != nil {
		return nil, err
	}
	for _, s := range selections {
		patch, objects := kube.Patch{Fields: s.Fields, Subresource: step.Subresource}, e.resolver.selected(s)
		if operations != nil {
			patch.Fields, patch.Operations, objects = nil, operations, e.resolver.matching(s)
		} else if len(s.Fields) == 0 {
			return nil, s.Errorf("this patch changes nothing; without a name, its labels only select")
		}
		if err := checkSubresource(e.session, s.Scope.Kind, patch); err != nil {
			return nil, s.Errorf("%w", err)
		}
		if err := e.resolver.checkTargets(ctx, s, objects); err != nil {
			return nil, err
		}
		for _, object := range objects {
			if err := checkOperations(object, patch); err != nil {
				return nil, s.Errorf("jsonPatch does not fit %s: %w", kube.Describe(object), err)
			}
			targets = append(targets, patchTarget{s.Pos, object, patch})
		}
	}
	return targets, nil
}

// checkOperations tries a JSON patch on a copy of an object, because the API server's error does not say which operation has failed.
func checkOperations(object *kube.Object, patch kube.Patch) error {
	if patch.Operations == nil || patch.Subresource == scenario.Scale {
		return nil
	}
	data, err := json.Marshal(patch.Operations)
	if err != nil {
		return err
	}
	operations, err := jsonpatch.DecodePatch(data)
	if err != nil {
		return err
	}
	if data, err = object.MarshalJSON(); err == nil {
		_, err = operations.Apply(data)
	}
	return err
}

func patchAll(ctx context.Context, e *execution, client *kube.Client, targets []patchTarget) (err error) {
	patched := make([]*kube.Object, len(targets))
	for i, t := range targets {
		if patched[i], err = e.session.foresee(ctx, client, t.object, t.patch); err != nil {
			return writeError(t.at, t.object, err)
		}
		e.options.Secrets.AddObject(patched[i].Object)
	}
	// Check all objects in one call, because together they may displace other work even if no single object does.
	if err := e.session.neighbors.Check(ctx, patched...); err != nil {
		return err
	}
	for i, t := range targets {
		e.beforeWrite(t.at, patched[i])
		if err := e.session.patch(ctx, client, t.object, patched[i], t.patch); err != nil {
			return writeError(t.at, t.object, err)
		}
	}
	return nil
}
