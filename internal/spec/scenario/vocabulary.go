package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Vocabulary lists the components, settings, faults, validators and kinds that scenarios may name.
type Vocabulary struct {
	// Components maps each component to the components that it needs.
	Components map[string][]string
	// Controllers has the names of each component's Deployments.
	Controllers   map[string][]string
	CheckSettings profile.SettingsCheck
	Faults        []string
	Validators    []string
	Types         map[schema.GroupVersionKind]reflect.Type
}

// CheckComponent checks a component's name in the needs or without field of a scenario.
func (v Vocabulary) CheckComponent(name string, in File) error {
	if _, known := v.Components[name]; !known {
		return fmt.Errorf("unknown component %q; %s", name, yamlfile.Suggest(name, slices.Sorted(maps.Keys(v.Components))))
	}
	if slices.Contains(in.Needs, name) && slices.Contains(in.Without, name) {
		return fmt.Errorf("%s is in both needs and without", name)
	}
	return nil
}

// CheckController returns an error if a name of the form NAME/DEPLOYMENT has a Deployment that the component lacks. It accepts a bare NAME.
func (v Vocabulary) CheckController(name string) error {
	component, deployment, namesOne := strings.Cut(name, "/")
	if namesOne && !slices.Contains(v.Controllers[component], deployment) {
		return fmt.Errorf("%s has no controller %q; %s", component, deployment, yamlfile.Suggest(deployment, v.Controllers[component]))
	}
	return nil
}

// WithIndirectNeeds returns the named components, followed by those that they need, directly or indirectly.
func (v Vocabulary) WithIndirectNeeds(names []string) []string {
	names = slices.Clone(names)
	for i := 0; i < len(names); i++ {
		for _, name := range v.Components[names[i]] {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// ResolveFeature validates a scenario whose steps are Go code. It returns a copy that also has the indirect needs, as a loaded scenario does.
func (v Vocabulary) ResolveFeature(s Scenario) (*Scenario, error) {
	s.Needs = v.WithIndirectNeeds(s.Needs)
	var problem error
	for _, name := range s.Needs {
		problem = cmp.Or(problem, v.CheckComponent(name, s.File))
	}
	for _, fault := range s.Catches {
		problem = cmp.Or(problem, v.checkFault(fault, s.Needs))
	}
	switch incomplete := slices.IndexFunc(s.Steps, func(step *Step) bool { return step.Go == nil || step.Name == "" }); {
	case !fs.ValidPath(s.Name) || s.Name == ".":
		problem = errors.New("its name must be a path, such as platform/quota")
	case len(s.Steps) == 0:
		problem = errors.New("it has no Assess step, so it would check nothing")
	case incomplete >= 0:
		problem = fmt.Errorf("its step Assess[%d] needs both a Name and a Run", incomplete)
	}
	if problem != nil {
		return nil, s.Errorf("the feature %q: %w", s.Name, problem)
	}
	return &s, nil
}

// checkFault returns an error unless a scenario with these needs can catch the fault.
func (v Vocabulary) checkFault(fault string, needs []string) error {
	if !slices.Contains(v.Faults, fault) {
		return fmt.Errorf("unknown fault %q; %s", fault, yamlfile.Suggest(fault, v.Faults))
	}
	owner := path.Dir(fault)
	if _, isComponent := v.Components[owner]; isComponent && !slices.Contains(needs, owner) {
		return fmt.Errorf("%s is a fault of %s, which is not in needs", fault, owner)
	}
	return nil
}
