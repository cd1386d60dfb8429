package cluster

import (
	"context"
	"maps"
	"slices"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	fakekubernetes "github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Config holds the settings of a run that all targets need.
type Config struct {
	Run        string
	Profile    profile.Profile
	Components component.Set
	Hooks      hook.Registry
	// Fakes has the fake of each component that has one, by the component's name.
	Fakes map[string]*sim.Model
	// CRDs are the extra CRDs of a downstream suite. They are installed on each control plane that the run creates.
	CRDs []*kube.Object
	// KeepLog saves a log that belongs to no scenario in the artifacts directory, and returns its path. It may be nil.
	KeepLog func(name string, log []byte) (path string, _ error)
	// KeepCoverage saves the coverage profile of a cluster's controllers. It may be nil.
	KeepCoverage func(profile []byte) error
	// SweepCommand is the shell command that removes what the run leaves on its cluster. Messages suggest this command to the user.
	SweepCommand string
	// DryRun makes a sweep list what it would do, and change nothing.
	DryRun bool
}

// Models returns the fakes of Kubernetes, and then those of the components.
func (c Config) Models() []*sim.Model {
	return slices.Concat(fakekubernetes.Controllers, c.fakesOf(c.Components.Components))
}

// Faults returns all faults, keyed by COMPONENT/NAME.
func (c Config) Faults() map[string]*sim.Fault {
	faults := map[string]*sim.Fault{}
	for _, model := range c.Models() {
		for _, fault := range model.Faults {
			faults[model.Name+"/"+fault.Name] = fault
		}
	}
	return faults
}

// Vocabulary returns the components, faults, validators and kinds that scenarios may refer to.
func (c Config) Vocabulary() scenario.Vocabulary {
	known := scenario.Vocabulary{
		Components:    map[string][]string{},
		Controllers:   map[string][]string{},
		CheckSettings: c.Components.CheckSettings,
		Faults:        slices.Sorted(maps.Keys(c.Faults())),
		Validators:    slices.Sorted(maps.Keys(c.Hooks.Validators())),
		Types:         maps.Clone(scheme.Scheme.AllKnownTypes()),
	}
	for _, each := range c.Components.Components {
		known.Components[each.Name], known.Controllers[each.Name] = each.Needs, each.ControllerNames()
	}
	for _, kind := range c.customKinds(c.Components.Components) {
		known.Types[kind.Kind] = kind.Type
	}
	return known
}

func (c Config) faultsNamed(names []string) []*sim.Fault {
	return lists.Map(names, func(name string) *sim.Fault { return c.Faults()[name] })
}

func (c Config) fakesOf(components []*component.Component) (models []*sim.Model) {
	for _, each := range components {
		if model := c.Fakes[each.Name]; model != nil {
			models = append(models, model)
		}
	}
	return models
}

// customKinds returns the kinds of the components for which the fakes have a Go type.
func (c Config) customKinds(components []*component.Component) []sim.CustomKind {
	return lists.FlatMap(c.fakesOf(components), func(model *sim.Model) []sim.CustomKind { return model.Kinds })
}

// waitUntilReady waits until a component's readiness checks pass.
func (c Config) waitUntilReady(ctx context.Context, client *kube.Client, of *component.Component) error {
	probe := hook.Probe{Client: client, Profile: c.Profile, Namespace: c.Profile.LeaseNamespace, Labels: map[string]string{kube.RunLabel: c.Run}}
	return install.WaitUntilReady(ctx, probe, of, c.Hooks.Named(of.Hooks))
}
