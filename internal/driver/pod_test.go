package driver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

func TestAProcessGetsItsPodsSettings(t *testing.T) {
	var pod corev1.PodTemplateSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
spec:
  containers:
    - command: [/manager, --first]
      args: [--second]
      envFrom: [{configMapRef: {name: settings}}, {configMapRef: {name: missing, optional: true}}]
      env: [{name: QUOTA, value: "true"}, {name: HOME_NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
      volumeMounts: [{name: v, mountPath: /one, subPath: LEVEL}, {name: v, mountPath: /all}]
  volumes: [{name: v, configMap: {name: settings}}]
`), &pod))
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings", Namespace: "system"}, Data: map[string]string{"QUOTA": "false", "LEVEL": "2"}}
	var launch component.Launch
	require.NoError(t, readPod(t.Context(), fake.NewClientset(settings), "system", &pod, &launch))
	assert.Equal(t, []string{"--first", "--second"}, launch.Args)
	assert.Equal(t, map[string]string{"QUOTA": "true", "LEVEL": "2", "HOME_NS": "system"}, launch.Env)
	assert.Equal(t, map[string]string{"/one": "2", "/all/LEVEL": "2", "/all/QUOTA": "false"}, launch.Files)
	assert.ErrorContains(t, readPod(t.Context(), fake.NewClientset(), "system", &pod, &launch), `"settings" not found`)
}
