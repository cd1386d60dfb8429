package report

import "fmt"

// Redact returns a copy of the report in which hide has rewritten each text that a user or a cluster can fill.
func (r Report) Redact(hide func(string) string) Report {
	r.Notices, r.Errors = mapped(r.Notices, hide), mapped(r.Errors, hide)
	r.Scenarios = mapped(r.Scenarios, func(s Scenario) Scenario { return s.Redact(hide) })
	r.Clusters = mapped(r.Clusters, func(c Cluster) Cluster {
		c.Name, c.Kubernetes = hide(c.Name), hide(c.Kubernetes)
		c.Components = mapped(c.Components, func(component Component) Component {
			component.Version, component.Settings = hide(component.Version), redactSettings(component.Settings, hide)
			return component
		})
		return c
	})
	if r.Queues != nil {
		queues := *r.Queues
		queues.Problems, queues.Warnings = redactFindings(queues.Problems, hide), redactFindings(queues.Warnings, hide)
		queues.Workloads = redactVerdicts(queues.Workloads, hide)
		queues.Accepted = mapped(queues.Accepted, func(a Accepted) Accepted {
			a.At, a.Text, a.Reason = hide(a.At), hide(a.Text), hide(a.Reason)
			return a
		})
		r.Queues = &queues
	}
	if r.Change != nil {
		r.Change = r.Change.redact(hide)
	}
	return r
}

func (c Change) redact(hide func(string) string) *Change {
	c.Gaps, c.Assumptions = mapped(c.Gaps, hide), mapped(c.Assumptions, hide)
	c.OldProblems, c.NewProblems = redactFindings(c.OldProblems, hide), redactFindings(c.NewProblems, hide)
	c.Workloads = mapped(c.Workloads, func(w WorkloadChange) WorkloadChange {
		return WorkloadChange{Old: redactVerdict(w.Old, hide), New: redactVerdict(w.New, hide)}
	})
	c.UnmeasuredWorkloads = redactVerdicts(c.UnmeasuredWorkloads, hide)
	c.Fields = mapped(c.Fields, func(f FieldChange) FieldChange {
		f.Object, f.Field, f.Old, f.New = hide(f.Object), hide(f.Field), hide(f.Old), hide(f.New)
		return f
	})
	return &c
}

func redactFindings(findings []Finding, hide func(string) string) []Finding {
	return mapped(findings, func(f Finding) Finding {
		f.At, f.Text = hide(f.At), hide(f.Text)
		return f
	})
}

func redactVerdicts(verdicts []WorkloadVerdict, hide func(string) string) []WorkloadVerdict {
	return mapped(verdicts, func(w WorkloadVerdict) WorkloadVerdict { return *redactVerdict(&w, hide) })
}

func redactVerdict(verdict *WorkloadVerdict, hide func(string) string) *WorkloadVerdict {
	if verdict == nil {
		return nil
	}
	redacted := *verdict
	redacted.Reason = hide(verdict.Reason)
	return &redacted
}

// Redact is Report.Redact for one scenario. Its name stays, because rounds and shards are joined by it.
func (s Scenario) Redact(hide func(string) string) Scenario {
	s.Description, s.Reason, s.Warnings = hide(s.Description), hide(s.Reason), mapped(s.Warnings, hide)
	s.Steps = mapped(s.Steps, func(step Step) Step {
		step.Name, step.Reason, step.Settings = hide(step.Name), hide(step.Reason), redactSettings(step.Settings, hide)
		return step
	})
	s.Tracks = mapped(s.Tracks, func(track Track) Track {
		track.Name = hide(track.Name)
		track.States = mapped(track.States, func(state State) State {
			state.Name = hide(state.Name)
			return state
		})
		return track
	})
	return s
}

func redactSettings(settings map[string]any, hide func(string) string) map[string]any {
	if settings == nil {
		return nil
	}
	redacted := make(map[string]any, len(settings))
	for key, value := range settings {
		redacted[hide(key)] = redactValue(value, hide)
	}
	return redacted
}

func redactValue(value any, hide func(string) string) any {
	switch v := value.(type) {
	case map[string]any:
		return redactSettings(v, hide)
	case []any:
		return mapped(v, func(item any) any { return redactValue(item, hide) })
	}
	// A number keeps its type, unless it is a secret.
	if text := fmt.Sprint(value); hide(text) != text {
		return hide(text)
	}
	return value
}

// mapped returns a new list with change applied to each item. A nil list stays nil.
func mapped[T, U any](list []T, change func(T) U) []U {
	if list == nil {
		return nil
	}
	changed := make([]U, len(list))
	for i, item := range list {
		changed[i] = change(item)
	}
	return changed
}
