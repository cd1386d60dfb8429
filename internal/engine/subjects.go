package engine

import (
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// subject is a kind of object that a check looks at.
type subject struct {
	kind   kube.Kind
	schema *match.Schema
}

// place is a path into the objects of a kind.
type place struct {
	subject
	path []string
}

func (p place) String() string { return p.kind.Kind + "'s " + match.ShowPath(p.path) }

// field returns the place's schema, which is nil if nothing is known of it.
func (p place) field() *match.Schema {
	schema, _ := p.schema.At(p.path)
	return schema
}

// subjects says which kinds the variables of an expression hold.
type subjects struct {
	// self has several if a step has patterns of several kinds.
	self []subject
	// lists has the calls of objects(), by their arguments.
	lists map[*expr.Expr]subject
	saved map[string][]subject
}

// places returns where the references lead. It leaves out those that lead to no object.
func (s subjects) places(references []expr.Reference) (places []place) {
	add := func(kinds []subject, path []string) {
		for _, kind := range kinds {
			places = append(places, place{kind, path})
		}
	}
	for _, r := range references {
		switch list, isList := s.lists[r.Kind]; {
		case r.Root == "self":
			add(s.self, r.Path)
		case r.Root == "saved" && len(r.Path) >= 2:
			add(s.saved[r.Path[0]], r.Path[2:])
		case isList && len(r.Path) >= 1:
			add([]subject{list}, r.Path[1:])
		}
	}
	return places
}

// check reports a field that the expression reads and its kind lacks, and a comparison that the schema decides in advance.
func (s subjects) check(e *expr.Expr, vars expr.Vars) error {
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

func (s subjects) checkReads(reads [][]expr.Reference) error {
	// A check is judged on each kind of self alone, so each of them must have the fields.
	if len(s.self) > 1 {
		for _, kind := range s.self {
			if err := (subjects{self: []subject{kind}, saved: s.saved}).checkReads(reads); err != nil {
				return err
			}
		}
		return nil
	}
	for _, read := range reads {
		err := anyPlace(s.places(read), func(p place) error {
			if err := p.schema.CheckPath(p.path); err != nil {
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
func prefixOf(reference expr.Reference, p place) string {
	if reference.Root == "saved" {
		return match.ShowPath(reference.Path[:min(len(reference.Path), 2)]) + "."
	}
	return p.kind.Kind + ": "
}

func (s subjects) checkComparison(c expr.Comparison, vars expr.Vars) error {
	var tests []func(*match.Schema) error
	places := s.places(c.Fields)
	for _, value := range c.Values(vars) {
		tests = append(tests, func(field *match.Schema) error {
			if c.Ordered || c.Partial {
				return field.CheckComparable(match.TypeOf(value))
			}
			return field.CheckEquatable(value)
		})
	}
	tests = append(tests, func(field *match.Schema) error { return field.CheckComparable(c.OtherType) })
	if others := s.places(c.OtherFields); len(others) == 1 && others[0].field() != nil {
		tests = append(tests, func(field *match.Schema) error { return field.CheckComparable(others[0].field().Type) })
	}
	for _, test := range tests {
		err := anyPlace(places, func(p place) error {
			if err := test(p.field()); err != nil {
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

// anyPlace returns an error only if the test fails for each of the places that a value may come from.
func anyPlace(places []place, test func(place) error) (err error) {
	for _, p := range slices.Backward(places) {
		err = test(p)
		if err == nil {
			break
		}
	}
	return err
}
