package cluster

import (
	"errors"
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// CheckSettings returns an error if a setting in the profile or in a step would be overridden on the target. It runs before any cluster starts.
// A value that is known only while its scenario runs is checked when its step starts the component.
func (c Config) CheckSettings(target Target, runs []scenario.Run) error {
	var problems []error
	for _, run := range runs {
		needs := c.Components.Named(run.Needs...)
		problems = append(problems, c.checkNeededSettings(run.Scenario))
		for _, needed := range needs {
			problems = append(problems, needed.CheckInstallOverrides(needs, localRunOn(target, needed, needs)))
		}
		for _, given := range engine.PreviewSettings(run, c.Profile) {
			started := c.Components.Named(given.Step.Component)[0]
			local := localRunOn(target, started, needs)
			if local != nil && started.MustRunUnchanged(given.Settings, local) {
				continue
			}
			if err := started.CheckOverrides(given.Settings, local); err != nil {
				problems = append(problems, given.Step.Errorf("%w", err))
			}
		}
	}
	// Remove duplicate messages, because all runs share one profile and the cases of a scenario share its steps.
	problems = lists.Filter(problems, func(err error) bool { return err != nil })
	repeats := lists.Group(problems, func(a, b error) bool { return a.Error() == b.Error() })
	return errors.Join(lists.Map(repeats, func(same []error) error { return same[0] })...)
}

// localRunOn returns nil unless the target runs the component's programs on the local cluster.
func localRunOn(target Target, c *component.Component, neighbors []*component.Component) *component.LocalRun {
	local, isLocal := target.(Local)
	if !isLocal || !local.isReal(c) {
		return nil
	}
	variables := lists.FlatMap(local.Hooks.Named(c.Hooks), func(h hook.Hook) []string { return h.Variables })
	run := &component.LocalRun{Vars: c.Vars(local.Profile), Variables: variables}
	// A check and a replay depend on the speed that local gives.
	if c.HasOptionalLocal() && !local.Lean && !local.WritesInBulk {
		isReplicated := slices.ContainsFunc(c.Controllers, func(controller component.Controller) bool { return controller.Replicas > 1 })
		run.Unchanged = isReplicated || c.MustRunUnchanged(c.InstallSettings(neighbors), run) || local.AsShipped && isolate.Check() == nil
	}
	return run
}

// checkNeededSettings checks the names in a scenario's needsSettings.
func (c Config) checkNeededSettings(s *scenario.Scenario) error {
	for _, name := range slices.Sorted(maps.Keys(s.NeedsSettings)) {
		if !slices.Contains(s.Needs, name) {
			return s.Errorf("needsSettings names %s, which is not in needs", name)
		}
		for _, setting := range slices.Sorted(maps.Keys(s.NeedsSettings[name])) {
			if err := c.Components.Named(name)[0].CheckListSetting(setting); err != nil {
				return s.Errorf("needsSettings: %w", err)
			}
		}
	}
	return nil
}
