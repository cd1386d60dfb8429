package check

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

// value is a copy of a part of a document, which can be normalized for a comparison. Nil stands for a field that is not set.
type value struct {
	at yamlfile.Pos
	// fields is set only if the value is a map, and items only if it is a list.
	fields map[string]*value
	items  []*value
	// text is a scalar as it was written. meaning is its canonical form, which is equal for 1000m and 1.
	text, meaning string
	// unordered is set for a list whose order has no effect.
	unordered bool
}

// valueOf converts a YAML node to a value. It returns nil for null and for an empty list, which Kubernetes treats as unset. It keeps an empty map, because an
// empty selector matches everything.
func valueOf(node *yamlfile.Node, at yamlfile.Pos) *value {
	v := &value{at: at}
	switch {
	case node.IsNull(), node.IsList() && len(node.Items) == 0:
		return nil
	case node.IsMap():
		v.fields = map[string]*value{}
		for _, field := range node.Fields {
			v.set(field.Key, valueOf(field.Value, field.Pos))
		}
	case node.IsList():
		for _, item := range node.Items {
			v.items = append(v.items, cmp.Or(valueOf(item, item.Pos), &value{at: item.Pos, text: "null", meaning: "null"}))
		}
	default:
		v.text, v.meaning = node.Text(), node.Text()
		if decoded, err := node.Value(nil, yamlfile.Rules{}); err == nil {
			v.meaning = fmt.Sprintf("%#v", decoded)
		}
	}
	return v
}

func textValue(text string, at yamlfile.Pos) *value {
	return &value{at: at, text: text, meaning: strconv.Quote(text)}
}

func (v *value) isMap() bool { return v != nil && v.fields != nil }

func (v *value) list() []*value {
	if v == nil {
		return nil
	}
	return v.items
}

// get returns the value at a path of map keys, or nil if a key is missing.
func (v *value) get(keys ...string) *value {
	for _, key := range keys {
		if v == nil {
			return nil
		}
		v = v.fields[key]
	}
	return v
}

// set sets a key of the map v, or removes the key if field is nil. It does nothing if v is not a map.
func (v *value) set(key string, field *value) {
	switch {
	case !v.isMap():
	case field == nil:
		delete(v.fields, key)
	default:
		v.fields[key] = field
	}
}

func (v *value) remove(keys ...string) {
	for _, key := range keys {
		v.set(key, nil)
	}
}

// String formats the value on one line, in YAML's flow style.
func (v *value) String() string { return v.format(false) }

// canonical returns a string that is equal for two values if and only if they mean the same.
func (v *value) canonical() string { return v.format(true) }

func (v *value) format(canonical bool) string {
	var parts []string
	switch {
	case v == nil:
		return ""
	case v.fields != nil:
		for _, key := range slices.Sorted(maps.Keys(v.fields)) {
			text := v.fields[key].format(canonical)
			if canonical {
				key = strconv.Quote(key)
			}
			parts = append(parts, key+": "+text)
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case v.items != nil:
		parts = lists.Map(v.items, func(item *value) string { return item.format(canonical) })
		if canonical && v.unordered {
			slices.Sort(parts)
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case canonical || v.text == "":
		return v.meaning
	}
	return v.text
}

// walk calls visit for each value in v, children first, with the keys that lead to it. The items of a list get the same keys as the list.
func (v *value) walk(keys []string, visit func(keys []string, v *value)) {
	if v == nil {
		return
	}
	for key, field := range v.fields {
		field.walk(append(slices.Clip(keys), key), visit)
	}
	for _, item := range v.items {
		item.walk(keys, visit)
	}
	visit(keys, v)
}
