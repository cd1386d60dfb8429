// Package explore generates random sequences of actions, called histories, and checks the cluster after each action. It shrinks a failing history to a
// scenario. The package is independent of any component: a Stack supplies the actions and the properties.
package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Stack describes one way to explore a component. A component can have several, which take turns.
type Stack struct {
	Component string
	// Needs has the other components that its histories need.
	Needs []string
	// Real is set if no fake models its actions. It then runs only on the real controller.
	Real bool
	// Configure, which may be nil, returns the step that starts the component with the settings that the histories in these lanes need.
	Configure func([]Lane) Step
	// Lanes is how many histories can run in parallel without affecting each other.
	Lanes int
	// Quiet is how long all facts must stay unchanged for a history to be at rest.
	Quiet time.Duration
	// Grace is how long a violation must last before it counts, because a controller may be briefly wrong while it converges.
	Grace time.Duration
	// Length is the number of actions in a history, without its set-up and its disruptions.
	Length int

	// Generate returns the set-up of a history, and a function that returns its next action on each call.
	Generate func(random *rand.Rand) (setup []Action, next func() Action)
	// Disruptions returns actions that affect all lanes, such as a restart. The explorer inserts them into every history, in this order.
	// If the last of several restarts is also the last disruption, it ends the history, so that a restart follows each action.
	Disruptions func(random *rand.Rand) []Action

	// Kinds are the kinds of objects that Check and Facts read.
	Kinds []kube.Kind
	Facts []Fact
	// Busy is a subset of Kinds. Any change to such an object restarts the Quiet time, even if no fact changes.
	Busy []kube.Kind
	// HasTimers, which may be nil, reports whether the facts of a snapshot may still change as time passes. A restart is then not blamed for a change.
	HasTimers func(Snapshot) bool
	// Check returns the violations in the snapshot now. before is the snapshot from the last time that the history was at rest.
	Check func(before, now Snapshot) ([]Violation, error)
}

// Action is a step that changes something.
type Action struct {
	// Kind describes the action in a word or two, such as edit-flavor. It becomes part of a finding's name.
	Kind string
	// Name is the name of its step.
	Name string
	// Step builds its step. Shrinking plays an action again in other lanes, so Step must not draw random numbers.
	Step func(Lane) Step
	// Makes names what this action creates, and Uses names what it needs from earlier actions. When shrinking removes an action, it also removes the actions
	// that use what that action makes.
	Makes string
	Uses  []string
	// IsOptional is set for a write that the cluster may refuse, or that may find no object, depending on what the controller has done.
	// The action is then left out of its history.
	IsOptional bool

	inSetup, shared bool
}

func (a *Action) in(lane Lane) Step {
	step := a.Step(lane)
	step.Name = a.Name
	return step
}

// Restart is the Kind of an action that restarts the component and changes nothing else. It must change no fact.
const Restart = "restart"

// RestartOf returns an action that kills and restarts a component. If timeout is nil, the profile's timeout applies.
func RestartOf(component string, timeout *scenario.Duration) Action {
	return Action{Kind: Restart, Name: component + " is killed and started", Step: Always(Step{Restart: component, Kill: true, Timeout: timeout})}
}

// TimePasses returns an action that only waits, for longer than the short timeouts and backoffs that histories set.
func TimePasses() Action {
	return Action{Kind: "wait", Name: "half a minute passes", Step: Always(Step{Hold: namespaceOf(Lane{}), For: scenario.DurationOf(30 * time.Second)})}
}

// NodeFailure returns the failure of a node and its recovery.
func NodeFailure() []Action {
	setFailed := func(failed bool) func(Lane) Step {
		return Always(Step{Node: &scenario.NodeChange{Name: "${{ nodes[0].name }}", Failed: &failed}})
	}
	return []Action{
		{Kind: "fail-node", Makes: "failure", Name: "a node fails", Step: setFailed(true)},
		{Kind: "recover-node", Uses: []string{"failure"}, Name: "it recovers", Step: setFailed(false)},
	}
}

// Fact is a value that is computed from each object of a kind. The cluster is at rest when no fact changes.
type Fact struct {
	Kind kube.Kind
	// About names the fact in messages, as in "the suspension of the Job a".
	About string
	// Value is a CEL expression in which self is the object. Its result must not contain the lane's ID.
	Value string
	// Only, if not empty, is a CEL condition. Other objects do not have the fact.
	Only string
	// Rule names the violation if a restart changes the fact. The default is state-changes.
	Rule string
	// Unique is set for a value that differs from run to run, such as a time. It is not compared with the fake's.
	Unique bool
	// ByOwner is set for a kind whose objects may have generated names. Such an object is known by the name of its controller, if it has one.
	ByOwner bool
}

// Snapshot is one history's objects at one moment.
type Snapshot []*kube.Object

// Of returns the objects of one kind.
func (s Snapshot) Of(kind kube.Kind) []*kube.Object {
	return lists.Filter(s, func(object *kube.Object) bool { return object.GroupVersionKind() == kind })
}

// Named returns one object, or nil.
func (s Snapshot) Named(kind kube.Kind, name string) *kube.Object {
	return lists.Find(s, func(object *kube.Object) bool { return object.GetName() == name && object.GroupVersionKind() == kind })
}

// All converts the objects of one kind.
func All[T any](snapshot Snapshot, kind kube.Kind) (typed []*T, _ error) {
	for _, object := range snapshot.Of(kind) {
		converted, err := kube.Typed[T](object)
		if err != nil {
			return nil, err
		}
		typed = append(typed, converted)
	}
	return typed, nil
}

// Property is a category of rules.
type Property string

// The properties. The explorer itself checks the last two.
const (
	Safety     Property = "safety"
	Accounting Property = "books"
	Progress   Property = "progress"
	Restarts   Property = "restart"
	Agreement  Property = "agreement"
)

// Violation is a broken rule.
type Violation struct {
	Property Property
	// Rule says what is wrong in a few hyphenated words, such as over-quota. It must not name an object.
	Rule string
	// HasWholeName is set if the Rule tells this defect from others. The last action is then no part of the finding's name.
	HasWholeName bool
	// Proof is a step that expects the correct state, written for the zero Lane. Its name states what should have been true.
	Proof Step

	// save, which may be nil, is a step that saves an earlier state for the proof to compare with.
	save *Step
}

// Broken returns a single violation whose rule is its whole name.
func Broken(property Property, rule string, proof Step) []Violation {
	return []Violation{{Property: property, Rule: rule, HasWholeName: true, Proof: proof}}
}

// Pick returns one of the choices.
func Pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// Choice is a possible next action, with its relative probability. Make returns false if the action is not possible now.
type Choice struct {
	Weight int
	Make   func() (Action, bool)
}

// OnAny returns the choice to act on a random element of a list, as the list is at that moment. act returns false if it does not suit that element.
func OnAny[T any](random *rand.Rand, list *[]T, weight int, act func(T) (Action, bool)) Choice {
	return Choice{Weight: weight, Make: func() (Action, bool) {
		if len(*list) == 0 {
			return Action{}, false
		}
		return act(Pick(random, *list...))
	}}
}

// Choose picks weighted choices at random until one is possible, and returns its action. At least one choice must always be possible.
func Choose(random *rand.Rand, choices ...Choice) Action {
	weighted := lists.FlatMap(choices, func(choice Choice) []Choice { return slices.Repeat([]Choice{choice}, choice.Weight) })
	for {
		if action, can := Pick(random, weighted...).Make(); can {
			return action
		}
	}
}

// Take removes one element of a list at random.
func Take[T any](random *rand.Rand, list *[]T) (taken T, found bool) {
	if len(*list) == 0 {
		return taken, false
	}
	i := random.IntN(len(*list))
	taken = (*list)[i]
	*list = slices.Delete(*list, i, i+1)
	return taken, true
}
