// Package sim runs fakes of controllers in worlds of their own, against a real API server.
package sim

import (
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Fake is a running controller. Stopping it discards the value, and with it all its memory.
type Fake interface {
	// Pass brings the world's objects one step closer to what they ask for.
	Pass(w *World)
}

// PassFunc is a fake without memory.
type PassFunc func(w *World)

// Pass calls the function.
func (f PassFunc) Pass(w *World) { f(w) }

// Model describes a fake.
type Model struct {
	Name string
	// ComparedWith is the release whose behaviour the fake was checked against.
	ComparedWith string
	// Real is the value of --real that runs the real controller. If it is empty, that is the fake's name, or all for a fake without Kinds.
	Real string
	// NeedsCluster is set if the real controller cannot run on this machine, so that a refusal must not advise --real.
	NeedsCluster bool
	// Kinds become CRDs.
	Kinds []CustomKind
	// Fields classifies the fields of built-in kinds. Those of custom kinds carry struct tags.
	Fields []Fields
	// Writes declares what the fake writes, for each kind that the real controller creates or writes a status to.
	// A step that looks for anything else in such a kind is refused.
	Writes []Writes
	// RefusedKinds would need a controller that the fake lacks.
	RefusedKinds []kube.Kind
	// RefusedUses lists, for the manual, what the fake refuses through Refuses and World.Refuse.
	RefusedUses []string
	// Refuses sees each new state of each object, even while the fake is stopped. It returns one of RefusedUses, or "".
	// It may be nil, and must not write.
	Refuses func(w *World, object *kube.Object) string
	// Caveat, which may be nil, says how another release would answer a lookup, given the world as it is. It returns "" for most.
	Caveat func(w *World, lookup hook.Lookup) string
	// Watches are the kinds whose changes give the fake a pass. None means all.
	Watches  []kube.Kind
	Faults   []*Fault
	Webhooks []Webhook
	// Finalizers has, by kind, the finalizer that the fake is sure to release when all of a scenario's objects are deleted.
	Finalizers map[kube.Kind]string
	// Objects are installed with its CRDs.
	Objects []*kube.Object
	// Settings are those of its component that the fake models. It refuses any other.
	Settings []string
	// Beside has the model that takes this one's place where another component, by its name, is real.
	Beside map[string]*Model
	// Start rebuilds the fake from the world's objects. An error is the controller exiting.
	Start func(w *World, settings map[string]any) (Fake, error)
}

// Stateless is the Start of a fake that has neither memory nor settings.
func Stateless(pass PassFunc) func(*World, map[string]any) (Fake, error) {
	return func(*World, map[string]any) (Fake, error) { return pass, nil }
}

// Fault is a misbehaviour that a fake can be switched to.
type Fault struct {
	Name string
	// Description is one sentence.
	Description string
	// Upstream names the bug, where there was one.
	Upstream string
}
