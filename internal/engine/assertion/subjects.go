package assertion

import (
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// Subject is a kind of object that a check looks at.
type Subject struct {
	Kind   kube.Kind
	Schema *match.Schema
}

// Place is a path into the objects of a kind.
type Place struct {
	Subject
	Path []string
}

func (p Place) String() string { return p.Kind.Kind + "'s " + match.ShowPath(p.Path) }

// Field returns the schema at the place, or nil if it is not known.
func (p Place) Field() *match.Schema {
	schema, _ := p.Schema.At(p.Path)
	return schema
}

// Subjects says which kinds the variables of an expression hold.
type Subjects struct {
	// Self holds the kinds of the variable self. There are several if the step's patterns have different kinds.
	Self []Subject
	// Lists maps the argument of each objects() call to the kind that it lists.
	Lists map[*expr.Expr]Subject
	Saved map[string][]Subject
}

// Places returns the places that the references point to. It skips those that point to no object.
func (s Subjects) Places(references []expr.Reference) (places []Place) {
	add := func(kinds []Subject, path []string) {
		for _, kind := range kinds {
			places = append(places, Place{kind, path})
		}
	}
	for _, r := range references {
		switch list, isList := s.Lists[r.Kind]; {
		case r.Root == "self":
			add(s.Self, r.Path)
		case r.Root == "saved" && len(r.Path) >= 2:
			add(s.Saved[r.Path[0]], r.Path[2:])
		case isList && len(r.Path) >= 1:
			add([]Subject{list}, r.Path[1:])
		}
	}
	return places
}

// Check returns an error if the expression reads a field that does not exist, or has a comparison whose result the schema already decides.
func (s Subjects) Check(e *expr.Expr, vars expr.Vars) error {
	if e == nil {
		return nil
	}
	usage, err := e.Usage()
	if err == nil {
		err = s.checkReads(slices.Concat(usage.Reads, usage.ImpliedReads))
	}
	for _, comparison := range usage.Comparisons {
		if err == nil {
			err = s.checkComparison(comparison, vars)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.Source, err)
	}
	return nil
}

func (s Subjects) checkReads(reads [][]expr.Reference) error {
	// A check is evaluated for one object at a time, so each kind must have the fields.
	if len(s.Self) > 1 {
		for _, kind := range s.Self {
			if err := (Subjects{Self: []Subject{kind}, Saved: s.Saved}).checkReads(reads); err != nil {
				return err
			}
		}
		return nil
	}
	for _, read := range reads {
		err := AnyPlace(s.Places(read), func(p Place) error {
			if err := p.Schema.CheckPath(p.Path); err != nil {
				return fmt.Errorf("%s%w", prefixOf(read[0], p), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// prefixOf returns the part of a reference that comes before the path into an object.
func prefixOf(reference expr.Reference, p Place) string {
	if reference.Root == "saved" {
		return match.ShowPath(reference.Path[:min(len(reference.Path), 2)]) + "."
	}
	return p.Kind.Kind + ": "
}

func (s Subjects) checkComparison(c expr.Comparison, vars expr.Vars) error {
	var tests []func(*match.Schema) error
	places := s.Places(c.Fields)
	for _, value := range c.Values(vars) {
		tests = append(tests, func(field *match.Schema) error {
			if c.Ordered || c.Partial {
				return field.CheckComparable(match.TypeOf(value))
			}
			return field.CheckEquatable(value)
		})
	}
	tests = append(tests, func(field *match.Schema) error { return field.CheckComparable(c.OtherType) })
	if others := s.Places(c.OtherFields); len(others) == 1 && others[0].Field() != nil {
		tests = append(tests, func(field *match.Schema) error { return field.CheckComparable(others[0].Field().Type) })
	}
	for _, test := range tests {
		err := AnyPlace(places, func(p Place) error {
			if err := test(p.Field()); err != nil {
				return fmt.Errorf("%s: %w", p, err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// AnyPlace returns nil if the test passes for at least one of the places that a value may come from. Otherwise it returns the first place's error.
func AnyPlace(places []Place, test func(Place) error) (err error) {
	for _, p := range slices.Backward(places) {
		err = test(p)
		if err == nil {
			break
		}
	}
	return err
}
