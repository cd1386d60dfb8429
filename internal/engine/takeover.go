package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// takeoverGuard refuses an object through which a controller would act on somebody else's.
type takeoverGuard struct {
	client    *kube.Client
	ownership *ownership
	runID     string
}

// check judges an object as it would be after a write, with the manifests that it wraps.
func (g takeoverGuard) check(ctx context.Context, object *kube.Object) error {
	for _, manifest := range manifestsIn(object) {
		effects := effectsOnVolumes(manifest)
		if namespace := manifest.GetNamespace(); namespace != "" && !g.ownership.ownsNamespace(namespace) {
			effects = append(effects, effectsOnNeighbours(manifest)...)
		}
		for _, effect := range effects {
			if err := g.checkEffect(ctx, effect, manifest.GetNamespace()); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkEffect does not wrap the API server's errors, so that a reject step cannot take one for a refusal of its object.
func (g takeoverGuard) checkEffect(ctx context.Context, e effect, namespace string) error {
	found, err := g.client.List(ctx, kube.Scope{Kind: e.kind, Namespace: namespace, Name: e.name})
	switch {
	case meta.IsNoMatchError(err), apierrors.IsForbidden(err) && e.bestEffort:
		return nil
	case err != nil:
		return fmt.Errorf("cannot tell whether it would %s somebody's %s: %s", e.verb, e.kind.Kind, err.Error())
	}
	for _, other := range found {
		// The run's other scenarios are no strangers. Where one could be affected, the two take turns.
		if !e.reaches(other) || other.GetDeletionTimestamp() != nil || labelsOf(other)[kube.RunLabel] == g.runID {
			continue
		}
		if err := g.ownership.resolve(ctx, other); err != nil {
			return errors.New(err.Error())
		}
		if !g.ownership.owns(other) {
			return fmt.Errorf("it would %s %s, which is not this scenario's; %s", e.verb, kube.Describe(other), e.remedy)
		}
	}
	return nil
}

// manifestsIn returns an object and the whole manifests inside it, which a controller may create in the same namespace.
// They share all but their metadata with the object.
func manifestsIn(object *kube.Object) (manifests []*kube.Object) {
	walkMaps(object.Object, func(fields map[string]any) {
		manifest := &kube.Object{Object: maps.Clone(fields)}
		metadata, hasMetadata := fields["metadata"].(map[string]any)
		if !hasMetadata || manifest.GetAPIVersion() == "" || manifest.GetKind() == "" {
			return
		}
		manifest.Object["metadata"] = maps.Clone(metadata)
		manifest.SetNamespace(cmp.Or(manifest.GetNamespace(), object.GetNamespace()))
		manifests = append(manifests, manifest)
	})
	return manifests
}

// walkMaps visits each map in a document, the outer ones first.
func walkMaps(document any, visit func(map[string]any)) {
	switch d := document.(type) {
	case []any:
		for _, item := range d {
			walkMaps(item, visit)
		}
	case map[string]any:
		visit(d)
		for _, key := range slices.Sorted(maps.Keys(d)) {
			walkMaps(d[key], visit)
		}
	}
}
