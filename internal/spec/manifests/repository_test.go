package manifests

import (
	"encoding/json"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// readRepository reads a folder of files. The repository's values need only their names.
func readRepository(t *testing.T, files map[string]string, repository Repository) (*Set, error) {
	t.Helper()
	top := Path{OnDisk: testkit.WriteFiles(t, files), Shown: "."}
	for i, file := range repository.Values {
		repository.Values[i] = top.join(file.Shown)
	}
	return repository.Read(t.Context(), top)
}

func listed(set *Set) (objects []string) {
	for _, document := range set.Documents {
		if name, _ := nameOf(document); kueueconfig.IsObject(document) {
			objects = append(objects, name+" "+document.String())
		}
	}
	return objects
}

func warned(set *Set) (warnings []string) {
	for _, warning := range set.Warnings {
		warnings = append(warnings, warning.ID+" "+warning.At)
	}
	return warnings
}

func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

const (
	kueueFile   = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nfairSharing: {}\n"
	kueueValues = `managerConfig:
  controllerManagerConfigYaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    fairSharing: {}
`
	release = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: kueue}
spec:
  valuesFrom: [{kind: ConfigMap, name: values}]
`
)

func TestKueuesConfigurationHasItsOwnLines(t *testing.T) {
	other := strings.Replace(kueueValues, "fairSharing", "resources", 1)
	for name, c := range map[string]struct {
		files  map[string]string
		values []Path
		want   string
	}{
		"loose values":      {files: map[string]string{"values.yaml": kueueValues}, want: "values.yaml:5"},
		"values that win":   {files: map[string]string{"values.yaml": other, "prod.yaml": kueueValues}, values: []Path{{Shown: "prod.yaml"}}, want: "prod.yaml:5"},
		"values from afar":  {files: map[string]string{".prod.yaml": kueueValues}, values: []Path{{Shown: ".prod.yaml"}}, want: ".prod.yaml:5"},
		"a variable in it":  {files: map[string]string{"values.yaml": strings.Replace(kueueValues, "{}", "${SHARING:=null}", 1)}, want: "values.yaml:5"},
		"a built ConfigMap": {files: map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": object("ConfigMap", "m") + "data:\n  a: |\n" + indent(indent(kueueFile))}, want: "a.yaml:9"},
		"a generated one":   {files: map[string]string{"kustomization.yaml": "configMapGenerator: [{name: m, files: [c.yaml]}]", "c.yaml": kueueFile}, want: "c.yaml:3"},
		"generated values": {
			files: map[string]string{
				"kustomization.yaml": "resources: [r.yaml]\nconfigMapGenerator: [{name: values, files: [values.yaml=v.yaml], options: {disableNameSuffixHash: true}}]",
				"r.yaml":             release, "v.yaml": kueueValues,
			},
			want: "v.yaml:5",
		},
		"an Application's files": {
			files: map[string]string{
				"app.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {sources: [{chart: kueue, helm: {valueFiles: [$git/k/b.yaml, $git/k/a.yaml]}}, {ref: git}]}}",
				"k/a.yaml": kueueValues, "k/b.yaml": other,
			},
			want: "k/a.yaml:5",
		},
		"a kustomization's chart": {files: map[string]string{"kustomization.yaml": "helmCharts: [{name: kueue, valuesFile: v.yaml}]", "v.yaml": kueueValues}, want: "v.yaml:5"},
	} {
		t.Run(name, func(t *testing.T) {
			set, err := readRepository(t, c.files, Repository{Values: c.values})
			require.NoError(t, err)
			config, err := kueueconfig.Find(set.Documents)
			require.NoError(t, err)
			require.NotNil(t, config)
			at, _ := config.File.Find("fairSharing")
			assert.Equal(t, c.want, at.String())
			assert.Empty(t, set.Warnings)
		})
	}
	_, err := readRepository(t, map[string]string{"a.yaml": kueueFile, "values.yaml": other}, Repository{})
	assert.ErrorContains(t, err, "values.yaml:3: Kueue's Configuration is also at a.yaml:1, and differs there")
}

func TestRepositoryNamesWhatItLeavesOut(t *testing.T) {
	secret := object("Secret", "s") + "data: {a: 'ENC[AES256_GCM,data:AA==]'}\nsops: {mac: x, version: 3.9.0}\n"
	for name, c := range map[string]struct {
		files      map[string]string
		kept, want []string
	}{
		"a Secret":         {files: map[string]string{"s.yaml": secret}, want: []string{"encrypted/Secret/s s.yaml:1"}},
		"a built Secret":   {files: map[string]string{"kustomization.yaml": "resources: [s.yaml]", "s.yaml": secret}, want: []string{"encrypted/Secret/s s.yaml:1"}},
		"a whole file":     {files: map[string]string{"s.yaml": "apiVersion: ENC[a]\nkind: ENC[b]\nsops: {mac: x}"}, want: []string{"encrypted/s.yaml s.yaml:1"}},
		"Kueue's values":   {files: map[string]string{"v.yaml": "managerConfig: {controllerManagerConfigYaml: 'ENC[a]'}\nsops: {mac: x}"}, want: []string{"encrypted/v.yaml v.yaml:1"}},
		"values elsewhere": {files: map[string]string{"r.yaml": release}, kept: []string{"HelmRelease kueue r.yaml:1"}, want: []string{"values-not-read/kueue r.yaml:5"}},
		"KSOPS": {
			files: map[string]string{"kustomization.yaml": "generators: [g.yaml]", "g.yaml": "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: g}\nfiles: [s.yaml]", "s.yaml": secret},
			want:  []string{"encrypted/g.yaml kustomization.yaml:1", "not-listed/g.yaml g.yaml", "not-listed/s.yaml s.yaml"},
		},
		"another application's variable": {files: map[string]string{"a.yaml": object("Service", "s") + "spec:\n  type: ${TYPE}"}, want: []string{"variable-not-set/Service/s a.yaml:6"}},
	} {
		t.Run(name, func(t *testing.T) {
			set, err := readRepository(t, c.files, Repository{})
			require.NoError(t, err)
			assert.Equal(t, c.kept, listed(set))
			assert.Equal(t, c.want, warned(set))
		})
	}
}

func fluxWith(name, folder, variables string) string {
	return "---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: " + name + "}, spec: {path: " + folder + ", postBuild: " + variables + "}}\n"
}

func TestVariables(t *testing.T) {
	const queue = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata: {name: q}\nspec:\n  "
	for name, c := range map[string]struct {
		spec, flux string
		given      map[string]string
		want       string
	}{
		"a default":                {spec: "a: ${N:=8}", want: `{"a":8}`},
		"other forms":              {spec: "a: ${N:-8}${M=1}Gi", want: `{"a":"81Gi"}`},
		"a variable as default":    {spec: "a: ${N:=${M}}", given: map[string]string{"M": "2"}, want: `{"a":2}`},
		"a part":                   {spec: "a: ${N:0:2}-${N/bc/x}", given: map[string]string{"N": "abc"}, want: `{"a":"ab-ax"}`},
		"a list":                   {spec: "a: ${N}", given: map[string]string{"N": "[b, c]"}, want: `{"a":["b","c"]}`},
		"a key":                    {spec: "${N}/a: 1", given: map[string]string{"N": "b"}, want: `{"b/a":1}`},
		"text that is no YAML":     {spec: "a: ${N}", given: map[string]string{"N": "b\nc: d"}, want: `{"a":"b\nc: d"}`},
		"quotes around a number":   {spec: `a: "${N:=8}"`, want: `{"a":8}`},
		"quotes around a label":    {spec: `nodeLabels: {env: "${N:=8}"}`, want: `{"nodeLabels":{"env":"8"}}`},
		"an escape":                {spec: "a: $${N}", want: `{"a":"${N}"}`},
		"an expression":            {spec: `a: "${{ id }}"`, want: `{"a":"${{ id }}"}`},
		"a script":                 {spec: `args: ["cd ${HOME} ${N:-1} ${a[0]} ${M}"]`, given: map[string]string{"M": "2"}, want: `{"args":["cd ${HOME} ${N:-1} ${a[0]} 2"]}`},
		"Flux's value":             {spec: "a: ${N:=8}", flux: fluxWith("k", "./queues", "{substitute: {N: '4'}}"), want: `{"a":4}`},
		"the flag wins":            {spec: "a: ${N}", flux: fluxWith("k", "./queues", "{substitute: {N: '4'}}"), given: map[string]string{"N": "2"}, want: `{"a":2}`},
		"the Kustomization's path": {spec: "a: ${N}", flux: fluxWith("k", "./", "{substitute: {N: '1'}}") + fluxWith("l", "queues/", "{substitute: {N: '4'}}") + fluxWith("m", "./apps", "{substitute: {N: '2'}}"), want: `{"a":4}`},
		"a ConfigMap": {
			spec: "a: ${N}", want: `{"a":4}`,
			flux: object("ConfigMap", "m") + "data: {N: '4'}\n" + fluxWith("k", "./elsewhere", "{substituteFrom: [{kind: ConfigMap, name: m}]}"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			set, err := readRepository(t, map[string]string{"queues/q.yaml": queue + c.spec, "flux.yaml": c.flux}, Repository{Variables: c.given})
			require.NoError(t, err)
			for _, document := range set.Documents {
				if document.Get("kind").Text() == "ClusterQueue" {
					spec, err := document.Get("spec").Value(nil, yamlfile.Rules{})
					require.NoError(t, err)
					got, _ := json.Marshal(spec)
					assert.JSONEq(t, c.want, string(got))
					assert.Equal(t, "queues/q.yaml:5", document.Get("spec").Fields[0].Value.String())
					return
				}
			}
			t.Fatal("the ClusterQueue was left out")
		})
	}

	for want, files := range map[string]map[string]string{
		"q.yaml:5: the variable ${N} has no value; seatrial check takes one with --var N=VALUE\nq.yaml:6: the variable ${M}": {"q.yaml": queue + "a: ${N}\n  b: ${M:?why}"},
		"q.yaml:5: the variable ${M} has no value":  {"q.yaml": queue + "a: ${N:=${M}}"},
		"v.yaml:5: the variable ${N} has no value":  {"v.yaml": strings.Replace(kueueValues, "{}", "${N}", 1)},
		"q.yaml:5: the variable ${N} has no value":  {"q.yaml": queue + "a: ${N}", "f.yaml": fluxWith("k", "one", "{substitute: {N: '1'}}") + fluxWith("l", "two", "{substitute: {N: '2'}}")},
		"q.yaml:1: the ClusterQueue q comes twice":  {"q.yaml": queue + "a: ${N}", "f.yaml": fluxWith("k", ".", "{substitute: {N: '1'}}") + fluxWith("l", ".", "{substitute: {N: '2'}}")},
		"put quotes around a value that holds ${ }": {"q.yaml": queue + "a: {b: ${N}}"},
	} {
		_, err := readRepository(t, files, Repository{})
		assert.ErrorContains(t, err, want)
	}
}

func TestAFolderComesOnceForEachKustomization(t *testing.T) {
	set, err := readRepository(t, map[string]string{
		"team/kustomization.yaml": "resources: [n.yaml]", "team/n.yaml": object("Namespace", "${TEAM}"),
		"flux.yaml":    fluxWith("k", "./team", "{substitute: {TEAM: otter}}") + fluxWith("l", "./team", "{substitute: {TEAM: seal}}"),
		"opt-out.yaml": object("Namespace", "${TEAM}") + "  annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}",
	}, Repository{Variables: map[string]string{"TAEM": "a"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"Namespace otter team/n.yaml:1", "Namespace seal team/n.yaml:1", "Namespace ${TEAM} opt-out.yaml:1"}, listed(set)[:3])
	assert.Equal(t, []string{"variable-not-used/TAEM --var"}, warned(set))
}

func TestRemoteBases(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Skip(err)
	}
	root := testkit.WriteFiles(t, map[string]string{"team/base.git/queues/kustomization.yaml": "resources: [q.yaml]", "team/base.git/queues/q.yaml": "\n" + object("LocalQueue", "q")})
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false", "commit", "-m", "a"}} {
		command := exec.CommandContext(t.Context(), git, args...)
		command.Dir = filepath.Join(root, "team/base.git")
		out, err := command.CombinedOutput()
		require.NoError(t, err, string(out))
	}
	mux := http.NewServeMux()
	mux.Handle("/team/", &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}})
	mux.HandleFunc("/n.yaml", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(object("Namespace", "n"))) })
	server := httptest.NewServer(mux)
	defer server.Close()

	resources := "resources:\n  - " + server.URL + "/team/base.git//queues\n  - " + server.URL + "/n.yaml\n"
	set, err := readRepository(t, map[string]string{"k/kustomization.yaml": resources}, Repository{})
	require.NoError(t, err)
	assert.Equal(t, []string{"Namespace n k", "LocalQueue q k, remote queues/q.yaml:2"}, listed(set))
	assert.Len(t, set.Files, 1)

	_, err = readRepository(t, map[string]string{"k/kustomization.yaml": resources + "  - missing.yaml"}, Repository{})
	assert.ErrorContains(t, err, "missing.yaml")
}
