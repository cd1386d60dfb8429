package engine

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// adapt adds the settings that the profile and the components require on every pod and Namespace. Values in the manifest take precedence.
func (s *Session) adapt(object *kube.Object) {
	if p := s.options.Profile; len(p.NodeSelector)+len(p.Tolerations) > 0 {
		addPlacement(object.Object, placementOf(p))
	}
	if object.GroupVersionKind() != kube.Namespace {
		return
	}
	addMissing(object, "labels", s.options.Profile.Namespaces.Labels)
	addMissing(object, "annotations", s.options.Profile.Namespaces.Annotations)
	// The opt-out annotations keep a component that the session does not need from acting in the namespace.
	for _, c := range s.options.Components.Components {
		if !slices.Contains(s.needs, c) {
			addMissing(object, "annotations", c.OptOutAnnotations)
		}
	}
}

// placementOf returns the profile's node selector and tolerations as they are written in a pod spec.
func placementOf(p profile.Profile) map[string]any {
	spec, _ := kube.Untyped(kube.Pod, &corev1.PodSpec{NodeSelector: p.NodeSelector, Tolerations: p.Tolerations})
	return map[string]any{
		"nodeSelector": maps.Collect(maps.All(kube.Field[map[string]any](spec, "nodeSelector"))),
		"tolerations":  append([]any{}, kube.Field[[]any](spec, "tolerations")...),
	}
}

// addPlacement gives every pod spec inside a manifest the profile's node selector and tolerations.
func addPlacement(value any, placement map[string]any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			addPlacement(item, placement)
		}
	case map[string]any:
		if _, isPodSpec := v["containers"].([]any); !isPodSpec {
			for _, field := range v {
				addPlacement(field, placement)
			}
			return
		}
		if selector := maps.Clone(placement["nodeSelector"].(map[string]any)); len(selector) > 0 {
			given, _ := v["nodeSelector"].(map[string]any)
			maps.Copy(selector, given)
			v["nodeSelector"] = selector
		}
		if tolerations := placement["tolerations"].([]any); len(tolerations) > 0 {
			given, _ := v["tolerations"].([]any)
			isGiven := func(toleration any) bool {
				return slices.ContainsFunc(given, func(other any) bool { return reflect.DeepEqual(toleration, other) })
			}
			v["tolerations"] = slices.Concat(given, slices.DeleteFunc(slices.Clone(tolerations), isGiven))
		}
	}
}

// addMissing adds entries to a map in an object's metadata. An entry that exists stays, even if it is not a string, so that the API server reports it.
func addMissing(object *kube.Object, field string, entries map[string]string) {
	for key, value := range entries {
		if kube.Field[any](object, "metadata", field) == nil {
			// A YAML key without a value is null. Remove it, because SetNestedField cannot add an entry to null.
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
		if kube.Field[any](object, "metadata", field, key) == nil {
			_ = unstructured.SetNestedField(object.Object, value, "metadata", field, key)
		}
	}
}

// checkNeeded returns an error if a kind's component is not in the scenario's needs. A real controller would act on the kind, but no fake would.
func (s *Session) checkNeeded(kind kube.Kind) error {
	actsOnKind := func(c *component.Component) bool { return slices.Contains(c.FakeKinds, kind) }
	all := s.options.Components.Components
	i := slices.IndexFunc(all, actsOnKind)
	if i < 0 || slices.ContainsFunc(s.needs, actsOnKind) {
		return nil
	}
	return fmt.Errorf("%s belongs to %s, which is not in the scenario's needs", kind.Kind, all[i].Name)
}
