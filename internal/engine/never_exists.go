package engine

import (
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// absences watches the patterns of steps with neverExists, from their step until the scenario ends.
type absences struct {
	cache *cache
	// watching is set once there is such a step.
	watching bool
	// violation is the first one. The cache's lock guards it.
	violation error
}

// watch demands that nothing has matched the assertion, and that nothing will.
func (w *absences) watch(step *scenario.Step, a *assertion) {
	w.watching = true
	judge := func(object *kube.Object) {
		for _, t := range a.tallies {
			if w.violation == nil && t.selects(object) && a.judge(t, object).matches() {
				message := fmt.Sprintf("the pattern at %s says neverExists, and %s matches it", t.Pos, kube.Describe(object))
				w.violation = breach{Failure: &hook.Failure{Message: message, Objects: []*kube.Object{object}}, step: step}
			}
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

func (w *absences) check() error {
	return locked(w.cache, func() error { return w.violation })
}

func (w *absences) stop() {
	w.cache.Lock()
	defer w.cache.Unlock()
	w.violation = nil
}
