package component

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestProgram(t *testing.T) {
	c := mustLoad(t, named+`version: v2
install: {module: m}
controllers:
  - {deployment: first, package: m/first}
  - {deployment: same-module, package: m/second}
  - {deployment: other-module, module: other, package: other/cmd}
  - {deployment: own-source, source: /own, package: ./cmd}
`)[0]
	built, checkout := profile.Release{Version: "v2", Binary: "/bin"}, profile.Release{Version: "v2", Source: "/src"}
	for name, test := range map[string]struct {
		index   int
		release profile.Release
		want    Program
	}{
		"the release gives the version":             {1, profile.Release{Version: "v1"}, Program{Module: "m", Version: "v1", Package: "m/second"}},
		"a binary applies to the first controller":  {0, built, Program{Binary: "/bin", Module: "m", Version: "v2", Package: "m/first"}},
		"a binary does not apply to the others":     {1, built, Program{Module: "m", Version: "v2", Package: "m/second"}},
		"a source applies to the first controller":  {0, checkout, Program{Source: "/src", Module: "m", Version: "v2", Package: "m/first"}},
		"a source applies to the same module":       {1, checkout, Program{Source: "/src", Module: "m", Version: "v2", Package: "m/second"}},
		"a source does not apply to another module": {2, checkout, Program{Module: "other", Version: "v2", Package: "other/cmd"}},
		"a source does not replace another source":  {3, checkout, Program{Source: "/own", Module: "m", Version: "v2", Package: "./cmd"}},
	} {
		assert.Equal(t, test.want, c.Program(test.index, test.release), name)
	}
}

func TestCanRun(t *testing.T) {
	for controllers, want := range map[string]bool{
		"[]":                           false,
		"[{deployment: a}]":            false,
		"[{deployment: a, binary: b}]": true,
		"[{deployment: a, source: s}]": true,
		"[{deployment: a, module: m, package: m}]":      true,
		"[{deployment: a, binary: b}, {deployment: b}]": false,
	} {
		c := mustLoad(t, named+"version: v1\ncontrollers: "+controllers)[0]
		assert.Equal(t, want, c.CanRun(c.Profile.Release), controllers)
	}
}

func TestEitherComponentCanDeclareAConflict(t *testing.T) {
	c := mustLoad(t, "{name: a, conflicts: [b]}\n---\nname: b\n---\nname: c")
	assert.True(t, c[0].Clashes(c[1]))
	assert.True(t, c[1].Clashes(c[0]))
	assert.False(t, c[0].Clashes(c[2]))
}

func TestExtraObjects(t *testing.T) {
	components, err := loadFiles(map[string]string{
		"c/component.yaml": named + `namespace: system
extraManifests:
  - {file: ../m.yaml, when: params.rule != 'none', patch: {kind: Policy, spec: {rule: "${{ params.rule }}"}}}
  - {when: cluster.local, object: {apiVersion: v1, kind: Pod, in: "${{ namespace }}", image: "${{ images.base }}"}}
`,
		"m.yaml": "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Policy, spec: {kept: 1}}]}\n---\n{apiVersion: v1, kind: Binding}",
	})
	require.NoError(t, err)
	render := func(params string, local bool) (objects []map[string]any, err error) {
		rendered, err := components[0].ExtraObjects(profile.Profile{Params: fields(t, params), Images: map[string]string{"base": "shell"}}, local)
		for _, object := range rendered {
			objects = append(objects, object.Object)
		}
		return objects, err
	}
	for _, test := range []struct {
		params string
		local  bool
		want   string
	}{
		{"rule: strict", false, "[{apiVersion: v1, kind: Policy, spec: {kept: 1, rule: strict}}, {apiVersion: v1, kind: Binding}]"},
		{"rule: none", true, "[{apiVersion: v1, kind: Pod, in: system, image: shell}]"},
	} {
		got, err := render(test.params, test.local)
		require.NoError(t, err)
		assert.Equal(t, decode[[]map[string]any](t, test.want), got)
	}
	_, err = render("", false)
	assert.ErrorContains(t, err, "c/component.yaml:4: params.rule != 'none': no such key")
}

func TestSummary(t *testing.T) {
	summary := mustLoad(t, named+`summary:
  - apiVersion: v1
    kind: Queue
    when: "!has(self.hidden)"
    states: [{name: Full, when: self.used > 9}, {name: Busy, when: self.used > 0}, {name: Idle}]
    fields: {owner: "${{ self.?owner.orValue(null) }}"}
  - {apiVersion: v1, kind: Bare}
`)[0].Summary
	for object, want := range map[string]map[string]any{
		"used: 10":            {"state": "Full"},
		"{used: 1, owner: o}": {"state": "Busy", "owner": "o"},
		"used: 0":             {"state": "Idle"},
		"hidden: true":        nil,
	} {
		got, err := summary[0].Entry(fields(t, object), expr.Vars{})
		require.NoError(t, err, object)
		assert.Equal(t, want, got, object)
	}
	_, err := summary[0].Entry(fields(t, "owner: o"), expr.Vars{})
	require.ErrorContains(t, err, "self.used > 9: no such key")
	got, err := summary[1].Entry(fields(t, "used: 1"), expr.Vars{})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{}, got, "an object without states or fields is not left out")
}

func TestProbe(t *testing.T) {
	probe := mustLoad(t, named+"ready: [{get: "+secret+", check: has(self.data)}]")[0].Ready[0]
	for object, want := range map[string]bool{"data: {}": true, "type: a": false} {
		got, err := probe.Passes(fields(t, object), expr.Vars{})
		require.NoError(t, err)
		assert.Equal(t, want, got, object)
	}
}
