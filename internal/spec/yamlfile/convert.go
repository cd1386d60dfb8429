package yamlfile

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Rules say how a node is checked against a Go type.
type Rules struct {
	// Expression is called for each string that contains "${{". Such a string is accepted in place of any type.
	Expression func(text string, at Pos) error
	// IsPartial reports whether a struct accepts unknown keys. A key that differs from a known one only in case is still an error.
	IsPartial func(reflect.Type) bool
}

// Deferred marks a type whose content is not checked here, because the caller checks it later.
type Deferred interface{ Deferred() }

var (
	anyType         = reflect.TypeFor[any]()
	unmarshalerType = reflect.TypeFor[json.Unmarshaler]()
	deferredType    = reflect.TypeFor[Deferred]()
)

// Decode checks the node against the type of target, and sets those fields of target that the node has.
func (n *Node) Decode(target any) error {
	value, err := n.Value(reflect.TypeOf(target), Rules{})
	if err != nil {
		return err
	}
	if err := Convert(value, target); err != nil {
		return n.Errorf("%w", err)
	}
	return nil
}

// Convert copies a value into target by way of JSON.
func Convert(value, target any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, target)
}

// Value checks the node against a type with JSON tags, and returns it as decoded JSON. A nil type allows anything.
func (n *Node) Value(as reflect.Type, rules Rules) (any, error) {
	if as == nil {
		as = anyType
	}
	for as.Kind() == reflect.Pointer {
		as = as.Elem()
	}
	switch {
	case n.IsNull() || as.Implements(deferredType):
		return nil, nil
	case rules.Expression != nil && strings.Contains(n.Text(), "${{"):
		return n.Text(), rules.Expression(n.Text(), n.Pos)
	case reflect.PointerTo(as).Implements(unmarshalerType):
		return n.unmarshalerValue(as, rules)
	case n.IsMap():
		return n.mapValue(as, rules)
	case n.IsList():
		return n.listValue(as, rules)
	}
	return n.scalarValue(as)
}

// unmarshalerValue checks the node against a type that has its own UnmarshalJSON.
func (n *Node) unmarshalerValue(as reflect.Type, rules Rules) (any, error) {
	value, err := n.Value(anyType, rules)
	if err != nil || n.IsMap() && rules.Expression != nil {
		return value, err
	}
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, reflect.New(as).Interface())
	}
	if err != nil {
		return nil, n.Errorf("%s is not a valid %s: %w", data, strings.ToLower(as.Name()), err)
	}
	return value, nil
}

func (n *Node) listValue(as reflect.Type, rules Rules) (any, error) {
	itemType := anyType
	if as.Kind() == reflect.Slice {
		itemType = as.Elem()
	} else if as.Kind() != reflect.Interface {
		return nil, n.Errorf("found a list where %s belongs", describe(as))
	}
	list := make([]any, len(n.Items))
	for i, item := range n.Items {
		var err error
		list[i], err = item.Value(itemType, rules)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (n *Node) mapValue(as reflect.Type, rules Rules) (any, error) {
	if !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Interface}, as.Kind()) {
		return nil, n.Errorf("found a map where %s belongs", describe(as))
	}
	result := make(map[string]any, len(n.Fields))
	for _, field := range n.Fields {
		fieldType, err := field.typeIn(as, rules)
		if err != nil {
			return nil, err
		}
		result[field.Key], err = field.Value.Value(fieldType, rules)
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (f Field) typeIn(parent reflect.Type, rules Rules) (reflect.Type, error) {
	if rules.Expression != nil && strings.Contains(f.Key, "${{") && parent.Kind() != reflect.Struct {
		if err := rules.Expression(f.Key, f.Pos); err != nil {
			return nil, err
		}
	}
	if parent.Kind() == reflect.Map {
		return parent.Elem(), nil
	}
	if parent.Kind() != reflect.Struct {
		return anyType, nil
	}
	known := JSONFields(parent)
	if field, ok := known[f.Key]; ok {
		return field.Type, nil
	}
	names := slices.Sorted(maps.Keys(known))
	partial := rules.IsPartial != nil && rules.IsPartial(parent)
	if partial && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, f.Key) }) {
		return anyType, nil
	}
	return nil, f.Errorf("unknown key %q; %s", f.Key, Suggest(f.Key, names))
}

// Kubernetes' YAML parser reads these words as booleans, and YAML 1.2 reads them as strings.
var oldBooleans = map[string]bool{"yes": true, "on": true, "no": false, "off": false}

func (n *Node) scalarValue(as reflect.Type) (any, error) {
	var value any
	if n.scalar.ShortTag() == "!!timestamp" {
		value = n.Text()
	} else if err := n.scalar.Decode(&value); err != nil {
		return nil, n.Errorf("%w", err)
	}
	if truth, ok := oldBooleans[strings.ToLower(n.Text())]; ok && n.scalar.Style == 0 {
		if as.Kind() == reflect.Bool {
			return truth, nil
		}
		return nil, n.Errorf("an unquoted %s can mean text or %t; write \"%[1]s\" or %[2]t", n.Text(), truth)
	}
	found := reflect.TypeOf(value)
	switch number := value.(type) {
	case int:
		value = int64(number)
	case uint64:
		return nil, n.Errorf("%s is too large for a number; put quotes around it if it is text", n.Text())
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, n.Errorf("%s is not a finite number; put quotes around it if it is text", n.Text())
		}
	}
	wanted := describe(as)
	switch {
	case as.Kind() == reflect.Interface, wanted == describe(found), wanted == "a number" && found.Kind() == reflect.Int:
		return value, nil
	case wanted == "text":
		return nil, n.Errorf("%s reads as %s where text belongs; write \"%[1]s\"", n.Text(), describe(found))
	}
	return nil, n.Errorf("found %q where %s belongs", n.Text(), wanted)
}

// CheckNumbers rejects a number that would not be printed as it was written, such as 1.10.
// It is for values that have no declared type, where the user may have meant text.
func (n *Node) CheckNumbers() (problems error) {
	for node := range n.All() {
		if node.scalar == nil || !slices.Contains([]string{"!!int", "!!float"}, node.scalar.ShortTag()) {
			continue
		}
		value, err := node.scalarValue(anyType)
		if spelt, _ := json.Marshal(value); err == nil && string(spelt) != node.Text() {
			problems = errors.Join(problems, node.Errorf("%s reads as the number %s; write %[2]s or \"%[1]s\"", node.Text(), spelt))
		}
	}
	return problems
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "text"
	case kind == reflect.Bool:
		return "true or false"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return "a whole number"
	case kind == reflect.Float32, kind == reflect.Float64:
		return "a number"
	case kind == reflect.Slice:
		return "a list"
	}
	return "a map"
}
