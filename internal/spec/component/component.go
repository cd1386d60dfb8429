// Package component says what the suite must know of a controller under test, on every target.
package component

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// ReleaseSetting is the setting, common to all components, that picks a version from the profile.
const ReleaseSetting = "release"

// Component describes one thing that scenarios can need.
type Component struct {
	Name string
	// Conflicts cannot share a control plane with it. Naming a conflict on one side is enough.
	Conflicts []string
	// Profile, Images and Params are defaults of the profile. After Resolve, Profile is the run's.
	Profile profile.Component
	Images  map[string]string
	Params  map[string]any
	// Adapt, if set, adjusts a copy of the descriptor to the run's profile.
	Adapt func(c *Component, to profile.Profile) error

	// Settings are the keys of `with`, and their values on a fake or process that was given none.
	Settings map[string]any
	// Configure writes the settings that were given into the controller's container.
	Configure func(container *corev1.Container, settings map[string]any)
	// Ledger is set for a controller that remembers deleted objects. On a shared one its
	// scenarios are disruptive, take turns, and end with a restart.
	Ledger bool
	// CostsMoney keeps its scenarios off a real cluster unless the profile opts in.
	CostsMoney bool

	Model   *sim.Model
	Process *Process

	// APIs must be served, and Profile.Deployment exist if it names one, for the component to count as installed.
	APIs []kube.Kind
	// Detect, if set, says what else is missing on a cluster, or returns "".
	Detect func(ctx context.Context, client *kube.Client, p profile.Profile) (missing string, err error)
	// Manifests, if set, returns objects of our own that are installed after those of Profile.Install.
	Manifests func(p profile.Profile) ([]*kube.Object, error)
	// Works, if set, is tried until it shows that the real controller does its job.
	Works func(ctx context.Context, probe Probe) error
	// Bystander annotates the namespaces of scenarios that do not need the component, to keep it out of them.
	Bystander map[string]string

	// Summaries say what golden files and timelines hold of its kinds.
	Summaries []Summary
	// Prepare, if set, runs before anything of a scenario that needs the component is created.
	Prepare func(ctx context.Context, scene *Scene) error
	// Dismantle, if set, removes in the right order what must go before a scenario's namespace does.
	// A sweep calls it too, with only the scene's Client, ID, Namespace and Wait.
	Dismantle  func(ctx context.Context, scene *Scene) error
	Validators map[string]Validator
}

// Summary turns objects of one kind into entries of the golden file.
type Summary struct {
	Kind kube.Kind
	// Settled returns the fields that are the same on every target, or nil to leave the object out.
	// "state" is drawn in the report's timeline, and "name" replaces a name that is not settled.
	Settled func(object *kube.Object) map[string]any
}

// Clashes reports whether two components cannot share a control plane.
func (c *Component) Clashes(other *Component) bool {
	return slices.Contains(c.Conflicts, other.Name) || slices.Contains(other.Conflicts, c.Name)
}

// SetEnv sets a container's variable, which then wins over any from a ConfigMap.
func SetEnv(container *corev1.Container, name, value string) {
	container.Env = slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name })
	container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
}
