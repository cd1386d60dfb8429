package explore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// subject is one fact of one object. The object lies in the history's namespace.
type subject struct {
	Fact
	name string
}

// state has the values of facts as JSON, which is CEL too.
type state map[subject]string

// factReader works out states.
type factReader map[Fact]*expr.Expr

func newFactReader(facts []Fact) (reader factReader, err error) {
	reader = factReader{}
	for _, fact := range facts {
		if reader[fact], err = expr.Compile(fact.Value); err != nil {
			return nil, err
		}
	}
	return reader, nil
}

func (r factReader) read(snapshot Snapshot) (state, error) {
	values := state{}
	for _, object := range snapshot {
		for fact, compiled := range r {
			if fact.Kind != object.GroupVersionKind() {
				continue
			}
			value, err := compiled.Eval(expr.Vars{"self": object.Object})
			if err != nil {
				return nil, fmt.Errorf("the %s of %s: %w", fact.About, object.GetName(), err)
			}
			text, err := json.Marshal(value)
			if err != nil {
				return nil, err
			}
			values[subject{fact, object.GetName()}] = string(text)
		}
	}
	return values, nil
}

// differences returns the subjects whose value in the other state is not this one's, in a fixed order.
func (s state) differences(other state) []subject {
	subjects := slices.DeleteFunc(slices.Collect(maps.Keys(s)), func(key subject) bool { return s[key] == other[key] })
	slices.SortFunc(subjects, func(a, b subject) int {
		// A unique value, such as a time, says the least about what happened.
		return cmp.Or(cmp.Compare(fmt.Sprint(a.Unique), fmt.Sprint(b.Unique)), cmp.Compare(a.About, b.About), cmp.Compare(a.name, b.name))
	})
	return subjects
}

func (s subject) String() string {
	return fmt.Sprintf("the %s of the %s %s", s.About, s.Kind.Kind, s.name)
}

func (s subject) pattern() string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}}", s.Kind.GroupVersion(), s.Kind.Kind, s.name)
}

// changedByRestart is a violation whose proof takes no side: either state may be the right one.
func changedByRestart(s subject) Violation {
	return Violation{
		Property: Restarts, Rule: "state-changes",
		before: Step{Name: s.String() + " is noted", YAML: fmt.Sprintf("expect: %s\nsave: before", s.pattern())},
		Proof: Step{
			Name: s.String() + " is as it was before the restart",
			YAML: fmt.Sprintf("hold: %s\ncheck: %s", s.pattern(), scalar(s.Value+" == "+strings.ReplaceAll(s.Value, "self", "saved.before[0]"))),
		},
	}
}

// neverAtRest is the violation of a fact that goes on changing. Its proof is that the value is the same twice, one pause apart.
func neverAtRest(s subject) Violation {
	violation := changedByRestart(s)
	violation.Property, violation.Rule, violation.Proof.Name = Progress, "never-at-rest", s.String()+" no longer changes"
	return violation
}

// disagreement is a violation whose proof passes on the real controller and fails on the fake.
func disagreement(s subject, real string) Violation {
	return Violation{Property: Agreement, Rule: "fake-disagrees", Proof: Step{
		Name: s.String() + " is as on the real controller",
		YAML: fmt.Sprintf("hold: %s\ncheck: %s", s.pattern(), scalar(s.Value+" == "+real)),
	}}
}
