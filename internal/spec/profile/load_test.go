package profile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

func checkSettings(_ string, settings *yamlfile.Node, rules yamlfile.Rules) error {
	_, err := settings.Value(reflect.TypeFor[struct {
		Config  map[string]any `json:"config"`
		Workers int            `json:"workers"`
	}](), rules)
	return err
}

func overlay(texts ...string) (p Profile, err error) {
	p = Default()
	p.Components["queue"] = Component{
		Release: Release{Version: "v2", Image: "example.com:5000/queue"}, Namespace: "system",
		Install: Source{Module: "example.com/queue", Kustomize: "config"}, Releases: map[string]Release{"previous": {Version: "v1"}},
	}
	for _, text := range texts {
		p, err = p.Overlay("p.yaml", "/profiles", strings.NewReader(text), checkSettings)
		if err != nil {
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

func TestSettingsMergeAcrossProfiles(t *testing.T) {
	p, err := overlay(
		"components: {queue: {settings: {workers: 2, config: {a: {b: 1, list: [x]}}}}}",
		"components: {queue: {settings: {config: {a: {c: 2, list: [z]}}}}}",
	)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{
		"workers": int64(2), "config": map[string]any{"a": map[string]any{"b": int64(1), "c": int64(2), "list": []any{"z"}}},
	}, p.Components["queue"].Settings)
}

func TestInstallPaths(t *testing.T) {
	for install, want := range map[string]Source{
		"{kustomize: ../config}":                               {Kustomize: "/config"},
		"{kustomize: /srv/config}":                             {Kustomize: "/srv/config"},
		"{chart: chart}":                                       {Chart: "/profiles/chart"},
		"{chart: oci://example/c}":                             {Chart: "oci://example/c"},
		"{module: m, kustomize: k}":                            {Module: "m", Kustomize: "k"},
		"{module: example.com/fork}":                           {Module: "example.com/fork", Kustomize: "config"},
		"{values: {path: a}}":                                  {Module: "example.com/queue", Kustomize: "config", Values: map[string]any{"path": "a"}},
		"{kustomization: {resources: [a, /b], namePrefix: c}}": {Kustomization: map[string]any{"resources": []any{"/profiles/a", "/b"}, "namePrefix": "c"}},
		"{module: m, kustomization: {resources: [a]}}":         {Module: "m", Kustomization: map[string]any{"resources": []any{"a"}}},
	} {
		p, err := overlay("components: {queue: {install: " + install + "}}")
		require.NoError(t, err, install)
		assert.Equal(t, want, p.Components["queue"].Install, install)
	}
}

func TestALaterProfileReplacesTheProgramOfEachRelease(t *testing.T) {
	for _, test := range []struct {
		first, second string
		want          Release
	}{
		{"binary: bin", "source: src", Release{Source: "/profiles/src"}},
		{"source: src", "binary: bin", Release{Binary: "/profiles/bin"}},
		{"source: src", "image: other", Release{Source: "/profiles/src"}},
	} {
		const format = "components: {queue: {%s, releases: {previous: {%[1]s}}}}"
		p, err := overlay(fmt.Sprintf(format, test.first), fmt.Sprintf(format, test.second))
		require.NoError(t, err)
		for _, name := range []string{CurrentRelease, "previous"} {
			release, err := p.Components["queue"].ReleaseNamed(name)
			require.NoError(t, err)
			assert.Equal(t, test.want, Release{Binary: release.Binary, Source: release.Source}, "%s: %s, then %s", name, test.first, test.second)
		}
	}
}

func TestBadProfiles(t *testing.T) {
	for text, want := range map[string]string{
		"\ntimeout: {}":          `p.yaml:2: unknown key "timeout"; did you mean "timeouts"?`,
		"timeouts: {step: 5}":    "p.yaml:1: 5 is not a valid duration",
		"components: {qeue: {}}": `p.yaml:1: unknown component "qeue"`,
		"components:\n  queue:\n    settings: {worker: 1}": `p.yaml:3: unknown key "worker"; did you mean "workers"?`,
		"components: {queue: {settings: [a]}}":             "p.yaml:1: found a list where a map belongs",
		"require: [qeue]":                                  `p.yaml:1: unknown component "qeue"`,
		"components: {queue: {version: 1.10}}":             `p.yaml:1: 1.10 reads as a number where text belongs; write "1.10"`,
		"params: {mnist: {epoch: 1}}":                      `p.yaml:1: unknown parameter "epoch"; did you mean "epochs"?`,
		"params: {mnist: {epochs: many}}":                  `p.yaml:1: found "many" where a whole number belongs`,
		"params: {mine: no}":                               "p.yaml:1: an unquoted no can mean text or false",
		"knownFailures: [{scenario: a, step: b}]":          "p.yaml:1: a known failure needs scenario, step and reason",
		"simulation: {nodes: [{count: 5001}]}":             "at most the limit of 5000",
	} {
		_, err := overlay(text)
		assert.ErrorContains(t, err, want)
	}
}
