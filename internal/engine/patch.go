package engine

import (
	"context"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// patchVerb merges a pattern's fields into the objects that it selects.
type patchVerb struct {
	client   *kube.Client
	resolver *resolver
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
		for _, object := range objects {
			if err := merge(ctx, v.client, object, s.fields); err != nil {
				return writeError(s.Pos, object, err)
			}
		}
	}
	return nil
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
