// Package assertion matches objects against the patterns and checks of a step, and explains a mismatch.
package assertion

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Spec is what an expect or a hold demands.
type Spec struct {
	Selections []*Selection
	// Without a Count, each pattern must select at least one object, and all of them must match.
	Count scenario.Count
	// Check may be nil. It is evaluated with Vars, and Subjects says which kinds it reads.
	Check    *expr.Expr
	Vars     expr.Vars
	Subjects Subjects
	// NeedsFreshStatus is set if an object must not match while its status is older than its spec.
	NeedsFreshStatus bool
	// Same, if it is not nil, holds exactly the objects that must be selected. SameName is the name under which they were saved.
	Same     []*kube.Object
	SameName string
	Secrets  *redact.Secrets
}

// Scopes returns the scopes that must be watched.
func (s Spec) Scopes() []kube.Scope { return ScopesOf(s.Selections) }

// Assertion tracks whether a Spec holds while objects change. It evaluates only the object that has changed,
// so a change costs no more in a step with many objects than in one with few. It is not safe for concurrent use.
type Assertion struct {
	Spec
	tallies []*tally
	same    sets.Set[types.UID]
	// selected counts, for each object, the patterns that select it. sameSelected counts the selected objects that are also in same.
	selected     map[types.UID]int
	sameSelected int
}

// tally has the results for the objects that one pattern selects.
type tally struct {
	*Selection
	results             map[types.UID]result
	matching, undecided int
}

type result struct {
	object *kube.Object
	wrong  []string
	// undecided is set if the object could not be evaluated. That must not count as "does not match".
	undecided bool
	// checked is set if the object matched the pattern, so the result comes from the check expression.
	checked bool
}

func (r result) matches() bool { return len(r.wrong) == 0 }

// New returns an assertion that has seen no object yet.
func New(spec Spec) *Assertion {
	spec.Vars = maps.Clone(spec.Vars)
	a := &Assertion{Spec: spec, same: kube.UIDs(spec.Same), selected: map[types.UID]int{}}
	for _, s := range spec.Selections {
		a.tallies = append(a.tallies, &tally{Selection: s, results: map[types.UID]result{}})
	}
	return a
}

// Load evaluates the objects that exist already.
func (a *Assertion) Load() {
	for _, t := range a.tallies {
		for _, object := range t.store.List(t.Scope.Kind) {
			a.update(t, kube.Change{Object: object})
		}
	}
}

// Update evaluates an object that has changed.
func (a *Assertion) Update(change kube.Change) {
	for _, t := range a.tallies {
		a.update(t, change)
	}
}

func (a *Assertion) update(t *tally, change kube.Change) {
	uid := change.Object.GetUID()
	if old, ok := t.results[uid]; ok {
		a.adjustCounts(t, old, -1)
		delete(t.results, uid)
	}
	if !change.Deleted && t.Selects(change.Object) {
		t.results[uid] = a.evaluate(t.Selection, change.Object)
		a.adjustCounts(t, t.results[uid], 1)
	}
}

// adjustCounts adds a result to the counts if delta is 1, and takes it out if delta is -1.
func (a *Assertion) adjustCounts(t *tally, r result, delta int) {
	if r.undecided {
		t.undecided += delta
	} else if r.matches() {
		t.matching += delta
	}
	uid := r.object.GetUID()
	before := a.selected[uid]
	after := before + delta
	if after == 0 {
		delete(a.selected, uid)
	} else {
		a.selected[uid] = after
	}
	if (before == 0 || after == 0) && a.same.Has(uid) {
		a.sameSelected += delta
	}
}

// Matches reports whether a pattern selects an object, and the object meets both the pattern and the check.
func (a *Assertion) Matches(s *Selection, object *kube.Object) bool {
	return s.Selects(object) && a.evaluate(s, object).matches()
}

func (a *Assertion) evaluate(s *Selection, object *kube.Object) result {
	r := result{object: object, wrong: s.Differences(object)}
	if a.NeedsFreshStatus && (s.Fields["status"] != nil || a.Check != nil) && statusIsStale(object) {
		r.wrong = append(r.wrong, "status.observedGeneration: the controller has not seen the latest spec")
		r.undecided = true
	}
	if !r.matches() || a.Check == nil {
		return r
	}
	r.checked = true
	a.Vars["self"] = object.Object
	switch holds, err := a.Check.Bool(a.Vars); {
	case err != nil:
		r.wrong = []string{"the check cannot be worked out (has() tests for a field): " + err.Error()}
		r.undecided = true
	case !holds:
		r.wrong = []string{"the check is false: " + a.Check.Source}
	}
	return r
}

// statusIsStale reports whether observedGeneration is behind. It covers only the apps group, because other controllers may not record every generation.
func statusIsStale(object *kube.Object) bool {
	return object.GroupVersionKind().Group == kube.Deployment.Group && kube.Field[int64](object, "status", "observedGeneration") < object.GetGeneration()
}

// Holds reports whether the assertion is true now.
func (a *Assertion) Holds() bool {
	return a.isSame() && !slices.ContainsFunc(a.tallies, func(t *tally) bool { return !t.holds(a.Count) })
}

func (a *Assertion) isSame() bool {
	return a.Same == nil || a.sameSelected == len(a.same) && a.sameSelected == len(a.selected)
}

func (t *tally) holds(count scenario.Count) bool {
	if !count.Given {
		return t.matching > 0 && t.matching == len(t.results)
	}
	return t.matching >= count.Min && t.matching+t.undecided <= count.Max
}

// Selected returns the selected objects, sorted by name.
func (a *Assertion) Selected() []*kube.Object { return a.objects(func(result) bool { return true }) }

// Matching returns the selected objects that match, sorted by name.
func (a *Assertion) Matching() []*kube.Object { return a.objects(result.matches) }

// FirstMatched returns the first pattern that an object matches, or nil.
func (a *Assertion) FirstMatched() *Selection {
	if i := slices.IndexFunc(a.tallies, func(t *tally) bool { return t.matching > 0 }); i >= 0 {
		return a.tallies[i].Selection
	}
	return nil
}

func (a *Assertion) objects(wanted func(result) bool) []*kube.Object {
	found := map[types.UID]*kube.Object{}
	for _, t := range a.tallies {
		for uid, r := range t.results {
			if wanted(r) {
				found[uid] = r.object
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), kube.ByName)
}
