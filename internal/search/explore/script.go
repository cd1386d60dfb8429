package explore

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// script is a scenario that is being written.
type script struct {
	description, component string
	pause                  time.Duration
	setup, steps           []Step
}

func (s script) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "description: %s\nneeds: [%s]\n", scalar(s.description), s.component)
	if s.pause > 0 {
		fmt.Fprintf(&text, "pause: %s\n", s.pause)
	}
	writeSteps(&text, "setup", s.setup)
	writeSteps(&text, "steps", s.steps)
	return text.String()
}

func writeSteps(text *strings.Builder, key string, steps []Step) {
	if len(steps) > 0 {
		fmt.Fprintf(text, "%s:\n", key)
	}
	for _, step := range steps {
		fmt.Fprintf(text, "  - name: %s\n    %s\n", scalar(step.Name), strings.ReplaceAll(strings.TrimSpace(step.YAML), "\n", "\n    "))
	}
}

// scalar returns a text as a YAML value on one line, with quotes only where it needs them.
func scalar(text string) string {
	var read map[string]any
	if yaml.Unmarshal([]byte("key: "+text), &read) == nil && read["key"] == text {
		return text
	}
	return strconv.Quote(text)
}

func stepsOf(h history) (steps []Step) {
	for _, action := range h {
		steps = append(steps, action.Step)
	}
	return steps
}

// suffixOf sets a lane's id and namespace apart. A single lane has the scenario's own.
func suffixOf(lane, lanes int) string {
	if lanes == 1 {
		return ""
	}
	return fmt.Sprintf("-%03d", lane)
}

func (s Step) inLane(suffix string) Step {
	s.YAML = strings.NewReplacer("${{ id }}", "${{ id }}"+suffix, "${{ namespace }}", "${{ namespace }}"+suffix).Replace(s.YAML)
	return s
}

// scriptOf returns one scenario that plays all lanes, and how many of its steps are done after each round.
func scriptOf(component string, histories []history, all []round) (s script, ends []int) {
	s = script{description: "Histories that the explorer invented.", component: component}
	for lane, h := range histories {
		setup := stepsOf(h.setup())
		suffix := suffixOf(lane, len(histories))
		if suffix != "" {
			setup = append([]Step{{Name: "a lane begins", YAML: `apply: {apiVersion: v1, kind: Namespace, metadata: {name: "${{ namespace }}"}}`}}, setup...)
		}
		for _, step := range setup {
			s.setup = append(s.setup, step.inLane(suffix))
		}
	}
	for _, r := range all {
		if first := r.first(); first.shared {
			s.steps = append(s.steps, first.Step)
		}
		for lane, action := range r {
			if action != nil && !action.shared {
				s.steps = append(s.steps, action.inLane(suffixOf(lane, len(histories))))
			}
		}
		ends = append(ends, len(s.steps))
	}
	// A scenario must check something. The explorer does its own judging, and stops before this step.
	s.steps = append(s.steps, Step{Name: "the end", YAML: `expect: {apiVersion: v1, kind: Namespace, metadata: {name: "${{ namespace }}"}}`})
	return s, ends
}
