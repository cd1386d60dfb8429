package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// anyCount is the count of a step that gives none: each pattern must select something, and all of it must match.
const anyCount = -1

// assertion is what an expect or hold demands. It judges each change alone, so that a change costs
// no more in a step over many objects than in one over few. Its methods need the cache's lock.
type assertion struct {
	tallies  []*tally
	scopes   []kube.Scope
	count    int
	check    *expr.Expr
	vars     expr.Vars
	subjects subjects
	// needsFreshStatus is set if a status from before the last change of the spec must not count.
	needsFreshStatus bool

	// same has the saved objects, under sameName, that must be exactly the selected ones.
	sameName string
	same     map[types.UID]*kube.Object
	// selected counts the tallies that select each object.
	selected map[types.UID]int
	// sameSelected counts the selected objects that are in same.
	sameSelected int
}

// blank returns the same assertion before it has seen any object.
func (a *assertion) blank() *assertion {
	blank := *a
	blank.tallies, blank.selected, blank.sameSelected = nil, map[types.UID]int{}, 0
	for _, t := range a.tallies {
		blank.tallies = append(blank.tallies, &tally{selection: t.selection, verdicts: map[types.UID]verdict{}})
	}
	return &blank
}

// tally has the verdicts on the objects that one pattern selects.
type tally struct {
	*selection
	verdicts            map[types.UID]verdict
	matching, undecided int
}

type verdict struct {
	object *kube.Object
	wrong  []string
	// undecided is set if the object could not be judged. That must not count as "does not match".
	undecided bool
	// checked is set if the object matched the pattern, so that the check decided.
	checked bool
}

func (v verdict) matches() bool { return len(v.wrong) == 0 }

// load judges the objects that exist already.
func (a *assertion) load(cache *cache) {
	for _, scope := range a.scopes {
		for _, object := range cache.objects[scope.Kind] {
			a.update(kube.Change{Object: object})
		}
	}
}

func (a *assertion) update(change kube.Change) {
	uid := change.Object.GetUID()
	for _, t := range a.tallies {
		if old, ok := t.verdicts[uid]; ok {
			a.adjustCounts(t, old, -1)
			delete(t.verdicts, uid)
		}
		if !change.Deleted && t.selects(change.Object) {
			t.verdicts[uid] = a.judge(t, change.Object)
			a.adjustCounts(t, t.verdicts[uid], 1)
		}
	}
}

// adjustCounts adds a verdict to the counts if delta is 1, and takes it out if delta is -1.
func (a *assertion) adjustCounts(t *tally, v verdict, delta int) {
	if v.undecided {
		t.undecided += delta
	} else if v.matches() {
		t.matching += delta
	}
	uid := v.object.GetUID()
	before := a.selected[uid]
	after := before + delta
	if after == 0 {
		delete(a.selected, uid)
	} else {
		a.selected[uid] = after
	}
	if (before == 0 || after == 0) && a.same[uid] != nil {
		a.sameSelected += delta
	}
}

func (a *assertion) judge(t *tally, object *kube.Object) verdict {
	v := verdict{object: object, wrong: t.differences(object)}
	if a.needsFreshStatus && (t.fields["status"] != nil || a.check != nil) && statusIsStale(object) {
		v.wrong = append(v.wrong, "status.observedGeneration: the controller has not seen the latest spec")
		v.undecided = true
	}
	if !v.matches() || a.check == nil {
		return v
	}
	v.checked = true
	a.vars["self"] = object.Object
	switch holds, err := a.check.Bool(a.vars); {
	case err != nil:
		v.wrong = []string{"the check cannot be worked out (has() tests for a field): " + err.Error()}
		v.undecided = true
	case !holds:
		v.wrong = []string{"the check is false: " + a.check.Source}
	}
	return v
}

// statusIsStale looks only at the kinds of the group apps, because other controllers may not acknowledge every generation.
func statusIsStale(object *kube.Object) bool {
	return object.GroupVersionKind().Group == kube.Deployment.Group && kube.Field[int64](object, "status", "observedGeneration") < object.GetGeneration()
}

func (a *assertion) holds() bool {
	return a.isSame() && !slices.ContainsFunc(a.tallies, func(t *tally) bool { return !t.holds(a.count) })
}

func (a *assertion) isSame() bool {
	return a.same == nil || a.sameSelected == len(a.same) && a.sameSelected == len(a.selected)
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
	var objects []*kube.Object
	lines := []string{headline}
	for _, t := range a.tallies {
		if !t.holds(a.count) {
			text, shown := a.describe(t)
			lines = append(lines, text...)
			objects = append(objects, shown...)
		}
	}
	if !a.isSame() {
		gone := slices.DeleteFunc(slices.SortedFunc(maps.Values(a.same), byName), func(o *kube.Object) bool { return a.selected[o.GetUID()] > 0 })
		added := a.objects(func(v verdict) bool { return a.same[v.object.GetUID()] == nil })
		lines = append(lines, fmt.Sprintf("  not the objects saved as %s: gone: %s; new: %s", a.sameName, names(gone), names(added)))
		objects = slices.Concat(objects, gone, added)
	}
	return &hook.Failure{Message: strings.Join(lines, "\n"), Objects: objects}
}

// describe lists the objects that do not match or, if too many match, those that do.
func (a *assertion) describe(t *tally) (lines []string, shown []*kube.Object) {
	count := a.count
	if len(t.verdicts) == 0 {
		return []string{fmt.Sprintf("  there is no %s%s", t.selection, t.suggestion())}, nil
	}
	if count != anyCount {
		lines = append(lines, fmt.Sprintf("  %s: want %d to match, got %d of %d", t.selection, count, t.matching, len(t.verdicts)))
	}
	tooMany := count != anyCount && t.matching > count
	verdicts := slices.DeleteFunc(slices.Collect(maps.Values(t.verdicts)), func(v verdict) bool { return v.matches() != tooMany })
	slices.SortFunc(verdicts, func(a, b verdict) int { return byName(a.object, b.object) })
	for _, v := range verdicts[:min(len(verdicts), objectsShown)] {
		shown = append(shown, v.object)
		line := "  " + kube.Describe(v.object)
		if tooMany {
			line += " matches"
		}
		lines = append(lines, line)
		for _, wrong := range v.wrong {
			lines = append(lines, "    "+wrong)
		}
		if v.checked {
			seen := valuesSeen{check: a.check, subjects: a.subjects, secrets: t.cache.secrets}
			for _, value := range slices.Concat(seen.fields(v.object, "self"), seen.operands(a.vars.With("self", v.object.Object))) {
				lines = append(lines, "      "+value)
			}
		}
	}
	if len(verdicts) > objectsShown {
		lines = append(lines, fmt.Sprintf("  and %d more", len(verdicts)-objectsShown))
	}
	return lines, shown
}
