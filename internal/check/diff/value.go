// Package diff finds the fields in which two YAML documents differ in meaning.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Value is a copy of a part of a document, which can be normalized for a comparison. Nil stands for a field that is not set.
type Value struct {
	At yamlfile.Pos
	// Fields is set only if the value is a map, and Items only if it is a list.
	Fields map[string]*Value
	Items  []*Value
	// Text is a scalar as it was written. Meaning is its canonical form, which is equal for 1000m and 1.
	Text, Meaning string
	// Unordered is set for a list whose order has no effect.
	Unordered bool
	// Key, if set, identifies an item of a list that has no name.
	Key string
}

// Of converts a YAML node to a value. It returns nil for null and for an empty list, which Kubernetes treats as unset. It keeps an empty map, because an
// empty selector matches everything.
func Of(node *yamlfile.Node, at yamlfile.Pos) *Value {
	v := &Value{At: at}
	switch {
	case node.IsNull(), node.IsList() && len(node.Items) == 0:
		return nil
	case node.IsMap():
		v.Fields = map[string]*Value{}
		for _, field := range node.Fields {
			v.Set(field.Key, Of(field.Value, field.Pos))
		}
	case node.IsList():
		for _, item := range node.Items {
			v.Items = append(v.Items, cmp.Or(Of(item, item.Pos), &Value{At: item.Pos, Text: "null", Meaning: "null"}))
		}
	default:
		v.Text, v.Meaning = node.Text(), node.Text()
		if decoded, err := node.Value(nil, yamlfile.Rules{}); err == nil {
			v.Meaning = fmt.Sprintf("%#v", decoded)
		}
	}
	return v
}

// Text returns the value of a string.
func Text(text string, at yamlfile.Pos) *Value {
	return &Value{At: at, Text: text, Meaning: strconv.Quote(text)}
}

// IsMap returns false for nil.
func (v *Value) IsMap() bool { return v != nil && v.Fields != nil }

// List returns the items of a list, and otherwise nil.
func (v *Value) List() []*Value {
	if v == nil {
		return nil
	}
	return v.Items
}

// Get returns the value at a path of map keys, or nil if a key is missing.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		if v == nil {
			return nil
		}
		v = v.Fields[key]
	}
	return v
}

// Set sets a key of the map v, or removes the key if field is nil. It does nothing if v is not a map.
func (v *Value) Set(key string, field *Value) {
	switch {
	case !v.IsMap():
	case field == nil:
		delete(v.Fields, key)
	default:
		v.Fields[key] = field
	}
}

// Remove removes keys of the map v.
func (v *Value) Remove(keys ...string) {
	for _, key := range keys {
		v.Set(key, nil)
	}
}

// String formats the value on one line, in YAML's flow style.
func (v *Value) String() string { return v.format(false) }

// Canonical returns a string that is equal for two values if and only if they mean the same.
func (v *Value) Canonical() string { return v.format(true) }

func (v *Value) format(canonical bool) string {
	var parts []string
	switch {
	case v == nil:
		return ""
	case v.Fields != nil:
		for _, key := range slices.Sorted(maps.Keys(v.Fields)) {
			text := v.Fields[key].format(canonical)
			if canonical {
				key = strconv.Quote(key)
			}
			parts = append(parts, key+": "+text)
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case v.Items != nil:
		parts = lists.Map(v.Items, func(item *Value) string { return item.format(canonical) })
		if canonical && v.Unordered {
			slices.Sort(parts)
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case canonical || v.Text == "":
		return v.Meaning
	}
	return v.Text
}

// Walk calls visit for each value in v, children first, with the keys that lead to it. The items of a list get the same keys as the list.
func (v *Value) Walk(keys []string, visit func(keys []string, v *Value)) {
	if v == nil {
		return
	}
	for key, field := range v.Fields {
		field.Walk(append(slices.Clip(keys), key), visit)
	}
	for _, item := range v.Items {
		item.Walk(keys, visit)
	}
	visit(keys, v)
}
