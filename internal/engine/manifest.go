package engine

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// addPlacement gives every pod spec inside a manifest the profile's node selector and tolerations.
func addPlacement(value any, cluster map[string]any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			addPlacement(item, cluster)
		}
	case map[string]any:
		if _, isPodSpec := v["containers"].([]any); !isPodSpec {
			for _, field := range v {
				addPlacement(field, cluster)
			}
			return
		}
		if selector := maps.Clone(cluster["nodeSelector"].(map[string]any)); len(selector) > 0 {
			own, _ := v["nodeSelector"].(map[string]any)
			maps.Copy(selector, own)
			v["nodeSelector"] = selector
		}
		if tolerations := cluster["tolerations"].([]any); len(tolerations) > 0 {
			own, _ := v["tolerations"].([]any)
			v["tolerations"] = slices.Concat(own, tolerations)
		}
	}
}

// adaptNamespace adds to a Namespace what the run asks of all that a scenario creates. It leaves other kinds alone.
func (c config) adaptNamespace(object *kube.Object) {
	addProfileMetadata(object, c.options.Profile.Namespaces)
	addOptOutAnnotations(object, c.options.Components.Components, c.needs)
}

// addProfileMetadata gives a Namespace the profile's labels and annotations. The Namespace's own win.
func addProfileMetadata(object *kube.Object, wanted profile.Namespaces) {
	if object.GroupVersionKind() != kube.Namespace {
		return
	}
	addMissing(object, "labels", wanted.Labels)
	addMissing(object, "annotations", wanted.Annotations)
}

// addMissing adds entries to a map in an object's metadata. What is there stays, even if it is not text, for the API server to judge.
func addMissing(object *kube.Object, field string, entries map[string]string) {
	for key, value := range entries {
		if kube.Field[any](object, "metadata", field) == nil {
			// An empty key in YAML is null, which would take no entries.
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
		if kube.Field[any](object, "metadata", field, key) == nil {
			_ = unstructured.SetNestedField(object.Object, value, "metadata", field, key)
		}
	}
}

// addOptOutAnnotations keeps the components that a scenario does not need out of a Namespace. The Namespace's own annotations win.
func addOptOutAnnotations(object *kube.Object, all, needed []*component.Component) {
	if object.GroupVersionKind() != kube.Namespace {
		return
	}
	for _, c := range all {
		if !slices.Contains(needed, c) {
			addMissing(object, "annotations", c.OptOutAnnotations)
		}
	}
}
