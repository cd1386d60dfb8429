package engine

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// absences watches the patterns of steps with neverExists, from their step until the scenario ends.
type absences struct {
	cache    *cache
	warnings *warnings
	// watching is set once there is such a step.
	watching bool

	// The cache's lock guards the other fields.

	// actions counts the steps that have changed something.
	actions int
	// violation is the first one.
	violation error
	// outdated has the patterns of holds whose objects a later step brought about.
	outdated []yamlfile.Pos
}

// watch demands that nothing has matched the assertion, and that nothing will.
//
// There is one exception. A hold has watched for its time, so it has shown something even if a later step removes
// the obstacle and a controller then makes the object. Only its neverExists is wrong, which is worth a warning.
func (w *absences) watch(step *scenario.Step, a *assertion) {
	w.watching = true
	actionsBefore := locked(w.cache, func() int { return w.actions })
	judge := func(object *kube.Object) {
		for _, t := range a.tallies {
			if w.violation != nil || !t.selects(object) || !a.judge(t, object).matches() {
				continue
			}
			if step.Verb == scenario.Hold && w.actions > actionsBefore && metav1.GetControllerOf(object) != nil {
				w.outdated = append(w.outdated, t.Pos)
				continue
			}
			message := fmt.Sprintf("the pattern at %s says neverExists, and %s matches it", t.Pos, kube.Describe(object))
			w.violation = breach{Failure: &hook.Failure{Message: message, Objects: []*kube.Object{object}}, step: step}
		}
	}
	start := func() {
		for _, scope := range a.scopes {
			for _, object := range w.cache.history[scope.Kind] {
				judge(object)
			}
			for _, object := range w.cache.objects[scope.Kind] {
				judge(object)
			}
		}
	}
	w.cache.listen(start, func(change kube.Change) { judge(change.Object) })
}

// noteAction is called before a step changes something.
func (w *absences) noteAction() {
	w.cache.Lock()
	defer w.cache.Unlock()
	w.actions++
}

func (w *absences) check() error {
	w.cache.Lock()
	defer w.cache.Unlock()
	for _, at := range w.outdated {
		w.warnings.add(at, "this hold says neverExists, and a controller made such an object after a later step; remove neverExists")
	}
	w.outdated = nil
	return w.violation
}

func (w *absences) stop() {
	w.cache.Lock()
	defer w.cache.Unlock()
	w.violation = nil
}
