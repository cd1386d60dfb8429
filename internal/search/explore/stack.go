// Package explore invents histories of a cluster, judges the cluster after each action, and shrinks what it finds to a scenario.
// It knows no component. A Stack supplies the actions and the properties.
package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Stack is what the explorer knows of one component.
type Stack struct {
	Component string
	// Lanes is how many histories can run side by side without meeting, each in a namespace and with an id of its own.
	Lanes int
	// Quiet is how long no fact must change for a history to be at rest.
	Quiet time.Duration
	// Patience is how long a violation must last to count. A controller may be wrong for a moment on its way to rest.
	Patience time.Duration
	// Length is the number of a history's own actions after its set-up.
	Length int

	// Invent returns the set-up of a history, and a function that gives its next action each time.
	Invent func(random *rand.Rand) (setup []Action, next func() Action)
	// Disturb returns actions that all lanes feel, such as a restart. The explorer spreads them over the histories, in this order.
	Disturb func(random *rand.Rand) []Action

	// Kinds are those that Judge and Facts read.
	Kinds []kube.Kind
	Facts []Fact
	// Busy are those of the Kinds of which any change puts off the rest, also one that changes no fact.
	Busy []kube.Kind
	// Judge returns what is wrong now. Before is the state at the last rest.
	Judge func(before, now Snapshot) ([]Violation, error)
}

// Step is one step of a scenario.
type Step struct {
	Name string
	// YAML is its verb and options. Each object names its namespace as ${{ namespace }}, and each cluster-wide name begins with ${{ id }}.
	YAML string
}

// Action is a step that changes something.
type Action struct {
	Step
	// Kind says in a word or two what it does, such as edit-flavor. It becomes part of a finding's name.
	Kind string
	// Makes names what later actions may need, and Uses what this one needs. Shrinking leaves no action without what it uses.
	Makes string
	Uses  []string

	inSetup, shared bool
}

// Restart is the Kind of an action that restarts the component and changes nothing else. No fact may change by it.
const Restart = "restart"

// RestartOf returns such an action.
func RestartOf(component string) Action {
	return Action{Kind: Restart, Step: Step{Name: component + " is killed and started", YAML: "restart: " + component + "\nkill: true"}}
}

// NodeFailure returns the failure of a node and its recovery.
func NodeFailure() []Action {
	return []Action{
		{Kind: "fail-node", Makes: "failure", Step: Step{Name: "a node fails", YAML: `node: {name: "${{ nodes[0].name }}", failed: true}`}},
		{Kind: "recover-node", Uses: []string{"failure"}, Step: Step{Name: "it recovers", YAML: `node: {name: "${{ nodes[0].name }}", failed: false}`}},
	}
}

// Fact is something about each object of a kind that no longer changes at rest.
type Fact struct {
	Kind kube.Kind
	// About completes "the ... of the Job a".
	About string
	// Value is CEL over self. It must not hold the id.
	Value string
	// Unique is set for a value that differs from run to run, such as a time. It is not compared with the fake's.
	Unique bool
}

// Snapshot is one history's objects at one moment.
type Snapshot []*kube.Object

// All converts the objects of one kind.
func All[T any](snapshot Snapshot, kind kube.Kind) (typed []*T, _ error) {
	for _, object := range snapshot {
		if object.GroupVersionKind() != kind {
			continue
		}
		converted, err := kube.Typed[T](object)
		if err != nil {
			return nil, err
		}
		typed = append(typed, converted)
	}
	return typed, nil
}

// Property is a kind of promise.
type Property string

// The properties. The explorer itself judges the last two.
const (
	Safety    Property = "safety"
	Books     Property = "books"
	Progress  Property = "progress"
	Restarts  Property = "restart"
	Agreement Property = "agreement"
)

// Violation is a broken promise.
type Violation struct {
	Property Property
	// Rule says what is wrong in a few words with hyphens, and names no object.
	Rule string
	// Proof is a step that demands the right state. Its name is the sentence that should have been true.
	Proof Step

	// before, which may be empty, is a step that the proof needs before the last action.
	before Step
}

// Pick returns one of the choices.
func Pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// Choice is a way to go on, with its share of the chances. Make returns false if it cannot act now.
type Choice struct {
	Weight int
	Make   func() (Action, bool)
}

// Choose draws choices until one can act. One of them must always be able to.
func Choose(random *rand.Rand, choices ...Choice) Action {
	var lots []Choice
	for _, choice := range choices {
		lots = append(lots, slices.Repeat([]Choice{choice}, choice.Weight)...)
	}
	for {
		if action, can := Pick(random, lots...).Make(); can {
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
