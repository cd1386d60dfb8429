package component

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Set is all that a run knows of.
type Set struct {
	Components []*Component
	// Core are the fakes of Kubernetes itself, and CoreSummaries the summaries of its kinds.
	Core          []*sim.Model
	CoreSummaries []Summary
	// Validators come in addition to the components'.
	Validators map[string]Validator
}

// DefaultProfile is the profile of a run that names none.
func (s Set) DefaultProfile() profile.Profile {
	p := profile.Default()
	for _, c := range s.Components {
		p.Components[c.Name] = c.Profile
		maps.Copy(p.Images, c.Images)
		p.Params = profile.Merge(p.Params, c.Params)
	}
	return p
}

// Resolve returns the set with each component adapted to the profile.
func (s Set) Resolve(p profile.Profile) (Set, error) {
	s.Components = slices.Clone(s.Components)
	for i, c := range s.Components {
		resolved := *c
		resolved.Profile = p.Components[c.Name]
		if c.Adapt != nil {
			if err := c.Adapt(&resolved, p); err != nil {
				return s, fmt.Errorf("the profile's settings for %s: %w", c.Name, err)
			}
		}
		s.Components[i] = &resolved
	}
	return s, nil
}

// Named returns the components that have these names, in the set's order.
func (s Set) Named(names ...string) []*Component {
	return slices.DeleteFunc(slices.Clone(s.Components), func(c *Component) bool { return !slices.Contains(names, c.Name) })
}

// Models returns all fakes.
func (s Set) Models() []*sim.Model {
	models := slices.Clone(s.Core)
	for _, c := range s.Components {
		models = append(models, c.Model)
	}
	return models
}

// Faults returns all faults by their COMPONENT/NAME.
func (s Set) Faults() map[string]*sim.Fault {
	faults := map[string]*sim.Fault{}
	for _, model := range s.Models() {
		for _, fault := range model.Faults {
			faults[model.Name+"/"+fault.Name] = fault
		}
	}
	return faults
}

// AllValidators returns all validators by name.
func (s Set) AllValidators() map[string]Validator {
	validators := map[string]Validator{}
	for _, c := range s.Components {
		maps.Copy(validators, c.Validators)
	}
	maps.Copy(validators, s.Validators)
	return validators
}

// Vocabulary is what scenarios may name.
func (s Set) Vocabulary() scenario.Vocabulary {
	known := scenario.Vocabulary{
		Components: map[string]map[string]any{},
		Faults:     slices.Sorted(maps.Keys(s.Faults())),
		Validators: slices.Sorted(maps.Keys(s.AllValidators())),
		Types:      maps.Clone(scheme.Scheme.AllKnownTypes()),
	}
	for _, c := range s.Components {
		known.Components[c.Name] = profile.Merge(c.Settings, map[string]any{ReleaseSetting: profile.CurrentRelease})
		for _, kind := range c.Model.Kinds {
			known.Types[kind.Kind] = kind.Type
		}
	}
	return known
}

// Find returns a component, or an error that lists the known ones.
func (s Set) Find(name string) (*Component, error) {
	var names []string
	for _, c := range s.Components {
		if c.Name == name {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return nil, fmt.Errorf("unknown component %q; %s", name, yamlfile.Suggest(name, names))
}
