package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Count returns how many scenarios ended with a status.
func (r Report) Count(status Status) (count int) {
	for _, s := range r.Scenarios {
		if s.Status == status {
			count++
		}
	}
	return count
}

// Totals returns the number of scenarios with each status, as one line.
func (r Report) Totals() string {
	return fmt.Sprintf("%d passed, %d failed, %d known failures, %d skipped", r.Count(Passed), r.Count(Failed), r.Count(Known), r.Count(Skipped))
}

// Warnings returns the warnings of all scenarios without duplicates, because the cases of one scenario repeat them.
func (r Report) Warnings() (warnings []string) {
	for _, s := range r.Scenarios {
		for _, warning := range s.Warnings {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

// After merges the report with the report of an earlier round of the same scenarios. Each scenario keeps the worse of its two results.
func (r Report) After(earlier Report) Report {
	order := []Status{Failed, Known, Passed, Skipped}
	r.Scenarios = slices.Clone(r.Scenarios)
	for _, old := range earlier.Scenarios {
		i := slices.IndexFunc(r.Scenarios, func(s Scenario) bool { return s.Name == old.Name })
		if i >= 0 && slices.Index(order, old.Status) < slices.Index(order, r.Scenarios[i].Status) {
			r.Scenarios[i] = old
		}
	}
	r.Started = earlier.Started
	r.Errors = slices.Concat(earlier.Errors, r.Errors)
	r.Notices = append(slices.Clone(r.Notices), "The scenarios ran more than once. Each has its worst result here.")
	return r
}

// Verdict returns the overall status. A run in which no scenario finished has failed.
// A shard in which none finished counts as skipped, because the other shards may have run something.
func (r Report) Verdict() Status {
	switch {
	case r.Count(Failed) > 0 || len(r.Errors) > 0:
		return Failed
	case r.Count(Passed)+r.Count(Known) > 0:
		return Passed
	case r.Shard != nil:
		return Skipped
	}
	return Failed
}

// Outcome returns the verdict, or "interrupted".
func (r Report) Outcome() string {
	if r.Interrupted {
		return "interrupted"
	}
	return string(r.Verdict())
}

// caveats returns notices about what the run cannot show, for example because it was simulated.
func (r Report) caveats() (notices []string) {
	for _, c := range r.Clusters {
		notice := ""
		switch {
		case c.Simulated && c.RunsContainers:
			notice = "This run had real controllers, and the pods' programs ran as processes on simulated nodes. No image or container runtime was used."
		case c.Simulated && slices.ContainsFunc(c.Components, func(c Component) bool { return !c.Fake }):
			notice = "This run was simulated in part: real controllers ran as processes, on simulated nodes. No container ran." + c.fakesNotice()
		case c.Simulated:
			notice = "This run was simulated: fakes stood in for the controllers, and no container ran. It shows nothing about a real cluster."
		case !c.RunsContainers:
			notice = "This cluster runs no containers: pods only pretended to run, and no log was checked."
		}
		if notice != "" && !slices.Contains(notices, notice) {
			notices = append(notices, notice)
		}
	}
	if r.Shard != nil {
		notices = append(notices, fmt.Sprintf("This is only shard %d of %d.", r.Shard.Index, r.Shard.Count))
	}
	return notices
}

func (c Cluster) fakesNotice() string {
	var names []string
	for _, component := range c.Components {
		if component.Fake {
			names = append(names, component.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " Fakes stood in for " + strings.Join(names, ", ") + "."
}

// ByUrgency returns the scenarios with the failures first.
func (r Report) ByUrgency() []Scenario {
	order := []Status{Failed, Known, Skipped, Passed}
	return slices.SortedStableFunc(slices.Values(r.Scenarios), func(a, b Scenario) int {
		return slices.Index(order, a.Status) - slices.Index(order, b.Status)
	})
}

// stack returns the first folder in the scenario's name.
func (s Scenario) stack() string {
	first, _, _ := strings.Cut(s.Name, "/")
	return first
}

// SkippedSteps returns the steps that did not run, except the comparison with a golden file.
func (s Scenario) SkippedSteps() []Step {
	return slices.DeleteFunc(slices.Clone(s.Steps), func(step Step) bool { return step.Status != Skipped || step.Verb == "golden" })
}

// String returns the component's name, version and settings.
func (c Component) String() string {
	if c.Fake {
		return fmt.Sprintf("%s (fake, %s)%s", c.Name, c.Version, withSettings(c.Settings))
	}
	return c.Name + " " + c.Version + withSettings(c.Settings)
}

// Title returns the step's name, followed by the settings that the step gave.
func (s Step) Title() string { return s.Name + withSettings(s.Settings) }

func withSettings(settings map[string]any) string {
	if len(settings) == 0 {
		return ""
	}
	// Settings come from YAML, so this cannot fail.
	text, _ := json.Marshal(settings)
	return ", with " + string(text)
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}
