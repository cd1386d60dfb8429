package manifests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/volcanoconfig"
)

func TestVolcanosConfigurationHasItsOwnLines(t *testing.T) {
	const file = "actions: allocate\ntiers: []\n"
	values := "custom:\n  scheduler_config_override: |\n" + indent(indent(file))
	for name, c := range map[string]struct {
		files  map[string]string
		values []Path
		want   string
	}{
		"a ConfigMap":     {files: map[string]string{"a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\ndata:\n  any.conf: |\n" + indent(indent(file))}, want: "a.yaml:7"},
		"its own file":    {files: map[string]string{"volcano-scheduler.conf": file}, want: "volcano-scheduler.conf:2"},
		"another name":    {files: map[string]string{"scheduler.yaml": "# ours\n" + file}, want: "scheduler.yaml:3"},
		"a generated one": {files: map[string]string{"kustomization.yaml": "configMapGenerator: [{name: m, files: [volcano-scheduler.conf]}]", "volcano-scheduler.conf": file}, want: "volcano-scheduler.conf:2"},
		"loose values":    {files: map[string]string{"values.yaml": values}, want: "values.yaml:4"},
		"a parent's":      {files: map[string]string{"values.yaml": "volcano:\n" + indent(values)}, want: "values.yaml:5"},
		"values that win": {files: map[string]string{"values.yaml": values, ".prod.yaml": values}, values: []Path{{Shown: ".prod.yaml"}}, want: ".prod.yaml:4"},
		"a HelmRelease's ConfigMap": {
			files: map[string]string{
				"r.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: v}\nspec: {chart: {spec: {chart: volcano}}, valuesFrom: [{kind: ConfigMap, name: m}]}",
				"m.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\ndata:\n  values.yaml: |\n" + indent(indent(values)),
			},
			want: "m.yaml:9",
		},
		"a HelmRelease": {
			files: map[string]string{"r.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: v}\nspec:\n  chart: {spec: {chart: volcano}}\n  values:\n" + indent(indent(values))},
			want:  "r.yaml:10",
		},
	} {
		for form, save := range map[string]func(string) string{
			"plain":          func(text string) string { return text },
			"a BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(name+", "+form, func(t *testing.T) {
				files := map[string]string{}
				for name, text := range c.files {
					files[name] = save(text)
				}
				set, err := readRepository(t, files, Repository{Values: c.values})
				require.NoError(t, err)
				found := lists.Filter(set.Documents, volcanoconfig.Holds)
				require.Len(t, found, 1)
				config, err := found[0].Get("data").Entries()[0].Value.Embedded()
				require.NoError(t, err)
				assert.Equal(t, "allocate", config.Get("actions").Text())
				at, _ := config.Find("tiers")
				assert.Equal(t, c.want, at.String())
				assert.Empty(t, set.Warnings)
			})
		}
	}
}

func TestOneFileOfValuesCanConfigureBothSchedulers(t *testing.T) {
	set, err := readRepository(t, map[string]string{"values.yaml": "volcano: {custom: {scheduler_config_override: \"{actions: allocate, tiers: []}\"}}\n" + kueueValues}, Repository{})
	require.NoError(t, err)
	assert.Len(t, lists.Filter(set.Documents, volcanoconfig.Holds), 1)
	config, err := kueueconfig.Find(set.Documents)
	require.NoError(t, err)
	assert.NotNil(t, config)
}

func TestFilesWithoutAUsableConfigurationOfVolcano(t *testing.T) {
	for name, c := range map[string]struct{ text, wantErr string }{
		"an empty override":        {text: `custom: {scheduler_config_override: ""}`},
		"a broken unrelated file":  {text: "a: [\n"},
		"broken values":            {text: "custom:\n  scheduler_config_override: |\n    actions: allocate\n\tb: c\n", wantErr: "a.yaml:4"},
		"a broken file of its own": {text: "actions: allocate\ntiers:\n\t- plugins: []\n", wantErr: "a.yaml:3"},
	} {
		t.Run(name, func(t *testing.T) {
			set, err := readRepository(t, map[string]string{"a.yaml": c.text, "q.yaml": "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: q}}"}, Repository{})
			if c.wantErr != "" {
				assert.ErrorContains(t, err, c.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Empty(t, lists.Filter(set.Documents, volcanoconfig.Holds))
		})
	}
}
