package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// isSubresource reports whether applying a kind writes to another object.
func isSubresource(kind kube.Kind) bool { return kind == kube.Eviction || kind == kube.Scale }

// fieldsOfSubresource has the part of an object that a patch of each subresource can change. The API server ignores the rest without an error.
var fieldsOfSubresource = map[string]string{scenario.Status: "status", scenario.Scale: "spec", scenario.Resize: "spec"}

// checkSubresource returns an error if a kind lacks the subresource of a patch, or if the subresource would ignore a part of the patch.
func checkSubresource(s *Session, kind kube.Kind, patch kube.Patch) error {
	if patch.Subresource == "" {
		return nil
	}
	if has, err := s.Client().HasSubresource(kind, patch.Subresource); !has {
		return cmp.Or(err, fmt.Errorf("a %s has no subresource %s", kind.Kind, patch.Subresource))
	}
	if patch.Subresource == scenario.Resize && (s.cluster.Info().IsSimulation() || s.isFake("kube-scheduler")) {
		return &hook.Unmodelled{Fake: "kubelet", What: "the resize of a pod", Real: "all"}
	}
	changed := slices.Sorted(maps.Keys(patch.Fields))
	for _, operation := range patch.Operations {
		if fields, _ := operation.(map[string]any); fields["op"] != "test" {
			top, _, _ := strings.Cut(strings.TrimPrefix(fmt.Sprint(fields["path"]), "/"), "/")
			changed = append(changed, top)
		}
	}
	for _, field := range changed {
		if field != fieldsOfSubresource[patch.Subresource] {
			return fmt.Errorf("the subresource %s would ignore the change of %s", patch.Subresource, field)
		}
	}
	return nil
}

// applySubresource evicts the pod that an Eviction names, or scales the object that a Scale names.
func applySubresource(ctx context.Context, e *execution, client *kube.Client, at yamlfile.Pos, manifest *kube.Object) error {
	if manifest.GroupVersionKind() == kube.Eviction {
		return evict(ctx, e, client, at, manifest)
	}
	replicas := kube.Field[any](manifest, "spec", "replicas")
	if replicas == nil {
		return at.Errorf("this Scale needs spec.replicas")
	}
	kinds, err := e.session.Client().ScalableKinds()
	if err != nil {
		return errors.New(err.Error())
	}
	target, err := findParent(ctx, e, at, manifest, kinds...)
	if err != nil {
		return err
	}
	patch := kube.Patch{Fields: map[string]any{"spec": map[string]any{"replicas": replicas}}, Subresource: scenario.Scale}
	return patchAll(ctx, e, client, []patchTarget{{at, target, patch}})
}

func evict(ctx context.Context, e *execution, client *kube.Client, at yamlfile.Pos, eviction *kube.Object) error {
	pod, err := findParent(ctx, e, at, eviction, kube.Pod)
	if err != nil {
		return err
	}
	if err := e.session.admitDelete(ctx, pod); err != nil {
		return at.Errorf("%w", err)
	}
	// The UID keeps the eviction from hitting a newer pod of the same name, which has not been checked.
	if err := unstructured.SetNestedField(eviction.Object, string(pod.GetUID()), "deleteOptions", "preconditions", "uid"); err != nil {
		return at.Errorf("%w", err)
	}
	e.beforeWrite(at, pod)
	if err := client.Evict(ctx, eviction); err != nil {
		return writeError(at, pod, err)
	}
	return nil
}

// findParent returns the one object of some kinds that has the name of a subresource's manifest, if the scenario may change it.
func findParent(ctx context.Context, e *execution, at yamlfile.Pos, manifest *kube.Object, kinds ...kube.Kind) (*kube.Object, error) {
	var found []*kube.Object
	for _, kind := range kinds {
		switch object, err := e.session.Client().Get(ctx, kind, manifest.GetNamespace(), manifest.GetName()); {
		case err == nil:
			found = append(found, object)
		case !apierrors.IsNotFound(err) && (!apierrors.IsForbidden(err) || len(kinds) == 1):
			// The error is not wrapped, so that a reject step cannot mistake it for a refusal of its write.
			return nil, at.Errorf("%s", err.Error())
		}
	}
	switch {
	case len(found) == 0:
		refusal := e.session.refuseInstallationOfFake(kube.Scope{Kind: manifest.GroupVersionKind(), Namespace: manifest.GetNamespace()})
		return nil, cmp.Or[error](refusal, hook.Failf("%s: there is no object named %s that takes this %s", at, manifest.GetName(), manifest.GetKind()))
	case len(found) > 1:
		return nil, at.Errorf("this Scale could mean the %s or the %s; patch one of them with subresource: scale", kube.Describe(found[0]), kube.Describe(found[1]))
	}
	if err := e.session.checkMayChange(ctx, found[0]); err != nil {
		return nil, at.Errorf("%w", err)
	}
	return found[0], nil
}
