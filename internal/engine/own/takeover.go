package own

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// CheckTakeover returns an error if writing an object would make a controller act on objects that are not the session's.
// Pass the object as it would be after the write. Manifests that are embedded in it are checked too.
func (t *Tracker) CheckTakeover(ctx context.Context, object *kube.Object, runID string) error {
	for _, manifest := range manifestsIn(object) {
		effects := effectsOnVolumes(manifest)
		if namespace := manifest.GetNamespace(); namespace != "" && !t.OwnsNamespace(namespace) {
			effects = append(effects, effectsOnNeighbors(manifest)...)
		}
		for _, effect := range effects {
			if err := t.checkEffect(ctx, effect, manifest.GetNamespace(), runID); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkEffect returns an error if an effect reaches another user's object.
// It does not wrap the API server's errors, so that a reject step cannot mistake one of them for a refusal of the step's object.
func (t *Tracker) checkEffect(ctx context.Context, e effect, namespace, runID string) error {
	found, err := t.client.List(ctx, kube.Scope{Kind: e.kind, Namespace: namespace, Name: e.name})
	switch {
	case meta.IsNoMatchError(err), apierrors.IsForbidden(err) && e.bestEffort:
		return nil
	case err != nil:
		return fmt.Errorf("cannot tell whether it would %s another user's %s: %s", e.verb, e.kind.Kind, err.Error())
	}
	for _, other := range found {
		// Objects of the run's other scenarios do not count, because scenarios that could affect each other run one at a time.
		if !e.reaches(other) || other.GetDeletionTimestamp() != nil || kube.Labels(other)[kube.RunLabel] == runID {
			continue
		}
		if err := t.Resolve(ctx, other); err != nil {
			return errors.New(err.Error())
		}
		if !t.Owns(other) {
			return fmt.Errorf("it would %s %s, which is not this scenario's; %s", e.verb, kube.Describe(other), e.remedy)
		}
	}
	return nil
}

// manifestsIn returns an object and the complete manifests embedded in it, which a controller may create in the same namespace.
// The results are shallow copies, in which only the top level and the metadata are cloned.
func manifestsIn(object *kube.Object) (manifests []*kube.Object) {
	kube.WalkMaps(object.Object, func(fields map[string]any) {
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
