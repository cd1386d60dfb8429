package profile

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func overlay(texts ...string) (p Profile, err error) {
	p = Default()
	p.Components["queue"] = Component{
		Release: Release{Version: "v2", Image: "example.com:5000/queue"}, Namespace: "system",
		Install: Source{Module: "example.com/queue", Kustomize: "config"}, Releases: map[string]Release{"previous": {Version: "v1"}},
	}
	for _, text := range texts {
		if p, err = p.Overlay("p.yaml", "/profiles", strings.NewReader(text)); err != nil {
			break
		}
	}
	return p, err
}

func TestOverlay(t *testing.T) {
	p, err := overlay("\ufeff# nothing\r\n", `
timeouts: {step: 9s}
runsContainers: false
params: {mnist: {epochs: 1, minAccuracy: 1}, mine: [1]}
components: {queue: {install: {manifests: [q.yaml, "https://example.com/q.yaml"]}, releases: {previous: {binary: bin/old}}}}
knownFailures: [{scenario: a, step: 3, reason: r}]
`, "knownFailures: [{scenario: b, step: golden, reason: r}]")
	require.NoError(t, err)
	assert.Equal(t, 9*time.Second, p.Timeouts.Step.Time())
	assert.Equal(t, Default().Timeouts.Start, p.Timeouts.Start)
	assert.False(t, p.RunsContainers)
	assert.Subset(t, p.Params["mnist"], map[string]any{"epochs": int64(1), "cpu": "500m"})
	queue := p.Components["queue"]
	assert.Equal(t, Source{Manifests: []string{"/profiles/q.yaml", "https://example.com/q.yaml"}}, queue.Install)
	previous, err := queue.ReleaseNamed("previous")
	require.NoError(t, err)
	assert.Equal(t, "example.com:5000/queue:v1", previous.TaggedImage())
	assert.Equal(t, "/profiles/bin/old", previous.Binary)
	assert.Equal(t, []Step{"3", "golden"}, []Step{p.KnownFailures[0].Step, p.KnownFailures[1].Step})
}

func TestAListReplacesTheDefault(t *testing.T) {
	p, err := overlay("simulation: {nodes: [{cordoned: true}]}")
	require.NoError(t, err)
	assert.Equal(t, []NodeGroup{{Cordoned: true}}, p.Simulation.Nodes)
}

func TestBadProfiles(t *testing.T) {
	for text, want := range map[string]string{
		"\ntimeout: {}":                           `p.yaml:2: unknown key "timeout"; did you mean "timeouts"?`,
		"timeouts: {step: 5}":                     "p.yaml:1: 5 is not a valid duration",
		"components: {qeue: {}}":                  `p.yaml:1: unknown component "qeue"`,
		"require: [qeue]":                         `p.yaml:1: unknown component "qeue"`,
		"components: {queue: {version: 1.10}}":    `p.yaml:1: 1.10 reads as a number where text belongs; write "1.10"`,
		"params: {mnist: {epoch: 1}}":             `p.yaml:1: unknown parameter "epoch"; did you mean "epochs"?`,
		"params: {mnist: {epochs: many}}":         `p.yaml:1: found "many" where a whole number belongs`,
		"params: {mine: no}":                      "p.yaml:1: an unquoted no can mean text or false",
		"knownFailures: [{scenario: a, step: b}]": "p.yaml:1: a known failure needs scenario, step and reason",
		"simulation: {nodes: [{count: 5001}]}":    "at most the limit of 5000",
	} {
		_, err := overlay(text)
		assert.ErrorContains(t, err, want)
	}
}
