package scenario

import (
	"maps"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// The subresources that a patch can name.
const (
	Status = "status"
	Scale  = "scale"
	Resize = "resize"
)

// keysOfOperation lists the keys that each operation of a JSON patch needs besides op and path.
var keysOfOperation = map[string][]string{"add": {"value"}, "remove": {}, "replace": {"value"}, "move": {"from"}, "copy": {"from"}, "test": {"value"}}

// JSONSchema describes an operation.
func (Operation) JSONSchema() *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), Required: []string{"op", "path"}, AdditionalProperties: jsonschema.FalseSchema}
	schema.Properties.Set("op", &jsonschema.Schema{Enum: lists.Map(slices.Sorted(maps.Keys(keysOfOperation)), func(op string) any { return op })})
	schema.Properties.Set("path", &jsonschema.Schema{Type: "string", Examples: []any{"/spec/tasks/0/replicas"}})
	schema.Properties.Set("from", &jsonschema.Schema{Type: "string"})
	schema.Properties.Set("value", jsonschema.TrueSchema)
	return schema
}

// RenderJSONPatch replaces the expressions of a step's jsonPatch. They read the same `with` as the step's objects.
func (s *Scenario) RenderJSONPatch(step *Step, vars expr.Vars) ([]any, error) {
	if step.JSONPatch == nil {
		return nil, nil
	}
	operations := lists.Map(step.JSONPatch, func(operation Operation) any { return map[string]any(operation) })
	rendered, err := s.Render(Object{Pos: step.Pos, Body: map[string]any{"jsonPatch": operations}, With: step.With}, vars)
	operations, _ = rendered["jsonPatch"].([]any)
	return operations, err
}

func checkPatchOptions(step *Step, node *yamlfile.Node) error {
	for _, option := range []string{"jsonPatch", "subresource"} {
		if given := node.Get(option); given != nil && step.Write != Patch {
			return given.Errorf("%s goes with a patch; write reject: {patch: ...}", option)
		}
	}
	if known := []string{Status, Scale, Resize}; step.Subresource != "" && !slices.Contains(known, step.Subresource) {
		return node.Get("subresource").Errorf("a patch writes one of the subresources %s; to evict a pod, apply an Eviction", strings.Join(known, ", "))
	}
	for _, operation := range node.Get("jsonPatch").List() {
		if err := checkOperation(operation); err != nil {
			return err
		}
	}
	if step.JSONPatch != nil && !slices.ContainsFunc(step.JSONPatch, func(operation Operation) bool { return operation["op"] != "test" }) {
		return node.Get("jsonPatch").Errorf("this patch changes nothing; to test a field, use expect")
	}
	return nil
}

func checkOperation(operation *yamlfile.Node) error {
	op := operation.Get("op").Text()
	keys, known := keysOfOperation[op]
	if !known {
		return operation.Errorf("unknown op %q; %s", op, yamlfile.Suggest(op, slices.Sorted(maps.Keys(keysOfOperation))))
	}
	keys = append([]string{"op", "path"}, keys...)
	for _, field := range operation.Fields {
		pointer := field.Value.Text()
		switch {
		case !slices.Contains(keys, field.Key):
			return field.Errorf("the op %s does not take %s", op, field.Key)
		case (field.Key == "path" || field.Key == "from") && !strings.HasPrefix(pointer, "/") && !strings.HasPrefix(pointer, "${{"):
			return field.Errorf("%s is a JSON pointer, such as /spec/tasks/0/replicas", field.Key)
		}
	}
	if len(operation.Fields) < len(keys) {
		return operation.Errorf("the op %s needs %s", op, strings.Join(keys[1:], " and "))
	}
	return nil
}

// readJSONPatch is called together with the reading of the step's objects, because the operations read the same `with`.
func (l *loader) readJSONPatch(step *Step, node *yamlfile.Node) error {
	if node != nil && !node.IsList() {
		return node.Errorf("jsonPatch is a list of operations, such as {op: replace, path: /spec/replicas, value: 2}")
	}
	for _, item := range node.List() {
		value, err := item.Value(nil, l.rules())
		if err != nil {
			return err
		}
		operation, _ := value.(map[string]any)
		step.JSONPatch = append(step.JSONPatch, operation)
	}
	return nil
}
