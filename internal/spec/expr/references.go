package expr

import (
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/match"
)

// Reference is a chain of fields that an expression reads. CEL's has() hides a misspelt one,
// so callers check these against the schema.
type Reference struct {
	// Root is a variable's name.
	Root string
	// Kind evaluates to "APIVERSION KIND". It is set if the root is a call of objects().
	Kind *Expr
	// Path has match.Item where it goes into a list. In a Usage, it has match.Each where a loop does.
	Path []string
	// Optional is set where the expression allows for the last field's absence.
	Optional bool
}

// References lists what the expression reads.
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

// Usage is what an expression does with the fields of its variables.
type Usage struct {
	// Reads has an entry for each field that is read. An entry has several references where a value
	// may come from several places, as after a conditional.
	Reads [][]Reference
	// ImpliedReads are those of functions, such as the conditions that condition() looks through.
	ImpliedReads [][]Reference
	Comparisons  []Comparison
}

// Usage follows the fields through the expression's loops, bindings and functions. The result is shared, and must not be changed.
func (e *Expr) Usage() (Usage, error) { return e.usage() }

// Comparison is a place where a field of an object is compared with something.
// A test for a key, such as has(), compares match.Each of the map with that key.
type Comparison struct {
	// Fields are those that the one side may be.
	Fields []Reference
	// OtherFields are those that the other side may be.
	OtherFields []Reference
	// OtherType is the OpenAPI type of the other side, where CEL knows it.
	OtherType string
	// Ordered is set for <, <=, > and >=.
	Ordered bool
	// Partial is set where the field is searched for a text, as by startsWith().
	Partial bool
	// Negative is set if the whole expression can be true because the two sides are never equal.
	Negative bool

	// others are the constants that the other side may be, and defaults those that may stand in for the field.
	others, defaults []constant
}

// Values returns what the field is compared with, as far as that depends on no object.
// It leaves out the field's default, because a comparison with that tests for absence.
func (c Comparison) Values(vars Vars) []any {
	defaults := evalConstants(c.defaults, vars)
	return slices.DeleteFunc(evalConstants(c.others, vars), func(value any) bool {
		return slices.ContainsFunc(defaults, func(other any) bool { return match.Show(other) == match.Show(value) })
	})
}

// constant is a part of an expression that depends on no object and no loop.
type constant struct {
	part *part
	// spread is set if it stands for each entry of the part's list.
	spread bool
}

// evalConstants leaves out a constant that fails, because the expression may never come to it.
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
