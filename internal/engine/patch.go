package engine

import (
	"context"
	"encoding/json"
	"maps"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// patchVerb merges a pattern's fields into the objects that it selects.
type patchVerb struct {
	client     *kube.Client
	resolver   *resolver
	bystanders *bystanders
	// beforeWrite hears of each object as the patch will leave it.
	beforeWrite func(yamlfile.Pos, *kube.Object)
}

func (v patchVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	selections, err := v.resolver.selections(ctx, step.Objects, vars)
	if err != nil {
		return err
	}
	for _, s := range selections {
		if len(s.fields) == 0 {
			return s.Errorf("this patch changes nothing; without a name, its labels only select")
		}
		objects := s.current()
		if err := s.checkTargets(objects); err != nil {
			return err
		}
		patched := make([]*kube.Object, len(objects))
		for i, object := range objects {
			if patched[i], err = afterPatch(object, s.fields); err != nil {
				return writeError(s.Pos, object, err)
			}
		}
		if err := v.bystanders.check(ctx, patched...); err != nil {
			return err
		}
		for i, object := range objects {
			v.beforeWrite(s.Pos, patched[i])
			if err := v.patch(ctx, object, patched[i], s.fields); err != nil {
				return writeError(s.Pos, object, err)
			}
		}
	}
	return nil
}

func (v patchVerb) patch(ctx context.Context, object, patched *kube.Object, fields map[string]any) error {
	ownership := v.resolver.cache.ownership
	guard := takeoverGuard{client: v.client, ownership: ownership, runID: v.resolver.options.RunID}
	if err := guard.check(ctx, patched); err != nil {
		return err
	}
	// New labels or owners can cut a dependent loose. Outside the scenario's namespaces only the run's labels would then lead to it.
	if fields["metadata"] != nil && !ownership.ownsNamespace(object.GetNamespace()) && ownership.isSoleOwner(object) {
		if _, err := v.client.Merge(ctx, object, map[string]any{"metadata": map[string]any{"labels": v.resolver.labels()}}); err != nil {
			return err
		}
	}
	return merge(ctx, v.client, object, fields)
}

// afterPatch returns an object as a patch would leave it, except that the patch's lists replace the object's.
func afterPatch(object *kube.Object, fields map[string]any) (*kube.Object, error) {
	before, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil {
		return nil, err
	}
	patched := &kube.Object{}
	return patched, patched.UnmarshalJSON(after)
}

// merge patches the status through its subresource, and then the other fields.
func merge(ctx context.Context, client *kube.Client, object *kube.Object, fields map[string]any) error {
	fields = maps.Clone(fields)
	if status, hasStatus := fields["status"]; hasStatus {
		_, err := client.Merge(ctx, object, map[string]any{"status": status}, "status")
		// NotFound means that the kind has no such subresource, so the status goes with the other fields.
		if err == nil {
			delete(fields, "status")
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	if len(fields) == 0 {
		return nil
	}
	_, err := client.Merge(ctx, object, fields)
	return err
}
