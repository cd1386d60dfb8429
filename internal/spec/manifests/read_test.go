package manifests

import (
	"cmp"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func object(kind, name string) string {
	return "apiVersion: v1\nkind: " + kind + "\nmetadata:\n  name: " + name + "\n"
}

func read(t *testing.T, files map[string]string, name string) (*Set, error) {
	t.Helper()
	return Read(Path{OnDisk: filepath.Join(testkit.WriteFiles(t, files), name), Shown: name})
}

func TestRead(t *testing.T) {
	overlays := map[string]string{
		"base/kustomization.yaml": "resources: [map.yaml]", "base/map.yaml": "# A comment.\n" + object("ConfigMap", "m"),
		"a/kustomization.yaml": "namePrefix: a-\nresources: [../base]", "b/kustomization.yaml": "namePrefix: b-\nresources: [../base]",
	}
	for name, c := range map[string]struct {
		files map[string]string
		path  string
		want  []string
	}{
		"an order that works": {
			files: map[string]string{"a.yaml": object("Job", "j") + "---\n" + object("LocalQueue", "q"), "deep/z.yml": object("Namespace", "n")},
			want:  []string{"n deep/z.yml:1", "q a.yaml:6", "j a.yaml:1"},
		},
		"files that are no manifests": {
			files: map[string]string{
				"a.yaml": object("Job", "j"), "values.yaml": "replicas: 1", "stack.yaml": "name: !Ref x", "README.md": object("Job", "k"),
				".github/w.yaml": object("Job", "l"),
				"artifacts/evidence/r7k2xq-1-s/objects/job.yaml": object("Job", "m"),
			},
			want: []string{"j a.yaml:1"},
		},
		"files beside a report and its evidence": {
			files: map[string]string{
				"team/report.json": `{"run": "", "started": "now", "seconds": 0, "clusters": null, "errors": ["no apiVersion", `, "team/report.html": "",
				"team/a.yaml": object("Job", "j"), "team/evidence/b.yaml": object("Job", "k"), "team/evidence/r7k2xq-1-s/objects/job.yaml": object("Job", "m"),
				"evidence/r7k2xq-2-s/objects/job.yaml": object("Job", "n"),
			},
			want: []string{"j team/a.yaml:1", "k team/evidence/b.yaml:1"},
		},
		"files that only have the names of Seatrial's": {
			files: map[string]string{"team/report.json": object("Job", "k"), "team/configuration.yaml": object("Job", "j"), "team/profile.yaml": "a: b"},
			want:  []string{"j team/configuration.yaml:1", "k team/report.json:1"},
		},
		"a file beside a check's probes": {
			files: map[string]string{
				"probes/configuration.yaml": "# " + MeasuredComment + "\n" + object("Job", "m"), "probes/own.yaml": object("Job", "j"),
				"probes/n/q/runs/scenario.yaml": "steps: []", "probes/n/q/runs/small.yaml": object("Job", "n"),
			},
			want: []string{"j probes/own.yaml:1"},
		},
		"a copy":                  {files: map[string]string{"a.yaml": object("Job", "j"), "b.yaml": object("Job", "j")}, want: []string{"j a.yaml:1"}},
		"overlays and their base": {files: overlays, want: []string{"a-m base/map.yaml:2", "b-m base/map.yaml:2"}},
		"one overlay":             {files: overlays, path: "a", want: []string{"a-m base/map.yaml:2"}},
		"its file":                {files: overlays, path: "b/kustomization.yaml", want: []string{"b-m base/map.yaml:2"}},
		"a BOM and CRLF": {
			files: map[string]string{"kustomization.yaml": "\ufeffresources:\r\n  - a.yaml\r\n", "a.yaml": "\ufeff---\r\n" + strings.ReplaceAll(object("Job", "j"), "\n", "\r\n") + "---\r\n"},
			want:  []string{"j a.yaml:2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			set, err := read(t, c.files, cmp.Or(c.path, "."))
			require.NoError(t, err)
			var got []string
			for _, document := range set.Documents {
				got = append(got, document.Get("metadata", "name").Text()+" "+document.String())
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestReadRefuses(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"b.yaml:1: the Job j is also at a.yaml:1":    {"a.yaml": object("Job", "j"), "b.yaml": object("Job", "j") + "spec: {}"},
		"a.yaml:1: an object needs apiVersion":       {"a.yaml": strings.Replace(object("Job", "j"), "apiVersion", "apiversion", 1)},
		"a.yaml:6: an object needs apiVersion":       {"a.yaml": object("Job", "j") + "---\nspec: {}"},
		"a.yaml:5: this line is indented with a tab": {"a.yaml": object("Job", "j") + "\tlabels: {}"},
		"a.yaml:5: the key \"name\" appears twice":   {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": object("Job", "j") + "  name: k"},
		"chart is a Helm chart":                      {"chart/Chart.yaml": "apiVersion: v2", "chart/templates/t.yaml": "apiVersion: {{ x }"},
		"kustomize: accumulating resources":          {"kustomization.yaml": "resources: [missing.yaml]"},
	} {
		_, err := read(t, files, ".")
		assert.ErrorContains(t, err, want)
	}
}

func TestAPatchedValueHasTheLineOfItsPatch(t *testing.T) {
	set, err := read(t, map[string]string{
		"kustomization.yaml": "resources: [map.yaml]\npatches: [{path: patch.yaml}]",
		"map.yaml":           object("ConfigMap", "m") + "data:\n  a: one\n  b: one\n  c: one\n",
		"patch.yaml":         object("ConfigMap", "m") + "data:\n  b: two\n",
		"forgotten.yaml":     object("ConfigMap", "other"),
	}, ".")
	require.NoError(t, err)
	assert.Equal(t, "map.yaml:6", set.Documents[0].Get("data", "a").String())
	assert.Equal(t, "patch.yaml:6", set.Documents[0].Get("data", "b").String())
	assert.Equal(t, []string{"forgotten.yaml"}, set.Unlisted)
}
