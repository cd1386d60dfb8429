package component

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const withLocal = `name: queue
namespace: system
controllers:
  - deployment: manager
    configFile: /config.yaml
    local:
      ports: {health: 8081}
      args: [--elect=false, -workers, "2", --quiet, "--health=:${{ local.ports.health }}"]
      env: {MODE: local}
      config:
        election: {enabled: false}
        namespace: ${{ namespace }}
        port: ${{ local.ports.health }}
        kinds: [Job, Pod]
  - deployment: helper
settings:
  config: {default: {}, config: .}
  election: {default: {}, config: election}
  kinds: {default: [], config: kinds}
  elect: {default: true, flag: -elect}
  workers: {default: 1, env: WORKERS, flag: --workers}
  quiet: {default: false, flag: --quiet}
  health: {default: "", flag: --health}
  mode: {default: "", env: MODE}
  home: {default: "", env: HOME}
  proxy: {default: "", env: HTTP_PROXY}
  helperMode: {default: "", env: MODE, deployment: helper}
  helperHost: {default: "", env: HOSTNAME, deployment: helper}
  gates: {default: {}, flag: --gates}
`

func localRunOf(c *Component) *LocalRun {
	return &LocalRun{Vars: c.Vars(profile.Default()), Variables: []string{"HTTP_PROXY"}}
}

func TestCheckOverridesOnTheLocalCluster(t *testing.T) {
	c := mustLoad(t, withLocal)[0]
	for settings, want := range map[string]string{
		"config: {election: {enabled: true}}": "the setting config.election.enabled of queue would have no effect, " +
			"because on the local cluster local.config (c/component.yaml:11) overrides it",
		"election: {enabled: true}":         "election.enabled of queue",
		"config: {election: none}":          "config.election of queue",
		"config: {port: {number: 1}}":       "config.port.number of queue",
		"config: {port: 8081}":              "local.config (c/component.yaml:13)",
		"config: {namespace: other}":        "local.config (c/component.yaml:12)",
		"config: {kinds: [Job]}":            "local.config (c/component.yaml:14)",
		"kinds: [Node]":                     "local.config (c/component.yaml:14)",
		"elect: true":                       "local.args (c/component.yaml:8)",
		"workers: 3":                        "local.args",
		"quiet: false":                      "local.args",
		"health: ':8081'":                   "local.args",
		"mode: cloud":                       "local.env (c/component.yaml:9)",
		"home: /home":                       "the local cluster's own HOME",
		"proxy: example.com":                "the local cluster's own HTTP_PROXY",
		"helperHost: a":                     "the local cluster's own HOSTNAME",
		"election: {enabled: false, id: a}": "",
		"{config: {namespace: system, other: 1, port: null}, kinds: [Pod]}":       "",
		"{elect: false, workers: 2, quiet: true, mode: local, helperMode: cloud}": "",
	} {
		t.Run(settings, func(t *testing.T) {
			assert.NoError(t, c.CheckOverrides(fields(t, settings), nil), "other targets do not use local")
			if err := c.CheckOverrides(fields(t, settings), localRunOf(c)); want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, want)
			}
		})
	}
}

func TestOneSettingOverridesAnother(t *testing.T) {
	c := mustLoad(t, withLocal)[0]
	assert.EqualError(t, c.CheckOverrides(fields(t, "{config: {election: {id: a}}, election: {id: b}}"), nil),
		"the setting config.election.id of queue would have no effect, because the setting election.id overrides it")
	assert.NoError(t, c.CheckOverrides(fields(t, "{config: {election: {id: a}, kinds: [Job]}, election: {id: a}, kinds: [Pod]}"), nil))
}

func TestAnOverrideNamesTheLineThatGaveTheValue(t *testing.T) {
	set := Set{}.With(mustLoad(t, withLocal+"---\nname: other\nconfigures: {queue: {mode: cloud}}\n")...)
	p := set.DefaultProfile()
	for _, file := range [][2]string{{"first.yaml", "{elect: true, quiet: false}"}, {"second.yaml", "{elect: true}"}, {"third.yaml", "{gates: {}}"}} {
		var err error
		p, err = p.Overlay(file[0], "", strings.NewReader("components:\n  queue:\n    settings: "+file[1]), set.CheckSettings)
		require.NoError(t, err)
	}
	set, err := set.Resolve(p, nil)
	require.NoError(t, err)
	queue := set.Named("queue")[0]
	err = queue.CheckInstallOverrides(set.Components, localRunOf(queue))
	assert.ErrorContains(t, err, "second.yaml:3: the setting elect ")
	assert.ErrorContains(t, err, "first.yaml:3: the setting quiet ")
	assert.ErrorContains(t, err, "c/component.yaml:32: the setting mode ")
}

func TestSettingsAreRefusedExactlyWhenAValueIsLost(t *testing.T) {
	c := mustLoad(t, withLocal)[0]
	election := rapid.MapOf(rapid.SampledFrom([]string{"enabled", "id", "renew"}), rapid.SampledFrom([]any{true, false, "a"}))
	testkit.Check(t, func(t *rapid.T) {
		whole, part := election.Draw(t, "whole"), election.Draw(t, "part")
		settings := map[string]any{"config": map[string]any{"election": whole}, "election": part}
		file := profile.Merge(c.Configure(0, &corev1.Container{}, nil, settings), c.Controllers[0].Local.Config)
		lost := false
		for _, given := range []map[string]any{whole, part} {
			for key, value := range given {
				got, _, _ := unstructured.NestedFieldNoCopy(file, "election", key)
				lost = lost || got != value
			}
		}
		require.Equal(t, lost, c.CheckOverrides(settings, localRunOf(c)) != nil)
	})
}

func TestAStepKeepsTheInstalledKeysOfAFlag(t *testing.T) {
	c := mustLoad(t, withLocal)[0]
	installed := fields(t, "{gates: {A: true, B: true}, config: {a: 1}, workers: 3}")
	assert.Equal(t, fields(t, "{gates: {A: true, B: false}, config: {b: 2}}"), c.OnTopOf(installed, fields(t, "{gates: {B: false}, config: {b: 2}}")))
}
