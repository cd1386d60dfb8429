package engine

import (
	"context"
	"encoding/json"
	"maps"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Patch merges fields into one of the session's objects. A status among them is written through the status subresource.
func (s *Session) Patch(ctx context.Context, object *kube.Object, fields map[string]any) error {
	if !s.ownsCluster {
		patched, err := afterPatch(object, fields)
		if err != nil {
			return err
		}
		if err := s.admitChange(ctx, object, patched); err != nil {
			return err
		}
		if fields["metadata"] != nil && s.needsLabels(object) {
			if err := s.addLabels(ctx, object); err != nil {
				return err
			}
		}
	}
	return merge(ctx, s.Client(), object, fields)
}

// admitChange refuses to change an object that is not the session's, or to change it so that it harms others.
func (s *Session) admitChange(ctx context.Context, before, after *kube.Object) error {
	if err := s.checkOwned(ctx, before); err != nil {
		return err
	}
	if err := s.neighbors.Check(ctx, after); err != nil {
		return err
	}
	return s.tracker.CheckTakeover(ctx, after, s.options.RunID)
}

// needsLabels reports whether an object must get the session's labels before its metadata is changed.
// New labels or owners can detach a dependent from its owner. Outside the session's namespaces, teardown would then not find it.
func (s *Session) needsLabels(object *kube.Object) bool {
	return !s.tracker.OwnsNamespace(object.GetNamespace()) && s.tracker.IsSoleOwner(object)
}

func (s *Session) addLabels(ctx context.Context, object *kube.Object) error {
	_, err := s.Client().Merge(ctx, object, map[string]any{"metadata": map[string]any{"labels": s.labels()}})
	return err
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
		// NotFound means that the kind has no status subresource. In that case the status is patched together with the other fields.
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
