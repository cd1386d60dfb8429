package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const (
	anyCount     = -1
	objectsShown = 5
)

// assertion is what an expect or hold demands. It judges each change alone, so that a step over
// many objects costs no more per change than one over few. Its methods need the sight's lock.
type assertion struct {
	view    *sight
	tallies []*tally
	count   int
	check   *expr.Expr
	vars    expr.Vars
	// current is set where a status from before the last change of the spec must not count.
	current bool

	sameName string
	same     map[types.UID]*kube.Object
	// selected counts the tallies that select each object, and kept those of the objects that are in same.
	selected map[types.UID]int
	kept     int
}

// tally is the verdicts on the objects that one pattern selects.
type tally struct {
	*selection
	verdicts            map[types.UID]verdict
	matching, undecided int
}

type verdict struct {
	object *kube.Object
	wrong  []string
	// undecided is set where the check failed to run. That must not count as "does not match".
	undecided bool
}

func (r *Run) newAssertion(step *scenario.Step) (*assertion, error) {
	a, err := r.assertAll(step.Objects)
	if err != nil {
		return nil, err
	}
	a.check, a.current = step.CheckExpr, step.Verb == scenario.Expect
	if a.count, err = step.Count.Eval(r.vars, anyCount); err != nil {
		return nil, fmt.Errorf("count: %w", err)
	}
	for _, t := range a.tallies {
		if a.count == 0 && !step.NeverExists {
			r.mustExist = append(r.mustExist, t.selection)
		}
		if err := checkFields(step.CheckExpr, t.schema, rootedAt("self")); err != nil {
			return nil, err
		}
	}
	if a.sameName = step.Same; a.sameName != "" {
		saved, ok := r.saved[step.Same].([]any)
		if !ok {
			return nil, fmt.Errorf("the step that saves %q was left out", step.Same)
		}
		a.same = map[types.UID]*kube.Object{}
		for _, fields := range saved {
			object := &kube.Object{Object: fields.(map[string]any)}
			a.same[object.GetUID()] = object
		}
	}
	return a, nil
}

func (r *Run) assertAll(patterns []scenario.Object) (*assertion, error) {
	selections, err := r.selections(patterns)
	a := &assertion{view: r.sight, count: anyCount, vars: maps.Clone(r.vars), selected: map[types.UID]int{}}
	for _, s := range selections {
		a.tallies = append(a.tallies, &tally{selection: s, verdicts: map[types.UID]verdict{}})
	}
	return a, err
}

func (a *assertion) scopes() (scopes []kube.Scope) {
	for _, t := range a.tallies {
		if !slices.Contains(scopes, t.scope) {
			scopes = append(scopes, t.scope)
		}
	}
	return scopes
}

// load judges the objects that exist already.
func (a *assertion) load() {
	for _, scope := range a.scopes() {
		for _, object := range a.view.objects[scope.Kind] {
			a.update(kube.Change{Object: object})
		}
	}
}

func (a *assertion) update(change kube.Change) {
	uid := change.Object.GetUID()
	for _, t := range a.tallies {
		if old, ok := t.verdicts[uid]; ok {
			a.add(t, old, -1)
			delete(t.verdicts, uid)
		}
		if !change.Deleted && t.selects(change.Object, a.view) {
			t.verdicts[uid] = a.judge(t, change.Object)
			a.add(t, t.verdicts[uid], 1)
		}
	}
}

func (a *assertion) add(t *tally, v verdict, sign int) {
	if v.undecided {
		t.undecided += sign
	} else if len(v.wrong) == 0 {
		t.matching += sign
	}
	uid := v.object.GetUID()
	before := a.selected[uid]
	if a.selected[uid] += sign; a.selected[uid] == 0 {
		delete(a.selected, uid)
	}
	if (before == 0 || before+sign == 0) && a.same[uid] != nil {
		a.kept += sign
	}
}

func (a *assertion) judge(t *tally, object *kube.Object) verdict {
	v := verdict{object: object, wrong: t.differences(object)}
	if a.current && (t.rest["status"] != nil || a.check != nil) && statusIsStale(object) {
		v.wrong, v.undecided = append(v.wrong, "status.observedGeneration: the controller has not seen the latest spec"), true
	}
	if len(v.wrong) > 0 || a.check == nil {
		return v
	}
	a.vars["self"] = object.Object
	switch holds, err := a.check.Bool(a.vars); {
	case err != nil:
		v.wrong, v.undecided = []string{"the check cannot be worked out (has() tests for a field): " + err.Error()}, true
	case !holds:
		v.wrong = []string{"the check is false: " + a.check.Source}
	}
	return v
}

// statusIsStale trusts only Kubernetes' own workload controllers to acknowledge every generation.
func statusIsStale(object *kube.Object) bool {
	return object.GroupVersionKind().Group == kube.Deployment.Group && kube.Field[int64](object, "status", "observedGeneration") < object.GetGeneration()
}

func (a *assertion) holds() bool {
	return a.isSame() && !slices.ContainsFunc(a.tallies, func(t *tally) bool { return !t.holds(a.count) })
}

func (a *assertion) isSame() bool {
	return a.same == nil || a.kept == len(a.same) && a.kept == len(a.selected)
}

func (t *tally) holds(count int) bool {
	if count == anyCount {
		return t.matching > 0 && t.matching == len(t.verdicts)
	}
	return t.matching == count && t.undecided == 0
}

// objects returns the selected objects whose verdict passes a test, by name.
func (a *assertion) objects(test func(verdict) bool) []*kube.Object {
	found := map[types.UID]*kube.Object{}
	for _, t := range a.tallies {
		for uid, v := range t.verdicts {
			if test(v) {
				found[uid] = v.object
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), byName)
}

// failure says what is wrong now.
func (a *assertion) failure(headline string) *hook.Failure {
	failure := &hook.Failure{}
	lines := []string{headline}
	for _, t := range a.tallies {
		if !t.holds(a.count) {
			lines = append(lines, t.describe(a.count, failure)...)
		}
	}
	if !a.isSame() {
		gone := slices.DeleteFunc(slices.SortedFunc(maps.Values(a.same), byName), func(o *kube.Object) bool { return a.selected[o.GetUID()] > 0 })
		added := a.objects(func(v verdict) bool { return a.same[v.object.GetUID()] == nil })
		lines = append(lines, fmt.Sprintf("  not the objects saved as %s: gone: %s; new: %s", a.sameName, names(gone), names(added)))
		failure.Objects = slices.Concat(failure.Objects, gone, added)
	}
	failure.Message = strings.Join(lines, "\n")
	return failure
}

func (t *tally) describe(count int, failure *hook.Failure) (lines []string) {
	switch {
	case len(t.verdicts) == 0:
		return []string{fmt.Sprintf("  there is no %s", t.selection)}
	case count != anyCount:
		lines = append(lines, fmt.Sprintf("  %s: want %d to match, got %d of %d", t.selection, count, t.matching, len(t.verdicts)))
	}
	tooMany := count != anyCount && t.matching > count
	shown := slices.DeleteFunc(slices.Collect(maps.Values(t.verdicts)), func(v verdict) bool { return tooMany != (len(v.wrong) == 0) })
	slices.SortFunc(shown, func(a, b verdict) int { return byName(a.object, b.object) })
	for i, v := range shown {
		if i == objectsShown {
			return append(lines, fmt.Sprintf("  and %d more", len(shown)-i))
		}
		failure.Objects = append(failure.Objects, v.object)
		if lines = append(lines, "  "+kube.Describe(v.object)); tooMany {
			lines[len(lines)-1] += " matches"
		}
		for _, wrong := range v.wrong {
			lines = append(lines, "    "+wrong)
		}
	}
	return lines
}

func names(objects []*kube.Object) string {
	if len(objects) == 0 {
		return "none"
	}
	var shown []string
	for _, object := range objects[:min(len(objects), objectsShown)] {
		shown = append(shown, object.GetKind()+" "+object.GetName())
	}
	if len(objects) > objectsShown {
		shown = append(shown, fmt.Sprintf("and %d more", len(objects)-objectsShown))
	}
	return strings.Join(shown, ", ")
}
