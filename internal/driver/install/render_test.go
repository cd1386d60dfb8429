package install_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/tests/testcomponent"
)

const twoObjects = `
apiVersion: v1
kind: ConfigMap
metadata: {name: config}
data: {config.yaml: "{workers: 1, queues: [a]}", other: kept}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager}
spec:
  template:
    spec:
      containers: [{name: manager, image: staging, args: [-v], volumeMounts: [{name: config, mountPath: /etc/manager}]}]
      volumes: [{name: config, configMap: {name: config}}]
`

var files = map[string]string{
	"config/all.yaml":           twoObjects,
	"config/kustomization.yaml": "resources: [all.yaml]",
	"plain/all.yaml":            twoObjects,
	"plain/README.md":           "This is no manifest.",
	"plain/unused/other.yaml":   "{apiVersion: v1, kind: Secret, metadata: {name: unused}}",
	"broken/kustomization.yaml": "resources: [all.yaml]",
	"broken/all.yaml":           "apiVersion: v1\n\tkind: Secret",
	"elsewhere.yaml":            strings.Replace(twoObjects, "{name: manager}", "{name: manager, namespace: other}", 1),
}

const configurable = `
name: mine
namespace: system
install: {manifests: [plain]}
controllers: [{deployment: manager, configFile: /etc/manager/config.yaml}]
settings:
  level: {default: 1, flag: --level}
  mode: {default: slow, env: MODE}
  workers: {default: 1, config: workers}
  queues: {default: [], config: queues}
`

func render(t *testing.T, c *component.Component, options install.Options) ([]*kube.Object, corev1.PodSpec) {
	t.Helper()
	objects, err := install.Render(t.Context(), c, c.Profile.Release, options)
	require.NoError(t, err)
	object, err := install.DeploymentIn(objects, c.Controllers[0])
	require.NoError(t, err)
	assert.Equal(t, "system", object.GetNamespace())
	deployment, err := kube.Typed[appsv1.Deployment](object)
	require.NoError(t, err)
	return objects, deployment.Spec.Template.Spec
}

func namesOf(objects []*kube.Object) []string {
	return lists.Map(objects, func(object *kube.Object) string { return object.GetKind() + "/" + object.GetName() })
}

func TestRenderWritesSettings(t *testing.T) {
	const original = "{workers: 1, queues: [a]}"
	for name, tc := range map[string]struct {
		settings, asked map[string]any
		args            []string
		env             []corev1.EnvVar
		config          string
	}{
		"none":                   {config: original},
		"a flag":                 {settings: map[string]any{"level": int64(4)}, args: []string{"--level=4"}, config: original},
		"a variable":             {settings: map[string]any{"mode": "fast"}, env: []corev1.EnvVar{{Name: "MODE", Value: "fast"}}, config: original},
		"a key of the file":      {settings: map[string]any{"workers": int64(8)}, config: "{workers: 8, queues: [a]}"},
		"a value that is there":  {settings: map[string]any{"workers": int64(1)}, config: original},
		"a neighbor's list item": {settings: map[string]any{"queues": []any{"c"}}, asked: map[string]any{"queues": []any{"b"}}, config: "{workers: 1, queues: [a, b, c]}"},
	} {
		t.Run(name, func(t *testing.T) {
			c := testcomponent.Load(t, configurable, files)
			c.Profile.Settings = tc.settings
			neighbor := &component.Component{File: component.File{Configures: map[string]map[string]any{"mine": tc.asked}}}
			objects, pod := render(t, c, install.Options{Neighbors: []*component.Component{neighbor}})
			assert.Equal(t, append([]string{"-v"}, tc.args...), pod.Containers[0].Args)
			assert.Equal(t, tc.env, pod.Containers[0].Env)

			name := pod.Volumes[0].ConfigMap.Name
			assert.Equal(t, tc.config == original, name == "config", "only a changed file is mounted from a copy")
			mounted := objects[slices.Index(namesOf(objects), "ConfigMap/"+name)]
			assert.YAMLEq(t, tc.config, kube.Field[string](mounted, "data", "config.yaml"))
			assert.Equal(t, "kept", kube.Field[string](mounted, "data", "other"))
			assert.Equal(t, original, kube.Field[string](objects[0], "data", "config.yaml"))
		})
	}
}

func TestRenderReadsEachKindOfSource(t *testing.T) {
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{"v1.2.0.yaml": {Data: []byte(twoObjects)}}))
	defer server.Close()
	plain := []string{"ConfigMap/config", "Deployment/manager"}
	for name, tc := range map[string]struct {
		install string
		want    []string
	}{
		"a file":                  {"{manifests: [plain/all.yaml]}", plain},
		"a folder":                {"{manifests: [plain]}", plain},
		"a URL with the version":  {`{manifests: ["` + server.URL + `/{version}.yaml"]}`, plain},
		"a kustomization":         {"{kustomize: config}", plain},
		"an inline kustomization": {"{kustomization: {resources: [config], secretGenerator: [{name: s, options: {disableNameSuffixHash: true}}]}}", append(plain, "Secret/s")},
	} {
		t.Run(name, func(t *testing.T) {
			c := testcomponent.Load(t, "{name: mine, version: v1.2.0, image: example.com/mine, namespace: system, controllers: [{deployment: manager}], install: "+tc.install+"}", files)
			objects, pod := render(t, c, install.Options{})
			assert.ElementsMatch(t, tc.want, namesOf(objects))
			assert.Equal(t, "example.com/mine:v1.2.0", pod.Containers[0].Image)
		})
	}
}

func TestRenderGeneratesADeploymentOnlyForTheLocalCluster(t *testing.T) {
	c := testcomponent.Load(t, "{name: mine, namespace: system, controllers: [{deployment: manager}], settings: {level: {default: 1, flag: --level}}}", nil)
	_, err := install.Render(t.Context(), c, c.Profile.Release, install.Options{})
	require.ErrorIs(t, err, install.ErrNoDeployment)

	objects, pod := render(t, c, install.Options{Local: true})
	assert.ElementsMatch(t, []string{"ServiceAccount/manager", "ClusterRoleBinding/seatrial-mine-manager", "Deployment/manager"}, namesOf(objects))
	assert.Equal(t, "manager", pod.ServiceAccountName)
	assert.Equal(t, []string{"--level=1"}, pod.Containers[0].Args, "no manifest holds the default")
	assert.Contains(t, pod.Containers[0].Env, corev1.EnvVar{Name: "POD_NAMESPACE", Value: "system"})
}

func TestRenderErrorsGiveFileAndLine(t *testing.T) {
	for name, tc := range map[string]struct{ old, new, want string }{
		"a missing file":                   {"[plain]", "[gone.yaml]", "gone.yaml: no such file"},
		"no manifest":                      {"[plain]", "[plain/README.md]", "README.md:1: an object needs apiVersion and kind"},
		"a broken file in a folder":        {"[plain]", "[broken]", "broken/all.yaml:2: this line is indented with a tab"},
		"a broken file in a kustomization": {"manifests: [plain]", "kustomize: broken", "broken/all.yaml:2: this line is indented with a tab"},
		"a misspelled name":                {"deployment: manager", "deployment: manger", `the manifests have no Deployment "manger"; did you mean "manager"?`},
		"another namespace":                {"[plain]", "[elsewhere.yaml]", "its namespace is system, but the manifests put the Deployment manager into other"},
		"a file without mount":             {"/etc/manager/", "/etc/other/", "the Deployment manager mounts no ConfigMap at /etc/other/config.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			c := testcomponent.Load(t, strings.Replace(configurable, tc.old, tc.new, 1), files)
			c.Profile.Settings = map[string]any{"workers": int64(2)}
			_, err := install.Render(t.Context(), c, c.Profile.Release, install.Options{})
			require.ErrorContains(t, err, "component.yaml:2: cannot install mine: ")
			assert.ErrorContains(t, err, tc.want)
		})
	}
}
