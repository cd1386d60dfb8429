// Package sim runs fake controllers against a real API server. A World is one set of fakes, with their objects and their clock.
package sim

import (
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Fake is a running controller. Each call is one pass, which reconciles all of its objects.
// Stopping the fake discards the function, and with it all its in-memory state.
type Fake func(w *World)

// Model describes a fake.
type Model struct {
	Name string
	// ComparedWith is the release whose behaviour the fake was checked against.
	ComparedWith string
	// Real is the value of --real that runs the real controller. The default is the fake's name, or "all" for a fake without Kinds.
	Real string
	// NeedsCluster is set if the real controller cannot run on this machine, so that a refusal must not advise --real.
	NeedsCluster bool
	// Kinds are the fake's custom kinds. Their CRDs are generated from the Go types.
	Kinds []CustomKind
	// Fields says which fields of built-in kinds are modelled, ignored or refused. For custom kinds, struct tags say this.
	Fields []Fields
	// Writes declares what the fake writes, for each kind that the real controller creates or writes a status to.
	// A step that looks for anything else in such a kind is refused.
	Writes []Writes
	// RefusedKinds are the kinds that the fake refuses, because they need a controller that it lacks.
	RefusedKinds []kube.Kind
	// RefusedUses lists what the fake refuses through Refuses and World.Refuse. The manual shows this list.
	RefusedUses []string
	// Refuses, if set, is called with each new state of each object, even while the fake is stopped. It returns one of RefusedUses, or "".
	// It must not write.
	Refuses func(w *World, object *kube.Object) string
	// Caveat, if set, describes how another release would answer a lookup in the world's current state. It returns "" if there is no difference.
	Caveat func(w *World, lookup hook.Lookup) string
	// Watches are the kinds whose changes trigger a pass. If it is empty, all kinds do.
	Watches  []kube.Kind
	Faults   []*Fault
	Webhooks []Webhook
	// Finalizers maps a kind to the finalizer that the fake is guaranteed to remove once all of a scenario's objects are deleted.
	Finalizers map[kube.Kind]string
	// Objects are installed together with the fake's CRDs.
	Objects []*kube.Object
	// Settings are the settings of its component that the fake models. It refuses any other.
	Settings []string
	// WhenReal maps the name of another component to the model that replaces this one when that component is real.
	WhenReal map[string]*Model
	// Start builds the fake's state from the world's objects. An error simulates an exit of the controller.
	Start func(w *World, settings map[string]any) (Fake, error)
}

// Stateless returns the Start function of a fake that has neither state nor settings.
func Stateless(pass Fake) func(*World, map[string]any) (Fake, error) {
	return func(*World, map[string]any) (Fake, error) { return pass, nil }
}

// Fault is a bug that can be switched on in a fake.
type Fault struct {
	Name string
	// Description is one sentence.
	Description string
	// Upstream names the real bug, if there was one.
	Upstream string
}
