package vacuity

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// writtenWords are the keys and strings that a scenario writes, or expects to see. They are not typos, even if they never occur in this run.
type writtenWords struct {
	scenario *scenario.Scenario
	vars     expr.Vars
	// byField maps a field name to its words. It is filled on first use, because most scenarios never need it.
	// The key is only the last element of the path, because the same field, such as a pod's label, has a different path inside a Job's template.
	byField map[string]sets.Set[string]
	// inChecks holds the string literals in the scenario's checks. absent holds the kinds and names in its patterns with count: 0.
	inChecks, absent []string
}

func (o *writtenWords) at(p assertion.Place) []string { return o.in(fieldName(p.Kind.Kind, p.Path)) }

// in returns the words of one field, by the name that fieldName gives it.
func (o *writtenWords) in(field string) []string {
	o.load()
	return sets.List(o.byField[field])
}

// where returns the words of each field whose name, as fieldName gives it, passes a test.
func (o *writtenWords) where(wanted func(field string) bool) (words []string) {
	o.load()
	for _, field := range slices.Sorted(maps.Keys(o.byField)) {
		if wanted(field) {
			words = append(words, sets.List(o.byField[field])...)
		}
	}
	return words
}

// expects reports whether one of the scenario's patterns or checks looks for one of these reasons.
func (o *writtenWords) expects(reasons []string) bool {
	looksFor := append(o.in("reason"), o.inChecks...)
	return slices.ContainsFunc(reasons, func(reason string) bool { return slices.Contains(looksFor, reason) })
}

// saysAbsent reports whether a pattern with count: 0 names this object.
func (o *writtenWords) saysAbsent(kind, name string) bool {
	o.load()
	return slices.Contains(o.absent, kind+" "+name)
}

func (o *writtenWords) load() {
	if o.byField != nil {
		return
	}
	o.byField = map[string]sets.Set[string]{}
	for _, step := range o.scenario.AllSteps() {
		o.addStep(step)
	}
}

// addStep records the words of a step. It ignores templates that cannot be rendered, which can occur in a step that this run skips.
func (o *writtenWords) addStep(step *scenario.Step) {
	vars, err := o.scenario.VarsAt(step.Pos, step.Includes, o.vars)
	if err != nil {
		return
	}
	count, err := step.Count.Count(vars)
	if err != nil || step.Verb == scenario.Logs {
		return
	}
	if step.CheckExpr != nil && !count.AllowsNone() {
		o.inChecks = append(o.inChecks, step.CheckExpr.Quoted()...)
	}
	for _, object := range step.Objects {
		// Render only the first iteration of a repeat, because the names in the other iterations differ only in a number.
		body, _ := o.scenario.Render(object, vars.With("index", int64(0)))
		if pattern := (&kube.Object{Object: body}); count.IsNone() {
			o.absent = append(o.absent, pattern.GetKind()+" "+pattern.GetName())
		}
		if count.AllowsNone() {
			continue
		}
		for _, word := range match.WordsOf(body) {
			if word.Absent {
				continue
			}
			name := fieldName(fmt.Sprint(body["kind"]), word.Path)
			if o.byField[name] == nil {
				o.byField[name] = sets.New[string]()
			}
			o.byField[name].Insert(word.Text)
		}
	}
}

// nameOf is the prefix that fieldName gives metadata.name.
const nameOf = "name of "

// fieldName returns the last key of a path. For metadata.name it includes the kind, because a Job's name is not the name of any of its pods.
func fieldName(kind string, path []string) string {
	if slices.Equal(path, []string{"metadata", "name"}) {
		return nameOf + kind
	}
	for _, key := range slices.Backward(path) {
		if key != match.Item && key != match.Each {
			return key
		}
	}
	return ""
}
