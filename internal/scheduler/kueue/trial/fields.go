package trial

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// visit calls a function for each field at any depth of a node, together with the map that holds it.
func visit(node *yamlfile.Node, do func(parent *yamlfile.Node, field yamlfile.Field)) {
	if node == nil {
		return
	}
	for _, item := range node.Items {
		visit(item, do)
	}
	for _, field := range node.Fields {
		do(node, field)
		visit(field.Value, do)
	}
}

// fieldsNamed returns all fields with the given key, at any depth in the nodes.
func fieldsNamed(key string, nodes ...*yamlfile.Node) (fields []yamlfile.Field) {
	for _, node := range nodes {
		visit(node, func(_ *yamlfile.Node, field yamlfile.Field) {
			if field.Key == key && !field.Value.IsNull() {
				fields = append(fields, field)
			}
		})
	}
	return fields
}

// templatesIn returns the pod templates of a workload of any kind. A Pod is its own template.
func templatesIn(node *yamlfile.Node) (templates []*yamlfile.Node) {
	visit(node, func(parent *yamlfile.Node, field yamlfile.Field) {
		if field.Key == "spec" && len(field.Value.Get("containers").List()) > 0 {
			templates = append(templates, parent)
		}
	})
	return templates
}

// posOf returns the position of the first of the keys that occurs at any depth of a node. If none does, it returns the node's position.
func posOf(node *yamlfile.Node, keys ...string) yamlfile.Pos {
	for _, key := range keys {
		if fields := fieldsNamed(key, node); len(fields) > 0 {
			return fields[0].Pos
		}
	}
	return node.Pos
}

// malformedAmount returns a request or a limit that is not a valid quantity, or nil. The API server does not say which one it is.
func malformedAmount(document *yamlfile.Node) *yamlfile.Node {
	for _, list := range slices.Concat(fieldsNamed("requests", document), fieldsNamed("limits", document)) {
		for _, field := range list.Value.Fields {
			if _, err := resource.ParseQuantity(field.Value.Text()); err != nil {
				return field.Value
			}
		}
	}
	return nil
}

// withoutVariables removes the values of the documents' environment variables from a controller's message, because they may be secret.
func withoutVariables(message string, documents []*yamlfile.Node) string {
	// Keep shorter values, because they are more likely to match an ordinary part of the message than to be a secret.
	const shortest = 8
	values := slices.Concat(fieldsNamed("runtimeEnvYAML", documents...), fieldsNamed("serveConfigV2", documents...))
	for _, env := range fieldsNamed("env", documents...) {
		values = append(values, fieldsNamed("value", env.Value)...)
	}
	for _, field := range values {
		if value := strings.TrimSpace(field.Value.Text()); len(value) >= shortest {
			message = strings.ReplaceAll(message, value, "...")
		}
	}
	return message
}

// posOfRequest returns the position at which a template requests a resource. For a TrainJob, resourcesPerNode overrides the runtime's template.
func posOfRequest(w *Workload, template *yamlfile.Node, name corev1.ResourceName) yamlfile.Pos {
	template = cmp.Or(w.job().Get("spec", "trainer", "resourcesPerNode"), template)
	for _, list := range []string{"requests", "limits"} {
		for _, field := range fieldsNamed(list, template) {
			if amount := field.Value.Get(string(name)); amount != nil {
				return amount.Pos
			}
		}
	}
	return posOf(template, "resourceClaims", "resources", "containers")
}
