package component

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const (
	named      = "name: queue\n"
	controlled = named + "controllers: [{deployment: manager, configFile: /config.yaml}]\n"
	secret     = "{apiVersion: v1, kind: Secret, metadata: {name: s}}"
	complete   = `name: queue
version: v1.2.3
image: example.com/queue
namespace: queue-system
releases: {previous: {version: v1.1.0, binary: bin/old}}
install: {kustomization: {resources: [config]}}
extraManifests: [{file: m.yaml}]
controllers:
  - deployment: manager
    source: ..
    package: ./cmd
    local:
      ports: {webhook: 9443}
      args:
        - --port=${{ local.ports.webhook }}
  - {deployment: helper, binary: bin/helper}
apis: [{apiVersion: example.com/v1, kind: Queue}]
settings: {workers: {default: 2, flag: --workers}}
summary:
  - apiVersion: example.com/v1
    kind: Queue
    when: |
      has(self.status) &&
      has(self.spec)
`
)

// loadFiles loads a tree that pretends to be the folder /tree.
func loadFiles(files map[string]string) ([]*Component, error) {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return LoadAll(scenario.Root{FS: tree, Dir: "/tree"})
}

func mustLoad(t require.TestingT, text string) []*Component {
	components, err := loadFiles(map[string]string{"c/component.yaml": text, "c/m.yaml": secret})
	require.NoError(t, err)
	return components
}

func TestLoad(t *testing.T) {
	c := mustLoad(t, complete)[0]
	assert.Equal(t, "c/component.yaml:1", c.String())
	assert.Equal(t, profile.Component{
		Release:   profile.Release{Version: "v1.2.3", Image: "example.com/queue", Source: "/tree"},
		Namespace: "queue-system", Deployment: "manager",
		Install:  profile.Source{Kustomization: map[string]any{"resources": []any{"/tree/c/config"}}},
		Releases: map[string]profile.Release{"previous": {Version: "v1.1.0", Binary: "/tree/c/bin/old"}},
	}, c.Profile)
	assert.Equal(t, []Controller{
		{
			Deployment: "manager", Executable: Executable{Source: "/tree", Package: "./cmd"},
			Local: &Local{Ports: map[string]int32{"webhook": 9443}, Args: []string{"--port=${{ local.ports.webhook }}"}},
		},
		{Deployment: "helper", Executable: Executable{Binary: "/tree/c/bin/helper"}},
	}, c.Controllers)
	assert.Equal(t, map[string]any{"workers": int64(2)}, c.Defaults())
	assert.Equal(t, schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Queue"}, c.Summary[0].GroupVersionKind())
	assert.Equal(t, profile.Component{Namespace: "default"}, mustLoad(t, named)[0].Profile)
}

func TestLineEndingsBOMsAndEmptyDocuments(t *testing.T) {
	want := mustLoad(t, complete)[0]
	for name, save := range map[string]func(string) string{
		"CRLF":            func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":             func(text string) string { return "\ufeff" + text },
		"BOM and comment": func(text string) string { return "\ufeff# a comment\r\n" + text + "\n# the end" },
		"empty documents": func(text string) string { return "---\n---\n# nothing\n--- # a comment\n" + text + "\n---\n" },
	} {
		t.Run(name, func(t *testing.T) {
			got, err := loadFiles(map[string]string{"c/component.yaml": save(complete), "c/m.yaml": save(secret)})
			require.NoError(t, err)
			require.Len(t, got, 1)
			assert.Equal(t, want.File, got[0].File)
			assert.Equal(t, want.Profile, got[0].Profile)
			assert.Equal(t, want.extraObjects, got[0].extraObjects)
		})
	}
}

func TestBadComponents(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"version: v1", ":1: a component needs a name"},
		{"\nname: Queue", ":2: a component needs a name of small letters"},
		{"name: all", ":1: a component needs a name of small letters, digits and -, other than all"},
		{"- " + named, ":1: found a list where a map belongs"},
		{named + "---\n" + secret, `:3: unknown key "apiVersion"`},
		{named + "---\n" + named, ":3: the component queue is defined twice; it was first at c/component.yaml:1"},
		{named + "kontrollers: []", `:2: unknown key "kontrollers"; did you mean "controllers"?`},
		{named + "version: 1.10", `:2: 1.10 reads as a number where text belongs; write "1.10"`},
		{named + "params: {version: 1.10}", ":2: 1.10 reads as the number 1.1"},
		{named + "install: {module: m}", ":2: a module needs the component's version"},

		{named + "controllers: [{binary: b}]", ":2: a controller needs the name of its deployment"},
		{named + "controllers:\n-", ":3: a controller needs the name of its deployment"},
		{named + "controllers:\n- deployment: d\n- deployment: d", ":4: two controllers have the deployment d"},
		{named + "controllers: [{deployment: d, binary: b, source: s}]", ":2: a program comes from binary, or is built"},
		{named + "controllers: [{deployment: d, package: m/cmd}]", ":2: give the module that holds this package"},
		{named + "controllers: [{deployment: d, module: m, package: more/cmd}]", ":2: give the module that holds this package"},
		{named + "controllers: [{deployment: d, module: m, package: m/cmd}]", ":2: a package needs the component's version"},
		{named + "controllers: [{deployment: d, image: i}]", ":2: the image of the first controller goes at the top"},
		{named + "controllers: [{deployment: d, replicas: 0}]", ":2: a controller needs at least one replica"},
		{named + "controllers: [{deployment: d, metricsPort: 70000}]", ":2: a port is a number"},
		{named + "controllers: [{deployment: d, local: {}, environment: {mounts: {/a: b}}}]", ":2: a plain process sees the machine's files"},
		{named + "controllers: [{deployment: d, environment: {pip: [a]}}]", ":2: pip needs a Python"},
		{named + "jobs: [{name: j}]", ":2: only a component with controllers can have jobs"},
		{controlled + "jobs: [{binary: b}]", ":3: a job needs the name of its Job"},
		{controlled + "jobs: [{name: j, binary: b, source: s}]", ":3: a program comes from binary"},
		{named + "replace: {example.com/api: latest}", `:2: {"example.com/api":"latest"} is not a valid`},
		{named + "controllers: [{deployment: d, local: {config: {a: b}}}]", ":2: config changes the controller's configFile"},
		{named + "controllers: [{deployment: d, local: {ports: {web: 0}}}]", ":2: a port is a number from 1 to 65535"},
		{named + "controllers: [{deployment: d, local: {ports: {web: 4294967376}}}]", ":2: a port is a number from 1 to 65535"},
		{named + "controllers: [{deployment: d, local: {ports: {web: 80}, args: ['${{ local.ports.wbe }}']}}]", ":2: local.ports.wbe is not set"},

		{controlled + "settings: {release: {default: a, env: A}}", ":3: every component has the setting release"},
		{controlled + "settings: {a: {env: A}}", ":3: a setting needs a default"},
		{controlled + "settings: {a: {default: 1}}", ":3: a setting needs env, flag or config"},
		{controlled + "settings: {a: {default: 1, env: A, deployment: other}}", ":3: the component has no such controller"},
		{named + "settings: {a: {default: 1, env: A}}", ":2: the component has no such controller"},
		{controlled + "settings: {a: {default: 1, flag: workers}}", ":3: write the flag with its dashes, as in --workers"},
		{controlled + "settings: {a: {default: 1, config: .}}", ":3: a setting for the whole file is a map"},
		{named + "controllers: [{deployment: d}]\nsettings: {a: {default: 1, config: a}}", ":3: config changes the controller's configFile"},

		{named + "ready: [{check: 'true'}]", ":2: a probe needs check, and either create or get"},
		{named + "ready: [{get: " + secret + "}]", ":2: a probe needs check, and either create or get"},
		{named + "ready: [{check: 'true', get: {apiVersion: v1, kind: Pod}}]", ":2: get needs metadata.name"},
		{named + "ready: [{check: 'true', create: " + secret + "}]", ":2: leave the name out"},
		{named + "ready: [{check: 'true', create: {kind: Pod}}]", ":2: this needs apiVersion and kind"},
		{named + "ready: [{check: '1', get: " + secret + "}]", ":2: 1 gives neither true nor false"},
		{named + "apis: [{kind: Pod}]", ":2: this needs apiVersion and kind"},
		{named + "apis: [{apiVersion: '${{ self.a }}', kind: Pod}]", ":2: self does not exist in this part of a component.yaml"},
		{named + "summary: [{apiVersion: v1, kind: Pod, states: [{when: 'true'}]}]", ":2: a state needs a name"},
		{named + "summary: [{apiVersion: v1, kind: Pod, when: '${{ true }}'}]", ":2: this is CEL already"},
		{named + "summary: [{apiVersion: v1, kind: Pod, fields: {a: '${{ 1 + }}'}}]", ":2: bad expression"},
		{named + "summary: [{apiVersion: v1, kind: Pod, fields: {a: \"${{ file('f') }}\"}}]", ":2: files does not exist in this part"},

		{named + "extraManifests: [{when: 'true'}]", ":2: an extra manifest has either file or object"},
		{named + "extraManifests: [{file: m.yaml, object: " + secret + "}]", ":2: an extra manifest has either file or object"},
		{named + "extraManifests: [{file: m.yaml, when: cluster.locl}]", `:2: cluster.locl is not set; did you mean "local"?`},
		{named + "extraManifests: [{file: m.yaml, patch: {kind: Pod}}]", ":2: a patch needs the kind of one of the entry's objects"},
		{named + "extraManifests: [{file: gone.yaml}]", ":2: open c/gone.yaml: file does not exist"},
		{named + "extraManifests: [{file: /m.yaml}]", ":2: /m.yaml: give a path relative to this file"},
		{named + "extraManifests: [{file: empty.yaml}]", ":2: empty.yaml holds no object"},
		{named + "extraManifests: [{file: kindless.yaml}]", ":2: c/kindless.yaml:3: this needs apiVersion and kind"},
		{named + "extraManifests: [{file: template.yaml}]", ":2: c/template.yaml:3: id does not exist in this part"},
	} {
		t.Run(test.want, func(t *testing.T) {
			_, err := loadFiles(map[string]string{
				"c/component.yaml": test.text, "c/m.yaml": secret, "c/empty.yaml": "# nothing", "c/kindless.yaml": secret + "\n---\napiVersion: v1",
				"c/template.yaml": "apiVersion: v1\nkind: Secret\ntype: ${{ id }}",
			})
			assert.ErrorContains(t, err, "c/component.yaml"+test.want)
		})
	}
}

func names(components []*Component) (all []string) {
	for _, c := range components {
		all = append(all, c.Name)
	}
	return all
}

func TestWhichFilesAreLoaded(t *testing.T) {
	components, err := loadFiles(map[string]string{
		"component.yaml": "name: top", "a/b/component.yaml": "name: one\n---\nname: two", ".git/component.yaml": "name: hidden",
		"object/component.yaml": secret, "list/component.yml": "- " + secret,
	})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"top", "one", "two"}, names(components))
}

func TestEachBadFileIsReported(t *testing.T) {
	_, err := loadFiles(map[string]string{
		"a/component.yml": named, "b/Component.yaml": named, "c/component.yaml": "# nothing", "d/component.yaml": named, "e/component.yaml": named,
	})
	assert.EqualError(t, err, `a/component.yml: this would never be loaded; name it component.yaml
b/Component.yaml: this would never be loaded; name it component.yaml
c/component.yaml: the file holds no component
e/component.yaml:1: the component queue is defined twice; it was first at d/component.yaml:1`)
}

func TestAComponentAboveTheRoot(t *testing.T) {
	dir := t.TempDir()
	root := scenario.Root{Dir: filepath.Join(dir, "a", "b"), Shown: "a/b"}
	require.NoError(t, os.MkdirAll(root.Dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(named+"install: {kustomize: config}"), 0o644))
	components, err := LoadAll(root, "..", "../..")
	require.NoError(t, err)
	require.Len(t, components, 1)
	assert.Equal(t, "component.yaml:1", components[0].String())
	assert.Equal(t, filepath.Join(dir, "config"), components[0].Install.Kustomize)
}

func FuzzLoad(f *testing.F) {
	f.Add(complete, secret)
	f.Add(named+"extraManifests: [{file: m.yaml, patch: {kind: {}}}]", "[{apiVersion: v1, kind: List, items: [null]}]")
	f.Fuzz(func(t *testing.T, text, manifest string) {
		components, err := loadFiles(map[string]string{"c/component.yaml": text, "c/m.yaml": manifest})
		if err != nil {
			require.Regexp(t, `^c/component\.yaml`, err.Error(), "an error names its file")
		}
		require.NotContains(t, names(components), "")
	})
}
