// Package report holds the results of a run, and writes them as JSON, Markdown and HTML.
package report

import "time"

// Status is how a scenario or step ended.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Known   Status = "known failure"
	Skipped Status = "skipped"
)

// Report is one run.
type Report struct {
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Notices are the limits of the run that a reader must know, such as that it was simulated.
	Notices   []string   `json:"notices,omitempty" redact:"true"`
	Clusters  []Cluster  `json:"clusters"`
	Scenarios []Scenario `json:"scenarios"`
	// Points are those of a search with --crash or --stale.
	Points []Point `json:"points,omitempty"`
	// Errors are failures outside any scenario.
	Errors []string `json:"errors,omitempty" redact:"true"`
	// Shard is nil unless the run was one part of its selection.
	Shard *Shard `json:"shard,omitempty"`
	// Queues is nil unless the run was a check.
	Queues *Queues `json:"queues,omitempty"`
	// Change is nil unless the check was compared with an old one.
	Change *Change `json:"change,omitempty"`
	// Replay is nil unless the run was a replay.
	Replay *Replay `json:"replay,omitempty"`
	// DataRace is set if one of Errors is a data race that a controller has reported.
	DataRace bool `json:"dataRace,omitempty"`
	// Interrupted is set if a signal ended a check or a replay early. Errors then names the signal.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Cluster is a control plane on which scenarios ran.
type Cluster struct {
	Name           string `json:"name" redact:"true"`
	Kubernetes     string `json:"kubernetes" redact:"true"`
	Simulated      bool   `json:"simulated"`
	RunsContainers bool   `json:"runsContainers"`
	VirtualClock   bool   `json:"virtualClock"`
	// Existing is set for a cluster that the run did not create.
	Existing   bool        `json:"existing,omitempty"`
	Components []Component `json:"components,omitempty"`
}

// SimulationName is the name of the cluster on which each scenario has its own fakes, nodes and clock.
const SimulationName = "simulation"

// IsSimulation reports whether the cluster is the simulation. Simulated is also set for the local cluster, whose nodes are simulated.
func (c Cluster) IsSimulation() bool { return c.Name == SimulationName }

// Clock names the clock on which the scenarios ran.
func (c Cluster) Clock() string {
	if c.VirtualClock {
		return "virtual clock"
	}
	return "wall clock"
}

// Component is a controller under test.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version" redact:"true"`
	Fake    bool   `json:"fake"`
	// Settings are the settings that the component was installed with.
	Settings map[string]any `json:"settings,omitempty" redact:"true"`
}

// Scenario is one run of a scenario. Times are in seconds from its start, on its own clock.
type Scenario struct {
	Name        string `json:"name"`
	Description string `json:"description" redact:"true"`
	Status      Status `json:"status"`
	Reason      string `json:"reason,omitempty" redact:"true"`
	// Unmodelled is set if the scenario failed because it needs behavior that a fake does not model.
	Unmodelled bool `json:"unmodelled,omitempty"`
	// Warnings point out where the scenario proved less than it seems to.
	Warnings []string `json:"warnings,omitempty" redact:"true"`
	// Seconds is wall-clock time, even if the scenario's clock is virtual.
	Seconds      float64 `json:"seconds"`
	VirtualClock bool    `json:"virtualClock,omitempty"`
	Evidence     string  `json:"evidence,omitempty"`
	Steps        []Step  `json:"steps,omitempty"`
	Tracks       []Track `json:"tracks,omitempty"`
	// OmittedTracks counts the objects that were left out of the timeline.
	OmittedTracks int `json:"omittedTracks,omitempty"`
}

// Step is one step of a scenario.
type Step struct {
	// Label is the step's number, with the prefix S for a setup step. The final checks have no label.
	Label  string  `json:"label,omitempty"`
	Name   string  `json:"name" redact:"true"`
	Verb   string  `json:"verb"`
	Status Status  `json:"status"`
	Reason string  `json:"reason,omitempty" redact:"true"`
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	// Settings are those that a start or restart gave its component.
	Settings map[string]any `json:"settings,omitempty" redact:"true"`
}

// Track is the timeline of one workload or component.
type Track struct {
	Name   string  `json:"name" redact:"true"`
	States []State `json:"states"`
}

// State is one state on a track. It lasts until the next one begins.
type State struct {
	Name string  `json:"name" redact:"true"`
	From float64 `json:"from"`
	// Step is the index of the step in which the state began.
	Step int `json:"step"`
}
