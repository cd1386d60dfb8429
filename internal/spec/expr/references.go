package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Reference is a path of fields that an expression reads. CEL's has() hides a misspelt field, so callers check references against the schema.
type Reference struct {
	// Root is a variable's name.
	Root string
	// Kind evaluates to "APIVERSION KIND". It is set if the root is a call of objects().
	Kind *Expr
	// Path has match.Item for the entries of a list. In a Usage, it has match.Each for the entries that a loop visits.
	Path []string
	// Optional is set if the expression handles the absence of the last field.
	Optional bool
}

// References returns the fields that the expression reads.
func (e *Expr) References() ([]Reference, error) {
	usage, err := e.Usage()
	references := slices.Concat(usage.Reads...)
	for i, reference := range references {
		references[i].Path = slices.Clone(reference.Path)
		for j, step := range reference.Path {
			if step == match.Each {
				references[i].Path[j] = match.Item
			}
		}
	}
	return references, err
}

// Usage describes how an expression reads and compares the fields of its variables.
type Usage struct {
	// Reads has an entry for each field that is read. An entry has several references where a value
	// may come from several places, as after a conditional.
	Reads [][]Reference
	// ImpliedReads are the fields that functions read, such as the conditions that condition() searches.
	ImpliedReads [][]Reference
	Comparisons  []Comparison
}

// Usage tracks fields through the expression's loops, bindings and functions. The result is shared, and must not be modified.
func (e *Expr) Usage() (Usage, error) { return e.usage() }

// Comparison is a comparison of an object's field with another value.
// A test for a key, such as has(), counts as a comparison of the map's keys (match.Each) with that key.
type Comparison struct {
	// Fields are the fields that the first operand may come from.
	Fields []Reference
	// OtherFields are the fields that the other operand may come from.
	OtherFields []Reference
	// OtherType is the OpenAPI type of the other operand, if CEL knows it.
	OtherType string
	// Ordered is set for <, <=, > and >=.
	Ordered bool
	// Partial is set for a substring test, such as startsWith().
	Partial bool
	// Negative is set if the whole expression can be true merely because the two sides are never equal, as with != or a negated ==.
	Negative bool

	// others are the constants that the other operand may come from. defaults are the constants that may replace a missing field.
	others, defaults []constant
}

// Values returns the constants that the field is compared with.
// It leaves out the field's default, because a comparison with the default is a test for absence.
func (c Comparison) Values(vars Vars) []any {
	defaults := evalConstants(c.defaults, vars)
	return slices.DeleteFunc(evalConstants(c.others, vars), func(value any) bool {
		return slices.ContainsFunc(defaults, func(other any) bool { return match.Show(other) == match.Show(value) })
	})
}

// constant is a part of an expression that depends on no object and no loop.
type constant struct {
	part *part
	// spread is set if the constant stands for each entry of the list that part evaluates to, rather than for the list itself.
	spread bool
}

// evalConstants skips a constant that fails, because the expression may never evaluate it.
func evalConstants(constants []constant, vars Vars) (values []any) {
	for _, c := range constants {
		value, err := c.part.eval(vars)
		if err != nil {
			continue
		}
		if !c.spread {
			values = append(values, value)
		} else if list, isList := value.([]any); isList {
			values = append(values, list...)
		}
	}
	return values
}

// CheckIn returns an error if the reference's last key is missing from its map in vars.
// It returns nil if the parent of that key is absent, or is not a map.
func (r Reference) CheckIn(vars Vars) error {
	if len(r.Path) == 0 {
		return nil
	}
	value, last := vars[r.Root], r.Path[len(r.Path)-1]
	for _, key := range r.Path[:len(r.Path)-1] {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	parent, isMap := value.(map[string]any)
	if _, found := parent[last]; found || !isMap || last == match.Item {
		return nil
	}
	return fmt.Errorf("%s.%s is not set; %s", r.Root, strings.Join(r.Path, "."), yamlfile.Suggest(last, slices.Sorted(maps.Keys(parent))))
}

// Use is a Reference, with the position of its expression.
type Use struct {
	yamlfile.Pos
	Reference
}

// MayBeAbsent reports whether any of the uses tests for the same field, as has() does.
func (r Reference) MayBeAbsent(uses []Use) bool {
	return slices.ContainsFunc(uses, func(u Use) bool { return u.Optional && u.Root == r.Root && slices.Equal(u.Path, r.Path) })
}
