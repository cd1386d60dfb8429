package component

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestASetHasTheLastComponentOfEachNameInInstallOrder(t *testing.T) {
	component := rapid.Custom(func(t *rapid.T) *Component {
		return &Component{File: File{Name: rapid.StringMatching("[a-d]").Draw(t, "name"), InstallOrder: rapid.IntRange(-1, 1).Draw(t, "order")}}
	})
	testkit.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(component, 0, 8).Draw(t, "components")
		split := rapid.IntRange(0, len(all)).Draw(t, "split")
		got := Set{}.With(all[:split]...).With(all[split:]...).Components
		last := map[string]*Component{}
		for _, c := range all {
			last[c.Name] = c
		}
		require.Len(t, got, len(last))
		for i, c := range got {
			require.Same(t, last[c.Name], c)
			if i > 0 {
				before := got[i-1]
				require.True(t, before.InstallOrder < c.InstallOrder || before.InstallOrder == c.InstallOrder && before.Name < c.Name)
			}
		}
	})
}

func TestFindAndNamed(t *testing.T) {
	set := Set{}.With(mustLoad(t, "name: one\n---\n{name: two, installOrder: -1}\n---\n"+named)...)
	assert.Equal(t, []string{"two", "one"}, names(set.Named("one", "two", "absent")))
	found, err := set.Find("queue")
	require.NoError(t, err)
	assert.Equal(t, "queue", found.Name)
	_, err = set.Find("qeue")
	assert.EqualError(t, err, `unknown component "qeue"; did you mean "queue"?`)
}

func TestResolve(t *testing.T) {
	set := Set{}.With(mustLoad(t, named+`
images: {queue: image}
params: {queue: {api: example.com/v1, kept: true}}
controllers: [{deployment: manager}, {deployment: helper, namespace: own}]
settings: {workers: {default: 1, flag: --workers, deployment: manager}}
apis: [{apiVersion: "${{ params.queue.api }}", kind: Queue}]
summary: [{apiVersion: "${{ params.queue.api }}", kind: Queue, when: has(params.extra) && params.extra}]
hooks: [purge]
`)...)
	p, err := set.DefaultProfile().Overlay("p.yaml", "/", strings.NewReader(`
params: {queue: {api: example.com/v2}}
components: {queue: {namespace: moved, deployment: renamed, settings: {workers: 3}}}
`), set.CheckSettings)
	require.NoError(t, err)
	assert.Equal(t, "image", p.Images["queue"])
	assert.Equal(t, map[string]any{"api": "example.com/v2", "kept": true}, p.Params["queue"])

	resolved, err := set.Resolve(p, []string{"purge"})
	require.NoError(t, err)
	c := resolved.Components[0]
	assert.Equal(t, []Controller{{Deployment: "renamed", Namespace: "moved"}, {Deployment: "helper", Namespace: "own"}}, c.Controllers)
	assert.Equal(t, []API{{"example.com/v2", "Queue"}}, c.APIs)
	assert.Equal(t, c.APIs[0], c.Summary[0].API)
	assert.Equal(t, []string{"workers"}, c.SettingsOf(0, c.InstallSettings(nil)), "a setting follows its renamed Deployment")

	original := set.Components[0]
	assert.Equal(t, Controller{Deployment: "manager"}, original.Controllers[0])
	assert.Equal(t, "${{ params.queue.api }}", original.APIs[0].APIVersion)
	assert.Equal(t, original.APIs[0], original.Summary[0].API)
}

func TestResolveRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"needs: [qeue]":                                            `:2: unknown component "qeue"; did you mean "queue"?`,
		"conflicts: [qeue]":                                        `:2: unknown component "qeue"`,
		"configures: {qeue: {quota: true}}":                        `:2: unknown component "qeue"`,
		"configures: {queue: {qouta: true}}":                       `:2: queue has no setting "qouta"`,
		"configures: {queue: {quota: maybe}}":                      `:2: found "maybe" where true or false belongs`,
		"hooks: [purg]":                                            `:2: unknown hook "purg"; did you mean "purge"?`,
		"apis: [{apiVersion: '${{ params.gone }}', kind: A}]":      ":2: params.gone is not set",
		"extraManifests: [{file: m.yaml, when: images.bse == ''}]": `:2: images.bse is not set; did you mean "base"?`,
		"apis: [{apiVersion: '${{ 1 }}', kind: A}]":                ":1: ${{ 1 }} gives 1 where text belongs",
	} {
		set := Set{}.With(mustLoad(t, "name: mine\n"+text+"\n---\n"+configurable)...)
		_, err := set.Resolve(set.DefaultProfile(), []string{"purge"})
		assert.ErrorContains(t, err, "c/component.yaml"+want)
	}
}
