package engine

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// ownWords are the keys and texts that a scenario writes, or expects to see. They are spelt as meant, even in a run in which they never occur.
type ownWords struct {
	scenario *scenario.Scenario
	vars     expr.Vars
	// byField is filled on first use, since most scenarios never ask. It goes by a field's own name,
	// because a label of a pod is written in the template of a Job.
	byField map[string]sets.Set[string]
}

func (o *ownWords) at(p place) []string {
	if o.byField == nil {
		o.byField = map[string]sets.Set[string]{}
		for _, step := range o.scenario.AllSteps() {
			o.addStep(step)
		}
	}
	return sets.List(o.byField[fieldName(p.kind.Kind, p.path)])
}

// addStep passes over what cannot be rendered, which happens in a step that this run leaves out.
func (o *ownWords) addStep(step *scenario.Step) {
	vars, err := o.scenario.VarsAt(step.Pos, step.Includes, o.vars)
	if err != nil {
		return
	}
	if count, err := step.Count.Eval(vars, anyCount); err != nil || count == 0 || step.Verb == scenario.Logs {
		return
	}
	for _, object := range step.Objects {
		body, _ := o.scenario.Render(object, vars)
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

// fieldName returns the last key of a path. An object's name goes by its kind, because a Job's name selects none of its pods.
func fieldName(kind string, path []string) string {
	if slices.Equal(path, []string{"metadata", "name"}) {
		return "name of " + kind
	}
	for _, key := range slices.Backward(path) {
		if key != match.Item && key != match.Each {
			return key
		}
	}
	return ""
}
