package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testcomponent"
)

func TestCheckSettings(t *testing.T) {
	c := testcomponent.Load(t, `
name: mine
controllers: [{deployment: manager, configFile: /etc/config.yaml}]
settings:
  level: {default: 1, flag: --level}
  mode: {default: slow, env: MODE}
  queues: {default: [], config: queues}
  kinds: {default: [Job], config: watch.kinds}
`, nil)
	found, err := manifests.Parse("manifest", []byte(`
apiVersion: v1
kind: ConfigMap
metadata: {name: config, namespace: default}
data: {config.yaml: "queues: [a, b]"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: default}
spec:
  template:
    spec:
      containers: [{name: c, command: [/manager, --level=2], env: [{name: MODE, value: fast}], volumeMounts: [{name: config, mountPath: /etc}]}]
      volumes: [{name: config, configMap: {name: config}}]
`))
	require.NoError(t, err)
	controller := &deploymentController{component: c, client: &kube.Client{
		Dynamic: dynamicfake.NewSimpleDynamicClient(apiruntime.NewScheme(), found[0], found[1]), Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme),
	}}
	for name, tc := range map[string]struct {
		settings map[string]any
		skip     string
	}{
		"none":                   {},
		"those that it has":      {settings: map[string]any{"level": int64(2), "mode": "fast", "queues": []any{"b"}}},
		"another flag":           {map[string]any{"level": int64(3)}, "needs mine with the setting level: 3, which the cluster's does not have"},
		"another variable":       {map[string]any{"mode": "slow"}, "the setting mode: slow"},
		"another item of a list": {map[string]any{"queues": []any{"c"}}, "the setting queues: [c]"},
	} {
		t.Run(name, func(t *testing.T) { assertSkip(t, tc.skip, controller.checkSettings(t.Context(), tc.settings)) })
	}
	for name, tc := range map[string]struct {
		needed map[string][]any
		skip   string
	}{
		"needed items that it has":    {needed: map[string][]any{"queues": {"b", "a"}}},
		"a needed item that it lacks": {map[string][]any{"queues": {"a", "c"}}, "the setting queues: [c]"},
		"an item of the default":      {needed: map[string][]any{"kinds": {"Job"}}},
		"an item beyond the default":  {map[string][]any{"kinds": {"Pod"}}, "the setting kinds: [Pod]"},
	} {
		t.Run(name, func(t *testing.T) { assertSkip(t, tc.skip, controller.requireItems(t.Context(), tc.needed)) })
	}
	controller.client.Dynamic = dynamicfake.NewSimpleDynamicClient(apiruntime.NewScheme(), found[1])
	assert.NoError(t, controller.requireItems(t.Context(), map[string][]any{"queues": {"c"}}), "a configuration that cannot be read skips nothing")
}

func TestAnEditOutlastsAChangeOfRelease(t *testing.T) {
	c := testcomponent.Load(t, "name: mine\ncontrollers: [{deployment: manager}]\n", nil)
	c.Profile.Releases = map[string]profile.Release{"old": {Image: "mine:old"}}
	objects, err := manifests.Parse("manifest", []byte(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager}
spec: {template: {spec: {containers: [{name: c, image: mine, args: [--old]}]}}}
`))
	require.NoError(t, err)
	original := &appsv1.Deployment{}
	original.Spec.Template.Spec.Containers = []corev1.Container{{Name: "c", Image: "mine:new", Args: []string{"--new"}}}
	controller := &deploymentController{component: c, edits: map[int][][]byte{0: {
		[]byte(`{"spec": {"template": {"spec": {"containers": [{"name": "c", "image": "patched", "workingDir": "/patched"}]}}}}`),
	}}}
	for release, want := range map[string]corev1.Container{
		profile.CurrentRelease: {Name: "c", Image: "patched", Args: []string{"--new"}, WorkingDir: "/patched"},
		"old":                  {Name: "c", Image: "mine:old", Args: []string{"--old"}, WorkingDir: "/patched"},
	} {
		t.Run(release, func(t *testing.T) {
			got, err := controller.deploymentToStart(0, original, release, objects)
			require.NoError(t, err)
			assert.Equal(t, []corev1.Container{want}, got.Spec.Template.Spec.Containers)
		})
	}
}
