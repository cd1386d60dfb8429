package scenario

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Metric is the kind of a pattern for the series of a controller's metric. No cluster serves it.
var Metric = schema.GroupVersionKind{Group: annotationDomain, Version: "v1", Kind: "Metric"}

var keysOfMetric = map[string][]string{"": {"apiVersion", "kind", "metadata", "controller", "pod", "value"}, "metadata": {"name", "labels"}}

// checkMetric validates a pattern in Seatrial's own API group. It accepts any other.
func (l *loader) checkMetric(node *yamlfile.Node, kind schema.GroupVersionKind, verb Verb) error {
	switch {
	case kind.Group != Metric.Group || kind.Kind != Metric.Kind:
		return nil
	case kind != Metric:
		return node.Get("apiVersion").Errorf("the apiVersion of a Metric is %s", Metric.GroupVersion())
	case verb != Expect && verb != Hold:
		return node.Errorf("a Metric can only be read, with expect or hold")
	case node.Get("metadata", "name").Text() == "":
		return node.Errorf("a Metric needs metadata.name")
	}
	for parent, fields := range map[string][]yamlfile.Field{"": node.Fields, "metadata": node.Get("metadata").Fields} {
		for _, field := range fields {
			if !slices.Contains(keysOfMetric[parent], field.Key) {
				return field.Errorf("a Metric has no %s; %s", field.Key, yamlfile.Suggest(field.Key, keysOfMetric[parent]))
			}
		}
	}
	controller := node.Get("controller")
	if controller == nil {
		withControllers := lists.Filter(l.Needs, func(name string) bool { return len(l.known.Controllers[name]) > 0 })
		if len(withControllers) != 1 {
			return node.Errorf("this Metric needs controller, with one of the components in needs, or NAME/DEPLOYMENT")
		}
		node.Set("controller", yamlfile.NewText(node.Pos, withControllers[0]))
		return nil
	}
	name, _, _ := strings.Cut(controller.Text(), "/")
	if !slices.Contains(l.Needs, name) {
		return controller.Errorf("%s is not in the scenario's needs", name)
	}
	if err := l.known.CheckController(controller.Text()); err != nil {
		return controller.Errorf("%w", err)
	}
	return nil
}
