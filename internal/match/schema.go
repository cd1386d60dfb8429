package match

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Item stands in a path for any entry of a list or map.
const Item = "[]"

// Schema is what matching needs to know of a field. A nil Schema allows anything.
type Schema struct {
	// Fields is set for an object with a fixed set of fields.
	Fields map[string]*Schema
	// Entries describes the entries of a list or of a map with free keys.
	Entries *Schema
	// Type is the OpenAPI type, or empty where there are several.
	Type     string
	Quantity bool
	// Enum, if set, has all the values that the field can take.
	Enum []any
	// Open allows fields besides those in Fields.
	Open bool
	// Refusal says why the field cannot be used on this target.
	Refusal string
}

func (s *Schema) child(key string) (*Schema, error) {
	switch {
	case s == nil:
		return nil, nil
	case s.Fields == nil || key == Item:
		return s.Entries, nil
	}
	child, known := s.Fields[key]
	switch {
	case !known && !s.Open:
		return nil, fmt.Errorf("no such field; %s", yamlfile.Suggest(key, slices.Sorted(maps.Keys(s.Fields))))
	case child != nil && child.Refusal != "":
		return nil, errors.New(child.Refusal)
	}
	return child, nil
}

// CheckPath returns an error for the first step of the path that the schema lacks.
func (s *Schema) CheckPath(path []string) error {
	for i, key := range path {
		var err error
		if s, err = s.child(key); err != nil {
			return fmt.Errorf("%s: %w", strings.ReplaceAll(strings.Join(path[:i+1], "."), "."+Item, Item), err)
		}
	}
	return nil
}

// Check reports the fields of a pattern that no object of the kind could match.
func (s *Schema) Check(pattern map[string]any) error { return s.check(pattern, "") }

func (s *Schema) check(value any, path string) error {
	if s == nil || value == nil {
		return nil
	}
	if s.Quantity {
		if _, ok := quantity(value); !ok {
			return fmt.Errorf("%s: %s is not a quantity", path, show(value))
		}
		return nil
	}
	if found := typeOf(value); s.Type != "" && found != s.Type && (found != "integer" || s.Type != "number") {
		return fmt.Errorf("%s: the field is of type %s, and %s is not", path, s.Type, show(value))
	}
	var problems []error
	switch v := value.(type) {
	case string:
		if v != "" && s.Enum != nil && !slices.Contains(s.Enum, value) {
			return fmt.Errorf("%s: %q is none of %s", path, v, show(s.Enum))
		}
	case []any:
		for _, item := range v {
			problems = append(problems, s.Entries.check(item, path+Item))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			child, err := s.child(key)
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", join(path, key), err))
			}
			problems = append(problems, child.check(v[key], join(path, key)))
		}
	}
	return errors.Join(problems...)
}

func typeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case float64:
		return "number"
	}
	return "string"
}

// List returns the schema of a list whose entries have this schema.
func (s *Schema) List() *Schema { return &Schema{Type: "array", Entries: s} }
