package manifests

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func needsHelm(t *testing.T) {
	t.Helper()
	if _, err := cache.Tool(t.Context(), "helm", "kubernetes-helm"); err != nil {
		t.Skip(err)
	}
}

func chartOf(name, more string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" + more
}

const queuesTemplate = `{{- /* One ClusterQueue and one LocalQueue
for each team. */}}
{{- range $name, $team := .Values.teams }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: {{ $name }}
spec:
  namespaceSelector:
    {{- toYaml $.Values.selector | nindent 4 }}
  resourceGroups:
  - flavors:
    - name: any
      resources:
      - {name: memory, nominalQuota: 1Gi}
      - name: cpu # Cores.
        nominalQuota: 4
      - name: "nvidia.com/gpu"
        nominalQuota: {{ required "a team needs gpus" $team.gpus }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: {{ $name }}}
spec:
  clusterQueue: {{ $name | quote }}
{{- end }}
`

var queuesChart = map[string]string{
	"q/Chart.yaml": chartOf("queues", ""), "q/templates/queues.yaml": queuesTemplate,
	"q/values.yaml":         "selector: {matchLabels: {a: b}}\nteams: {otter: {gpus: 2}}",
	"q/templates/hook.yaml": object("Job", "j") + "  annotations: {helm.sh/hook: pre-delete}",
}

func withFiles(files, more map[string]string) map[string]string {
	files = maps.Clone(files)
	maps.Copy(files, more)
	return files
}

func TestAChartIsRenderedWithTheLinesOfItsTemplates(t *testing.T) {
	needsHelm(t)
	files := withFiles(queuesChart, map[string]string{"a,b.yaml": "teams: {otter: {gpus: 3}, seal: {gpus: 1}}", "last.yaml": "teams: {otter: {gpus: 8}}"})
	set, err := readRepository(t, files, Repository{Values: []Path{{Shown: "a,b.yaml"}, {Shown: "last.yaml"}}, Namespace: "lab"})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"ClusterQueue otter q/templates/queues.yaml:5", "ClusterQueue seal q/templates/queues.yaml:5",
		"LocalQueue lab/otter q/templates/queues.yaml:22", "LocalQueue lab/seal q/templates/queues.yaml:22",
	}, listed(set))
	queue := set.Documents[0]
	assert.Equal(t, "8", queue.Get("spec", "resourceGroups").Items[0].Get("flavors").Items[0].Get("resources").Items[2].Get("nominalQuota").Text())
	for field, line := range map[string]int{
		"metadata.name": 8, "spec.namespaceSelector.matchLabels.a": 10, "spec.resourceGroups[0].flavors[0].name": 14,
		"spec.resourceGroups[0].flavors[0].resources[0].nominalQuota": 16,
		"spec.resourceGroups[0].flavors[0].resources[1].nominalQuota": 18,
		"spec.resourceGroups[0].flavors[0].resources[2].nominalQuota": 20,
	} {
		at, _ := queue.Find(field)
		assert.Equal(t, line, at.Line, field)
	}
}

func TestAChartIsRenderedForEachOfItsReleases(t *testing.T) {
	needsHelm(t)
	set, err := readRepository(t, withFiles(queuesChart, map[string]string{
		"q/values.yaml": "teams: {}", "env/seal.yaml": "teams: {seal: {gpus: 1}, walrus: {gpus: 1}}",
		"flux.yaml": `
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: a, namespace: flux}
spec:
  targetNamespace: north
  chart: {spec: {chart: ./q, sourceRef: {kind: GitRepository}}}
  values: {teams: {otter: {gpus: "${GPUS:=3}"}}}
`,
		"argo.yaml": `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: b}
spec:
  destination: {namespace: south}
  source:
    path: q
    helm:
      valueFiles: [../env/seal.yaml, missing.yaml]
      parameters: [{name: teams.seal.gpus, value: "7"}]
`,
	}), Repository{})
	require.NoError(t, err)
	got := map[string]string{}
	for _, document := range set.Documents {
		name, _ := nameOf(document)
		for _, group := range document.Get("spec", "resourceGroups").List() {
			got[name] = group.Get("flavors").Items[0].Get("resources").Items[2].Get("nominalQuota").Text()
		}
	}
	assert.Equal(t, map[string]string{"ClusterQueue otter": "3", "ClusterQueue seal": "7", "ClusterQueue walrus": "1"}, got)
	assert.Subset(t, listed(set), []string{"LocalQueue north/otter q/templates/queues.yaml:22", "LocalQueue south/seal q/templates/queues.yaml:22"})
	assert.Equal(t, []string{"values-not-read/b argo.yaml:10"}, warned(set))
}

func TestAChartsDependencies(t *testing.T) {
	needsHelm(t)
	dir := testkit.WriteFiles(t, withFiles(queuesChart, map[string]string{
		"top/Chart.yaml": chartOf("top", `dependencies:
  - {name: queues, alias: teams, version: 1.0.0, repository: "file://../q"}
  - {name: common, version: 1.0.0, repository: "file://../common"}
  - {name: kueue, version: 0.19.2, repository: "oci://127.0.0.1:1/charts"}
  - {name: dashboards, version: 1.0.0, repository: "http://127.0.0.1:1"}
`),
		"top/values.yaml":         "teams: {teams: {otter: {gpus: 5}}}\nkueue:\n" + indent(kueueValues),
		"top/templates/ns.yaml":   "{{ if .Capabilities.APIVersions.Has \"kueue.x-k8s.io/v1beta2\" }}\n{{ include \"common.namespace\" . }}{{ end }}",
		"common/Chart.yaml":       chartOf("common", "type: library"),
		"common/templates/_h.tpl": "{{ define \"common.namespace\" }}" + object("Namespace", "n") + "{{ end }}",
		"other/Chart.yaml":        chartOf("other", ""),
		"other/templates/a.yaml":  `{{ required "give a host" .Values.host }}`,
	}))
	set, err := Repository{}.Read(t.Context(), Path{OnDisk: dir, Shown: "."})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"Namespace n top/templates/ns.yaml", "ClusterQueue otter q/templates/queues.yaml:5", "LocalQueue otter q/templates/queues.yaml:22",
	}, listed(set))
	assert.ElementsMatch(t, []string{"dependency-left-out/top/dashboards top/Chart.yaml:8", "chart-left-out/other other"}, warned(set))
	config, err := kueueconfig.Find(set.Documents)
	require.NoError(t, err)
	assert.Equal(t, "top/values.yaml:7", config.File.Get("fairSharing").String())
	_, err = os.Stat(filepath.Join(dir, "top/charts"))
	assert.ErrorIs(t, err, os.ErrNotExist, "the chart's folder is not written to")
}

func TestAChartThatCannotBeRendered(t *testing.T) {
	needsHelm(t)
	for want, files := range map[string]map[string]string{
		"^q/templates/queues.yaml:20: helm: .*a team needs gpus.*--values": {"q/values.yaml": "teams: {otter: {}}"},
		"^q/templates/a.yaml:2: helm: .*not defined":                       {"q/templates/a.yaml": "\n{{ nothing }}"},
		"^q/templates/a.yaml: helm: YAML parse error":                      {"q/templates/a.yaml": "a: b: c"},
		`^q/templates/a.yaml: on line 5 .*"name" appears twice`:            {"q/templates/a.yaml": object("Job", "k") + "  name: l"},
		"^q/templates/a.yaml:1: .*run helm dependency build": {
			"q/Chart.yaml": chartOf("queues", "dependencies: [{name: common, version: 1.0.0, repository: 'http://127.0.0.1:1'}]"), "q/templates/a.yaml": `{{ include "common.a" . }}`,
		},
		"the chart depends on itself": {"q/Chart.yaml": chartOf("queues", "dependencies: [{name: queues, repository: 'file://.'}]")},
	} {
		_, err := readRepository(t, withFiles(queuesChart, files), Repository{})
		require.Error(t, err, want)
		assert.Regexp(t, want, err.Error())
	}
}
