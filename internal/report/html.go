package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"
)

//go:embed report.html.tmpl
var htmlSource string

//go:embed queues.html.tmpl
var queuesSource string

//go:embed replay.html.tmpl
var replaySource string

//go:embed filter.js
var filterScript string

var htmlPage = template.Must(template.New("report").Funcs(template.FuncMap{
	"chart":        chartOf,
	"class":        func(status Status) string { return strings.Fields(string(status))[0] },
	"clock":        clock,
	"stacks":       stacksOf,
	"pointResults": PointResults,
	"firstLine":    firstLine,
	"script":       func() template.JS { return template.JS(filterScript) },
	// The page's Content Security Policy uses this hash to allow this script and no other.
	"scriptHash": func() string {
		sum := sha256.Sum256([]byte(filterScript))
		return base64.StdEncoding.EncodeToString(sum[:])
	},
}).Parse(htmlSource + queuesSource + replaySource))

// stack holds the scenarios of one top-level folder. It is a row of the table at the top of the page.
type stack struct {
	Name string
	Report
}

func stacksOf(r Report) (stacks []stack) {
	byName := map[string][]Scenario{}
	for _, s := range r.Scenarios {
		byName[s.stack()] = append(byName[s.stack()], s)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		stacks = append(stacks, stack{Name: name, Report: Report{Scenarios: byName[name]}})
	}
	return stacks
}

// chart is a scenario's timeline. Each step gets the same width, since in a simulation most take no time at all.
type chart struct {
	Steps []bar
	Rows  []row
}

type row struct {
	Name string
	Bars []bar
}

// bar is a step or a state in a chart. Left and Width are in percent of the chart's width.
type bar struct {
	Label, Title, Class string
	Left, Width         float64
}

var tones = map[string][]string{
	"good":    {"running", "admitted", "available", "ready", "started", "provisioned", "runningholdcompletion"},
	"done":    {"complete", "completed", "finished", "succeeded"},
	"bad":     {"failed", "stopped"},
	"deleted": {"deleted"},
}

func toneOf(state string) string {
	for tone, states := range tones {
		if slices.Contains(states, strings.ToLower(state)) {
			return tone
		}
	}
	return "waiting"
}

func chartOf(s Scenario) (c chart) {
	width := 100 / float64(max(len(s.Steps), 1))
	for i, step := range s.Steps {
		class := strings.Fields(string(step.Status))[0]
		if step.Status == Passed && (step.Verb == "start" || step.Verb == "stop" || step.Verb == "restart") {
			class = "restart"
		}
		title := step.Name + " (" + clock(step.From) + " to " + clock(step.To) + ")"
		c.Steps = append(c.Steps, bar{Label: cmp.Or(step.Label, "end"), Title: title, Class: class, Left: float64(i) * width, Width: width})
	}
	for _, track := range s.Tracks {
		c.Rows = append(c.Rows, row{track.Name, barsOf(track.States, width)})
	}
	return c
}

// barsOf returns a bar for each state. States that began in the same step share that step's width equally.
func barsOf(states []State, stepWidth float64) []bar {
	inStep, placed := map[int]float64{}, map[int]float64{}
	for _, state := range states {
		inStep[state.Step]++
	}
	bars := make([]bar, len(states))
	for i, state := range states {
		left := (float64(state.Step) + placed[state.Step]/inStep[state.Step]) * stepWidth
		placed[state.Step]++
		bars[i] = bar{Label: state.Name, Title: state.Name + " from " + clock(state.From), Class: toneOf(state.Name), Left: left, Width: 100 - left}
		if i > 0 {
			bars[i-1].Width = left - bars[i-1].Left
		}
	}
	return bars
}

func clock(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(100 * time.Millisecond).String()
}
