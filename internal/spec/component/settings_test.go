package component

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const configurable = `name: queue
controllers: [{deployment: manager, configFile: /config.yaml}, {deployment: helper}]
settings:
  quota: {default: false, env: QUOTA}
  workers: {default: 1, flag: --workers}
  ratio: {default: 0.5, flag: --ratio}
  backoff: {default: 20, env: BACKOFF, flag: --backoff}
  gates: {default: {}, flag: --gates}
  zones: {default: [], env: ZONES}
  config: {default: {}, config: .}
  a: {default: "", config: a}
  kinds: {default: [], config: watch.kinds}
  level: {default: info, env: LEVEL, deployment: helper}
`

func node(t require.TestingT, text string) *yamlfile.Node {
	document, err := yamlfile.ReadOne("given.yaml", strings.NewReader(text))
	require.NoError(t, err)
	return document
}

func decode[T any](t require.TestingT, text string) (value T) {
	require.NoError(t, node(t, text).Decode(&value))
	return value
}

func fields(t require.TestingT, text string) map[string]any { return decode[map[string]any](t, text) }

func TestSettingsInTheContainer(t *testing.T) {
	c := mustLoad(t, configurable)[0]
	for name, test := range map[string]struct {
		controller             int
		settings, before, want string
	}{
		"defaults are not written": {0, "", "args: [-v]", "args: [-v]"},
		"a new variable":           {0, "quota: true", "env: [{name: A}]", "env: [{name: A}, {name: QUOTA, value: 'true'}]"},
		"a variable from a ConfigMap": {
			0, "quota: true", "env: [{name: QUOTA, valueFrom: {configMapKeyRef: {key: k}}}]", "env: [{name: QUOTA, value: 'true'}]",
		},
		"a variable that is listed twice": {0, "quota: true", "env: [{name: QUOTA}, {name: QUOTA}]", "env: [{name: QUOTA, value: 'true'}, {name: QUOTA, value: 'true'}]"},
		"a flag comes last":               {0, "workers: 4", "args: [--workers=2]", "args: [--workers=2, --workers=4]"},
		"a map and a list":                {0, "{gates: {B: false, A: true}, zones: [b, a]}", "", "{args: ['--gates=A=true,B=false'], env: [{name: ZONES, value: 'b,a'}]}"},
		"a variable, and no flag":         {0, "backoff: 2", "args: [backoff, --backoff-max=1]", "{args: [backoff, --backoff-max=1], env: [{name: BACKOFF, value: '2'}]}"},
		"a flag that would win over the variable": {
			0, "backoff: 2", "command: [run, -backoff, '9']", "{command: [run, -backoff, '9'], args: [--backoff=2], env: [{name: BACKOFF, value: '2'}]}",
		},
		"the first controller gets only its settings":  {0, "{level: debug, workers: 4, release: previous}", "", "args: [--workers=4]"},
		"the second controller gets only its settings": {1, "{level: debug, workers: 4}", "", "env: [{name: LEVEL, value: debug}]"},
	} {
		t.Run(name, func(t *testing.T) {
			container := decode[corev1.Container](t, test.before)
			assert.Nil(t, c.Configure(test.controller, &container, nil, fields(t, test.settings)))
			assert.Equal(t, decode[corev1.Container](t, test.want), container)
		})
	}
}

func TestSettingsInTheConfigFile(t *testing.T) {
	const before = "{a: old, watch: {kinds: [Job], period: 1}}"
	c := mustLoad(t, configurable)[0]
	for settings, want := range map[string]string{
		"config: {watch: {period: 2}, b: new}":             "{a: old, b: new, watch: {kinds: [Job], period: 2}}",
		"kinds: [Pod, Job]":                                "{a: old, watch: {kinds: [Job, Pod], period: 1}}",
		"{a: part, config: {a: whole}}":                    "{a: part, watch: {kinds: [Job], period: 1}}",
		"{kinds: [Pod], config: {watch: {kinds: [Node]}}}": "{a: old, watch: {kinds: [Node, Pod], period: 1}}",
	} {
		config := fields(t, before)
		assert.Equal(t, fields(t, want), c.Configure(0, &corev1.Container{}, config, fields(t, settings)), settings)
		assert.Equal(t, fields(t, before), config, "the given configuration stays as it was")
	}
}

func TestWritingAListKeepsEachItemOnce(t *testing.T) {
	c := mustLoad(t, configurable)[0]
	kinds := rapid.SliceOfDistinct(rapid.SampledFrom([]any{"Job", "Pod", int64(1), "1", true}), rapid.ID)
	testkit.Check(t, func(t *rapid.T) {
		old, settings := kinds.Draw(t, "old"), map[string]any{"kinds": kinds.Draw(t, "new")}
		once := c.Configure(0, &corev1.Container{}, map[string]any{"watch": map[string]any{"kinds": old}}, settings)
		got := once["watch"].(map[string]any)["kinds"].([]any)
		require.Equal(t, old, got[:len(old)])
		require.Subset(t, got, settings["kinds"])
		require.Equal(t, once, c.Configure(0, &corev1.Container{}, once, settings))
	})
}

func TestInstallSettings(t *testing.T) {
	components := mustLoad(t, configurable+`---
{name: one, configures: {queue: {kinds: [A], workers: 2, gates: {A: true}}, other: {quota: true}}}
---
{name: two, configures: {queue: {kinds: [B, A], gates: {B: true}}}}
`)
	queue := components[0]
	assert.Empty(t, queue.InstallSettings(nil))
	queue.Profile.Settings = fields(t, "{kinds: [C], workers: 3, gates: {A: false}}")
	assert.Equal(t, fields(t, "{kinds: [A, B, C], workers: 3, gates: {A: false, B: true}}"), queue.InstallSettings(components))
	assert.Equal(t, fields(t, "{kinds: [A], workers: 2, gates: {A: true}}"), components[1].Configures["queue"])
}

func TestCheckSettings(t *testing.T) {
	set := Set{}.With(mustLoad(t, configurable)...)
	require.NoError(t, set.CheckSettings("queue", nil, yamlfile.Rules{}))
	require.NoError(t, set.CheckSettings("queue", node(t, "{ratio: 1, config: {a: [b]}, kinds: [A]}"), yamlfile.Rules{}))
	for text, want := range map[string]string{
		"\nqouta: true": `given.yaml:2: queue has no setting "qouta"; did you mean "quota"?`,
		"quota: maybe":  `given.yaml:1: found "maybe" where true or false belongs`,
		"workers: 1.5":  `given.yaml:1: found "1.5" where a whole number belongs`,
		"kinds: Job":    `given.yaml:1: found "Job" where a list belongs`,
		"config: [a]":   "given.yaml:1: found a list where a map belongs",
	} {
		assert.EqualError(t, set.CheckSettings("queue", node(t, text), yamlfile.Rules{}), want)
	}
}

func TestCheckValues(t *testing.T) {
	c := mustLoad(t, configurable)[0]
	require.NoError(t, c.CheckValues(fields(t, "{ratio: 1, workers: 2, gates: {A: true}, release: previous}")))
	for text, want := range map[string]string{
		"quota: 'true'": `with.quota is "true"; want a value like false`,
		"workers: 1.5":  "with.workers is 1.5; want a value like 1",
		"workers: null": "with.workers is <nil>; want a value like 1",
	} {
		assert.EqualError(t, c.CheckValues(fields(t, text)), want)
	}
}
