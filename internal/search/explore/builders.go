package explore

import (
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Lane names the objects of one history, so that several histories can run in one scenario.
// The zero Lane is for a history that has the scenario to itself.
type Lane struct{ suffix string }

// ID returns a scenario expression for the lane's ID, which is unique in the cluster.
func (l Lane) ID() string { return "${{ id }}" + l.suffix }

// Name makes a name unique in the cluster. Each cluster-scoped object needs such a name.
func (l Lane) Name(name string) string { return l.ID() + "-" + name }

// Namespace returns a scenario expression for the lane's namespace. Each namespaced object of an action must use it.
func (l Lane) Namespace() string { return "${{ namespace }}" + l.suffix }

// PlannedName returns the name that was given to Lane.Name, which must have no hyphen.
func PlannedName(name string) string { return name[strings.LastIndex(name, "-")+1:] }

// Map is a part of an Object.
type Map = map[string]any

// Object is a manifest or a pattern. Its methods change it and return it, so that calls can be chained.
type Object Map

// Any returns a pattern that selects all objects of a kind.
func Any(kind kube.Kind) Object {
	return Object{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind}
}

// Named returns an object that has only a kind and a name.
func Named(kind kube.Kind, name string) Object { return Any(kind).Set(name, "metadata", "name") }

// Set sets a field, and creates the maps that lead to it.
func (o Object) Set(value any, path ...string) Object {
	parent := Map(o)
	for _, key := range path[:len(path)-1] {
		if parent[key] == nil {
			parent[key] = Map{}
		}
		parent = parent[key].(Map)
	}
	parent[path[len(path)-1]] = value
	return o
}

// In puts the object into a lane's namespace.
func (o Object) In(lane Lane) Object { return o.Set(lane.Namespace(), "metadata", "namespace") }

// Label sets a label.
func (o Object) Label(key, value string) Object { return o.Set(value, "metadata", "labels", key) }

// Spec sets a field of the spec.
func (o Object) Spec(key string, value any) Object { return o.Set(value, "spec", key) }

// Status sets a field of the status.
func (o Object) Status(key string, value any) Object { return o.Set(value, "status", key) }

// Step is one step of a scenario.
type Step = scenario.StepSpec

// Apply returns a step that creates objects.
func Apply(objects ...any) Step { return Step{Apply: objects} }

// Patch returns a step that changes an object.
func Patch(patch Object) Step { return Step{Patch: scenario.Objects{patch}} }

// Always returns the Step of an action that is the same in every lane.
func Always(step Step) func(Lane) Step { return func(Lane) Step { return step } }

// Expect returns a step for Violation.Proof. The step waits for an object to match a pattern, and to satisfy the CEL check if one is given.
func Expect(name string, pattern Object, check string) Step {
	return Step{Name: name, Expect: scenario.Objects{pattern}, Check: check, Timeout: scenario.DurationOf(15 * time.Second)}
}

// ExpectCount is Expect for an exact number of objects.
func ExpectCount(name string, count int, pattern Object, check string) Step {
	step := Expect(name, pattern, check)
	step.Count = scenario.NumberOf(count)
	return step
}
