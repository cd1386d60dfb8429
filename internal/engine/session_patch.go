package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Patch merges fields into one of the session's objects. A status among them is written through the status subresource.
func (s *Session) Patch(ctx context.Context, object *kube.Object, fields map[string]any) error {
	patch := kube.Patch{Fields: fields}
	if s.ownsCluster {
		_, err := sendPatch(ctx, s.Client(), object, patch)
		return err
	}
	patched, err := s.foresee(ctx, s.Client(), object, patch)
	if err != nil {
		return err
	}
	return s.patch(ctx, s.Client(), object, patched, patch)
}

// foresee returns an object as a patch would leave it. It asks the API server with a dry run, unless the patch is a plain merge into one of the session's objects.
func (s *Session) foresee(ctx context.Context, client *kube.Client, object *kube.Object, patch kube.Patch) (*kube.Object, error) {
	if patch.Operations == nil && patch.Subresource == "" && s.tracker.Owns(object) {
		return afterPatch(object, patch.Fields)
	}
	patch.DryRun = true
	patched, err := sendPatch(ctx, client, object, patch)
	if err == nil && patch.Subresource == scenario.Scale {
		return s.afterScaling(ctx, object, patched)
	}
	return patched, err
}

// afterScaling returns an object with the replicas of a Scale.
func (s *Session) afterScaling(ctx context.Context, object, scale *kube.Object) (_ *kube.Object, err error) {
	// The exact field matters only if teardown must undo the change, and not every user may read CRDs.
	path := []string{"spec", "replicas"}
	if !s.tracker.Owns(object) {
		if path, err = s.Client().ReplicasPath(ctx, object.GroupVersionKind()); err != nil {
			return nil, err
		}
	}
	scaled := object.DeepCopy()
	return scaled, unstructured.SetNestedField(scaled.Object, kube.Field[int64](scale, "spec", "replicas"), path...)
}

// patch checks and sends a patch. patched is the result of foresee.
func (s *Session) patch(ctx context.Context, client *kube.Client, object, patched *kube.Object, patch kube.Patch) error {
	if err := s.admitChange(ctx, object, patched); err != nil {
		return err
	}
	if (patch.Fields["metadata"] != nil || patch.Operations != nil) && s.needsLabels(object) {
		if err := s.addLabels(ctx, object); err != nil {
			return err
		}
	}
	_, err := sendPatch(ctx, client, object, patch)
	if err == nil && patch.Operations != nil && s.losesLabels(object, patched) {
		err = s.addLabels(ctx, object)
	}
	return err
}

// losesLabels reports whether a change removes the session's labels from an object that the session has created.
func (s *Session) losesLabels(before, after *kube.Object) bool {
	return s.tracker.Created(before.GetUID()) != nil && !labels.SelectorFromSet(s.labels()).Matches(labels.Set(after.GetLabels()))
}

// admitChange refuses to change an object that is neither the session's nor one of its components', or to change it so that it harms others.
func (s *Session) admitChange(ctx context.Context, before, after *kube.Object) error {
	if err := s.tracker.Resolve(ctx, before); err != nil {
		return err
	}
	if !s.tracker.Owns(before) {
		return s.borrow(ctx, before, after)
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

// sendPatch sends a patch, and returns the response. If the patch names no subresource, a change of the status goes through the status subresource.
func sendPatch(ctx context.Context, client *kube.Client, object *kube.Object, patch kube.Patch) (*kube.Object, error) {
	ofStatus, rest, err := splitOffStatus(patch)
	if err != nil {
		return nil, err
	}
	if ofStatus == nil {
		return client.Patch(ctx, object, patch)
	}
	withStatus, err := client.Patch(ctx, object, *ofStatus)
	switch {
	case apierrors.IsNotFound(err):
		// The kind has no status subresource, so the status is patched together with the other fields.
		return client.Patch(ctx, object, patch)
	case err != nil || rest == nil:
		return withStatus, err
	}
	patched, err := client.Patch(ctx, object, *rest)
	if err == nil {
		// After a dry run, the second response lacks the new status.
		patched.Object["status"] = withStatus.Object["status"]
	}
	return patched, err
}

// splitOffStatus returns the part of a patch that changes the status, and the rest. Each is nil if it would be empty.
func splitOffStatus(patch kube.Patch) (ofStatus, rest *kube.Patch, _ error) {
	var inStatus, outside bool
	for _, operation := range patch.Operations {
		if fields, _ := operation.(map[string]any); fields["op"] != "test" {
			isStatus := strings.HasPrefix(fmt.Sprint(fields["path"], "/"), "/status/")
			inStatus, outside = inStatus || isStatus, outside || !isStatus
		}
	}
	status, hasStatus := patch.Fields["status"]
	switch {
	case patch.Subresource != "" || !inStatus && !hasStatus:
		return nil, &patch, nil
	case inStatus && outside:
		return nil, nil, errors.New("one JSON patch cannot change both the status and other fields; use two steps")
	}
	ofStatus = &kube.Patch{Operations: patch.Operations, Fields: map[string]any{"status": status}, Subresource: scenario.Status, DryRun: patch.DryRun}
	if patch.Fields = maps.Clone(patch.Fields); len(patch.Fields) > 1 {
		delete(patch.Fields, "status")
		rest = &patch
	}
	return ofStatus, rest, nil
}
