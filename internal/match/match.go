// Package match compares an object with a pattern that gives some of its fields.
package match

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Difference is one field that does not match the pattern.
type Difference struct {
	Path      string
	Want, Got string
}

func (d Difference) String() string {
	return fmt.Sprintf("%s: want %s, got %s", d.Path, d.Want, d.Got)
}

// Diff lists the differences between the pattern and the object. It returns none for a match.
func Diff(pattern, object map[string]any, schema *Schema) []Difference {
	return comparison{generation: generationOf(object)}.diff(pattern, object, schema, "")
}

type comparison struct {
	generation  int64
	underStatus bool
}

func (c comparison) diff(want, got any, schema *Schema, path string) []Difference {
	switch w := want.(type) {
	case map[string]any:
		if fields, ok := got.(map[string]any); ok || got == nil && (len(w) > 0 || !c.emptyIsSignificant(schema, path)) {
			return c.diffFields(w, fields, schema, path)
		}
	case []any:
		if items, ok := got.([]any); ok || got == nil {
			return c.diffList(w, items, schema, path)
		}
	default:
		if isNullTimestamp(want, path) || c.equal(want, got, schema) {
			return nil
		}
	}
	return []Difference{{path, Show(want), Show(got)}}
}

func (c comparison) diffFields(want, got map[string]any, schema *Schema, path string) []Difference {
	var differences []Difference
	for _, key := range slices.Sorted(maps.Keys(want)) {
		inner := c
		inner.underStatus = c.underStatus || path == "" && key == "status"
		child, _ := schema.child(key)
		differences = append(differences, inner.diff(want[key], got[key], child, join(path, key))...)
	}
	return differences
}

// equal compares scalars. Under status, a missing field equals the zero value, because controllers omit zero values.
func (c comparison) equal(want, got any, schema *Schema) bool {
	if want == nil {
		return got == nil
	}
	if schema != nil && schema.Quantity {
		wanted, ok := quantity(want)
		if got == nil {
			return ok && c.underStatus && wanted.IsZero()
		}
		actual, alsoOK := quantity(got)
		return ok && alsoOK && wanted.Cmp(actual) == 0
	}
	if got == nil {
		return c.underStatus && (want == int64(0) || want == 0.0 || want == false || want == "")
	}
	return Show(want) == Show(got)
}

func quantity(value any) (resource.Quantity, bool) {
	q, err := resource.ParseQuantity(fmt.Sprint(value))
	return q, err == nil
}

// Condition reports whether the object has a condition of that type with status True, and its observedGeneration is not out of date.
func Condition(object map[string]any, conditionType string) bool {
	status, _ := object["status"].(map[string]any)
	conditions, _ := status["conditions"].([]any)
	return slices.ContainsFunc(conditions, func(entry any) bool {
		fields, _ := entry.(map[string]any)
		return fields["type"] == conditionType && fields["status"] == "True" && !stale(entry, generationOf(object))
	})
}

func stale(condition any, generation int64) bool {
	fields, _ := condition.(map[string]any)
	observed, ok := fields["observedGeneration"].(int64)
	return ok && observed < generation
}

func generationOf(object map[string]any) int64 {
	metadata, _ := object["metadata"].(map[string]any)
	generation, _ := metadata["generation"].(int64)
	return generation
}

func join(path, key string) string {
	switch {
	case strings.ContainsAny(key, "./"):
		return fmt.Sprintf("%s[%q]", path, key)
	case path == "":
		return key
	}
	return path + "." + key
}

// Show formats a value for a message.
func Show(value any) string {
	if value == nil {
		return "nothing"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(text.String())
}
