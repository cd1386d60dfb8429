package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// IsFeature reports whether the scenario's steps are Go code.
func (s *Scenario) IsFeature() bool { return len(s.Steps) > 0 && s.Steps[0].Go != nil }

// ResolveFeature validates a scenario whose steps are Go code. It returns a copy that also has the indirect needs, as a loaded scenario does.
func (v Vocabulary) ResolveFeature(s Scenario) (*Scenario, error) {
	s.Needs = v.WithIndirectNeeds(s.Needs)
	var problem error
	for _, name := range s.Needs {
		problem = cmp.Or(problem, v.CheckComponent(name, s.File))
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
