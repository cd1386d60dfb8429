package engine

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

func (r *Run) manifest(template scenario.Object, vars expr.Vars) (*kube.Object, error) {
	object, err := r.render(template, vars)
	if err != nil {
		return nil, err
	}
	// With the name chosen here, a request that is repeated cannot make a second object.
	if object.GetName() == "" {
		object.SetName(object.GetGenerateName() + rand.String(5))
	}
	for key, value := range labelsOf(object) {
		if _, isText := value.(string); !isText {
			return nil, template.Errorf("the label %s is %v where text belongs; string() converts it", key, value)
		}
	}
	place(object.Object, r.vars["cluster"].(map[string]any))
	keepBystandersOut(object, r.options.Components.Components, r.needs)
	return object, nil
}

// place gives every pod spec inside a manifest the profile's node selector and tolerations.
func place(value any, cluster map[string]any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			place(item, cluster)
		}
	case map[string]any:
		if _, isPodSpec := v["containers"].([]any); !isPodSpec {
			for _, field := range v {
				place(field, cluster)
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
