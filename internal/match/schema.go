package match

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Schema is the part of a field's OpenAPI schema that matching needs. A nil Schema allows anything.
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
	// Open allows fields other than those in Fields.
	Open bool
	// Refusal says why the field cannot be used on this target.
	Refusal string
}

func (s *Schema) child(key string) (*Schema, error) {
	switch {
	case s == nil:
		return nil, nil
	case key == Each && s.Type == "object":
		return &Schema{Type: "string"}, nil
	case s.Fields == nil || key == Item || key == Each:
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

// At returns the schema at a path, or an error for the first path element that the schema lacks.
func (s *Schema) At(path []string) (*Schema, error) {
	for i, key := range path {
		if s != nil && (s.Quantity || isScalar(s.Type)) && key != Item && key != Each {
			return nil, fmt.Errorf("%s: no such field, because %s is a single value", ShowPath(path[:i+1]), ShowPath(path[:i]))
		}
		var err error
		if s, err = s.child(key); err != nil {
			return nil, fmt.Errorf("%s: %w", ShowPath(path[:i+1]), err)
		}
	}
	return s, nil
}

// CheckPath returns an error for the first path element that the schema lacks.
func (s *Schema) CheckPath(path []string) error {
	_, err := s.At(path)
	return err
}

// CheckComparable returns an error if CEL cannot usefully compare the field with a value of the given OpenAPI type.
func (s *Schema) CheckComparable(otherType string) error {
	if s == nil || s.Type == "" || otherType == "" || s.Type == otherType || isNumber(s.Type) && isNumber(otherType) {
		return nil
	}
	advice := ""
	switch {
	case s.Quantity:
		advice = "; milli() turns a quantity into a number"
	case isScalar(s.Type) && isScalar(otherType):
		advice = "; add or remove the quotes, or convert with int() or string()"
	}
	return fmt.Errorf("%s is compared with %s, and the two are never equal%s", typeNames[s.Type], typeNames[otherType], advice)
}

var typeNames = map[string]string{
	"string": "text", "integer": "a number", "number": "a number", "boolean": "a boolean", "array": "a list", "object": "a map",
}

// CheckEquatable returns an error if the field can never equal the value in CEL.
func (s *Schema) CheckEquatable(value any) error {
	if s == nil || value == nil {
		return nil
	}
	if err := s.CheckComparable(TypeOf(value)); err != nil {
		return err
	}
	text, _ := value.(string)
	if amount, ok := quantity(text); ok && s.Quantity && s.Type == "string" && amount.String() != text {
		return fmt.Errorf("the API server writes %q as %q; compare quantities with milli()", text, amount.String())
	}
	return s.checkEnum(text)
}

func (s *Schema) checkEnum(text string) error {
	if text == "" || s.Enum == nil || slices.Contains(s.Enum, any(text)) {
		return nil
	}
	var values []string
	for _, value := range s.Enum {
		values = append(values, fmt.Sprint(value))
	}
	if meant, found := Nearest(text, values); found {
		return fmt.Errorf("%q is none of %s; did you mean %q?", text, Show(s.Enum), meant)
	}
	return fmt.Errorf("%q is none of %s", text, Show(s.Enum))
}

func isNumber(openAPIType string) bool { return openAPIType == "integer" || openAPIType == "number" }

func isScalar(openAPIType string) bool {
	return openAPIType == "string" || openAPIType == "boolean" || isNumber(openAPIType)
}

// Check reports the fields of a pattern that no object of the kind could match.
func (s *Schema) Check(pattern map[string]any) error { return s.check(pattern, "") }

func (s *Schema) check(value any, path string) error {
	if s == nil || value == nil {
		return nil
	}
	if s.Quantity {
		if _, ok := quantity(value); !ok {
			return fmt.Errorf("%s: %s is not a quantity", path, Show(value))
		}
		return nil
	}
	if found := TypeOf(value); s.Type != "" && found != s.Type && (found != "integer" || s.Type != "number") {
		return fmt.Errorf("%s: the field is of type %s, and %s is not", path, s.Type, Show(value))
	}
	var problems []error
	switch v := value.(type) {
	case string:
		if err := s.checkEnum(v); err != nil {
			return fmt.Errorf("%s: %w", path, err)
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

// TypeOf returns the OpenAPI type of a value.
func TypeOf(value any) string {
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
