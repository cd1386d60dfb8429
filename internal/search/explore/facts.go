package explore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// objectFact is one fact of one object. Its name is the one that the object has if its history runs alone.
type objectFact struct {
	Fact
	name string
	// isOwned is set if name is that of the object's owner.
	isOwned bool
}

// state has the value of each fact as JSON, so that a proof can use the text as a CEL literal.
type state map[objectFact]string

// factReader has the compiled expression of each fact.
type factReader map[Fact]*expr.Expr

func newFactReader(facts []Fact) (reader factReader, err error) {
	reader = factReader{}
	for _, fact := range facts {
		if reader[fact], err = expr.Compile(fmt.Sprintf("%s ? dyn(%s) : null", cmp.Or(fact.Only, "true"), fact.Value)); err != nil {
			return nil, err
		}
	}
	return reader, nil
}

// read returns the facts of the lane with this ID.
func (r factReader) read(snapshot Snapshot, id string) (state, error) {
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
			if value == nil {
				continue
			}
			text, err := json.Marshal(value)
			if err != nil {
				return nil, err
			}
			key := factOf(fact, object)
			key.name = strings.Replace(key.name, id, Lane{}.ID(), 1)
			values[key] = string(text)
		}
	}
	return values, nil
}

func factOf(fact Fact, object *kube.Object) objectFact {
	if owner := kube.OwnerOf(object); fact.ByOwner && owner != nil {
		return objectFact{fact, owner.Name, true}
	}
	return objectFact{Fact: fact, name: object.GetName()}
}

// differences returns the facts that have another value in the other state, in a fixed order.
func (s state) differences(other state) []objectFact {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(s)), func(key objectFact) bool { return s[key] == other[key] })
	slices.SortFunc(keys, func(a, b objectFact) int {
		// A unique value, such as a time, says the least about what happened, so it comes last.
		return cmp.Or(cmp.Compare(fmt.Sprint(a.Unique), fmt.Sprint(b.Unique)), cmp.Compare(a.About, b.About), cmp.Compare(a.name, b.name))
	})
	return keys
}

func (f objectFact) String() string {
	if f.isOwned {
		return fmt.Sprintf("the %s of the %s of %s", f.About, f.Kind.Kind, f.name)
	}
	return fmt.Sprintf("the %s of the %s %s", f.About, f.Kind.Kind, strings.TrimPrefix(f.name, Lane{}.Name("")))
}

// pattern matches the object. If it is known by its owner, the pattern selects all objects of its kind, so a step needs a count of 1.
func (f objectFact) pattern() Object {
	if f.isOwned {
		return Any(f.Kind).Set([]Map{{"name": f.name}}, "metadata", "ownerReferences")
	}
	return Named(f.Kind, f.name)
}

// changedByRestart returns the violation for a fact that a restart changed. Its proof only compares the two values, because either may be the right one.
func changedByRestart(f objectFact) Violation {
	save, proof := &Step{Name: f.String() + " is noted", Expect: scenario.Objects{f.pattern()}, Save: "before"}, Step{
		Name: f.String() + " is as it was before the restart", Hold: scenario.Objects{f.pattern()},
	}
	before := "saved.before[0]"
	if f.isOwned {
		save.Count, proof.Count = scenario.NumberOf(1), scenario.NumberOf(1)
		before = fmt.Sprintf("saved.before.filter(o, o.metadata.?ownerReferences.orValue([]).exists(r, r.name == %q))[0]", f.name)
	}
	proof.Check = f.Value + " == " + selfVariable.ReplaceAllLiteralString(f.Value, before)
	return Violation{Property: Restarts, Rule: cmp.Or(f.Rule, "state-changes"), save: save, Proof: proof}
}

var selfVariable = regexp.MustCompile(`\bself\b`)

// neverAtRest returns the violation for a fact that keeps changing. Its proof expects the same value before and after the scenario's pause.
func neverAtRest(f objectFact) Violation {
	violation := changedByRestart(f)
	violation.Property, violation.Rule, violation.Proof.Name = Progress, "never-at-rest", f.String()+" no longer changes"
	return violation
}

// disagreement returns a violation whose proof passes on the real controller and fails on the fake.
func disagreement(f objectFact, real string) Violation {
	return Violation{Property: Agreement, Rule: "fake-disagrees", Proof: Step{
		Name: f.String() + " is as on the real controller", Hold: scenario.Objects{f.pattern()}, Check: f.Value + " == " + real,
	}}
}
