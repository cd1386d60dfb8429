package scenario

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Spec is a scenario as a Go value. Build makes it ready to run, and Write saves it as a folder.
// As in YAML, a text may contain ${{ }} expressions.
type Spec struct {
	File
	// Name is the path of the scenario's folder, with slashes.
	Name string
	// Pos is where the scenario is defined. A step that has no position gets this one.
	Pos yamlfile.Pos
	// Manifests are further files of the folder, by name. A step refers to one by that name.
	Manifests map[string]Objects
}

// Build validates a Spec exactly as a folder is validated. It reads no file.
func (s Spec) Build(known Vocabulary) (*Scenario, error) {
	document, manifests, err := s.nodes()
	if err != nil {
		return nil, err
	}
	l := newLoader(Root{FS: fstest.MapFS{}}, s.Name, known)
	l.manifests = manifests
	return l.load(document)
}

// nodes returns the content of scenario.yaml, and a list of objects for each of the Manifests.
func (s Spec) nodes() (document *yamlfile.Node, manifests map[string]*yamlfile.Node, err error) {
	at := cmp.Or(s.Pos, yamlfile.Pos{File: s.Name})
	head := s.File
	head.Setup, head.Steps = nil, nil
	if document, err = nodeOf(head, at); err != nil {
		return nil, nil, err
	}
	for key, steps := range map[string][]StepSpec{"setup": s.Setup, "steps": s.Steps} {
		list := yamlfile.NewList(at)
		for _, step := range steps {
			node, err := nodeOf(step, cmp.Or(step.Pos, at))
			if err != nil {
				return nil, nil, err
			}
			list.Items = append(list.Items, sortLike[StepFormat](node))
		}
		if len(steps) > 0 {
			document.Set(key, list)
		}
	}
	manifests = map[string]*yamlfile.Node{}
	for name, objects := range s.Manifests {
		if manifests[name], err = nodeOf(objects.normalized(), at); err != nil {
			return nil, nil, err
		}
	}
	return sortLike[File](document), manifests, nil
}

// sortLike puts the keys of a map into the order of a struct's fields.
func sortLike[Format any](node *yamlfile.Node) *yamlfile.Node {
	fields := yamlfile.JSONFields(reflect.TypeFor[Format]())
	slices.SortFunc(node.Fields, func(a, b yamlfile.Field) int { return slices.Compare(fields[a.Key].Index, fields[b.Key].Index) })
	return node
}

// nodeOf converts a Go value by its JSON tags, and gives all its parts one position.
func nodeOf(value any, at yamlfile.Pos) (*yamlfile.Node, error) {
	var generic any
	if err := yamlfile.Convert(value, &generic); err != nil {
		return nil, at.Errorf("%w", err)
	}
	return genericNode(generic, at), nil
}

// leadingKeys come first in a map, as they do in most manifests. The other keys follow in alphabetical order.
var leadingKeys = []string{"apiVersion", "kind", "name", "namespace", "metadata", "key", "type", "image"}

func genericNode(value any, at yamlfile.Pos) *yamlfile.Node {
	switch value := value.(type) {
	case string:
		return yamlfile.NewText(at, value)
	case []any:
		list := yamlfile.NewList(at)
		for _, item := range value {
			list.Items = append(list.Items, genericNode(item, at))
		}
		return list
	case map[string]any:
		node := yamlfile.NewMap(at)
		for _, key := range slices.Concat(leadingKeys, slices.Sorted(maps.Keys(value))) {
			if field, found := value[key]; found && node.Get(key) == nil {
				node.Set(key, genericNode(field, at))
			}
		}
		return node
	}
	// Numbers, booleans and null are spelled alike in JSON and YAML.
	text, _ := json.Marshal(value)
	return yamlfile.NewPlain(at, string(text))
}

// MarshalJSON writes a single item without a list around it.
func (o Objects) MarshalJSON() ([]byte, error) {
	if len(o) == 1 {
		return json.Marshal(o.normalized()[0])
	}
	return json.Marshal(o.normalized())
}

// normalized sets the apiVersion and kind of Kubernetes' own types, because Go code usually leaves them empty.
func (o Objects) normalized() []any {
	items := slices.Clone(o)
	for i, item := range items {
		if object, isTyped := item.(runtime.Object); isTyped && object.GetObjectKind().GroupVersionKind().Empty() {
			if kinds, _, err := scheme.Scheme.ObjectKinds(object); err == nil {
				object = object.DeepCopyObject()
				object.GetObjectKind().SetGroupVersionKind(kinds[0])
				items[i] = object
			}
		}
	}
	return items
}
