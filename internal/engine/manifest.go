package engine

import (
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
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
	addOptOutAnnotations(object, c.options.Components.Components, c.needs)
}

// addOptOutAnnotations keeps the components that a scenario does not need out of a Namespace. The Namespace's own annotations win.
func addOptOutAnnotations(object *kube.Object, all, needed []*component.Component) {
	if object.GroupVersionKind() != kube.Namespace {
		return
	}
	annotations := map[string]string{}
	for _, c := range all {
		if !slices.Contains(needed, c) {
			maps.Copy(annotations, c.OptOutAnnotations)
		}
	}
	maps.Copy(annotations, object.GetAnnotations())
	if len(annotations) > 0 {
		object.SetAnnotations(annotations)
	}
}
