package trial

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// visit calls a function for each field at any depth of a node, together with the map that holds it.
func visit(node *yamlfile.Node, do func(holder *yamlfile.Node, field yamlfile.Field)) {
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

// fieldsNamed returns the fields with a key, at any depth of some nodes.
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
	visit(node, func(holder *yamlfile.Node, field yamlfile.Field) {
		if field.Key == "spec" && len(field.Value.Get("containers").List()) > 0 {
			templates = append(templates, holder)
		}
	})
	return templates
}

// posOf returns the line of the first of some keys that is found at any depth of a node, or else that of the node.
func posOf(node *yamlfile.Node, keys ...string) yamlfile.Pos {
	for _, key := range keys {
		if fields := fieldsNamed(key, node); len(fields) > 0 {
			return fields[0].Pos
		}
	}
	return node.Pos
}

// posOfRequest returns the line on which a template asks for a resource. A TrainJob overrides the template of its runtime.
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
