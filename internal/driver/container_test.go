package driver

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
)

func parse(t *testing.T, text string) []*kube.Object {
	t.Helper()
	objects, err := manifests.Parse("manifest", []byte(text))
	require.NoError(t, err)
	return objects
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

// fakeClient serves typed reads from the objects. Its dynamic client starts empty, and only delivers what a test sends.
func fakeClient(objects ...apiruntime.Object) *kube.Client {
	return &kube.Client{
		Interface: fake.NewClientset(objects...), Dynamic: dynamicfake.NewSimpleDynamicClient(scheme.Scheme),
		Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme),
	}
}

// newContainer returns the first container of a pod, beside the ConfigMap settings and the Secret keys.
func newContainer(t *testing.T, podSpec string) *container {
	t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "manager-1", Namespace: "system", Labels: map[string]string{"app": "manager"}},
		Spec:       decode[corev1.PodSpec](t, podSpec),
	}
	client := fakeClient(
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings", Namespace: "system"}, Data: map[string]string{"level": "2", "config.yaml": "workers: 1\n"}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "keys", Namespace: "system"}, Data: map[string][]byte{"token": []byte("secret")}},
	)
	return &container{podFiles: podFiles{client: client, pod: pod, root: t.TempDir()}, prober: prober{spec: &pod.Spec.Containers[0]}, env: map[string]string{}}
}

func TestReadEnv(t *testing.T) {
	for name, tc := range map[string]struct {
		container, err string
		want           map[string]string
	}{
		"earlier variables are expanded": {
			container: `env: [{name: A, value: "$(B)"}, {name: B, value: b}, {name: C, value: "$(B) $$(B)"}]`,
			want:      map[string]string{"A": "$(B)", "B": "b", "C": "b $(B)"},
		},
		"fields of the pod": {
			container: `env: [{name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}, {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}]`,
			want:      map[string]string{"NS": "system", "APP": "manager"},
		},
		"keys": {
			container: `env: [{name: L, valueFrom: {configMapKeyRef: {name: settings, key: level}}}, {name: T, valueFrom: {secretKeyRef: {name: keys, key: token}}}]`,
			want:      map[string]string{"L": "2", "T": "secret"},
		},
		"a whole Secret with a prefix": {container: `envFrom: [{prefix: my_, secretRef: {name: keys}}]`, want: map[string]string{"my_token": "secret"}},
		"env wins over envFrom": {
			container: `envFrom: [{configMapRef: {name: settings}}], env: [{name: level, value: "9"}]`,
			want:      map[string]string{"level": "9", "config.yaml": "workers: 1\n"},
		},
		"what is optional may be missing": {
			container: `envFrom: [{configMapRef: {name: gone, optional: true}}], env: [{name: T, valueFrom: {secretKeyRef: {name: keys, key: gone, optional: true}}}]`,
			want:      map[string]string{},
		},
		"a missing ConfigMap": {container: `envFrom: [{configMapRef: {name: gone}}]`, err: `configmaps "gone" not found`},
		"a missing Secret":    {container: `env: [{name: T, valueFrom: {secretKeyRef: {name: gone, key: token}}}]`, err: `secrets "gone" not found`},
		"a missing key of a Secret": {
			container: `env: [{name: T, valueFrom: {secretKeyRef: {name: keys, key: gone}}}]`, err: "the variable T: there is no key gone",
		},
		"a missing key of a ConfigMap": {
			container: `env: [{name: L, valueFrom: {configMapKeyRef: {name: settings, key: gone}}}]`, err: "the variable L: there is no key gone",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newContainer(t, "containers: [{"+tc.container+"}]")
			env, err := readEnv(t.Context(), c.client, c.pod, c.spec)
			if tc.err != "" {
				require.ErrorContains(t, err, tc.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, tc.want, env)
		})
	}
}

func TestReadArgs(t *testing.T) {
	for container, want := range map[string][]string{
		`{}`:                                  nil,
		`{command: [/manager]}`:               nil,
		`{args: [-v]}`:                        {"-v"},
		`{command: [/manager, a], args: [b]}`: {"a", "b"},
		`{args: ["--in=$(NS)", "$(UNSET)"]}`:  {"--in=system", "$(UNSET)"},
	} {
		assert.Equal(t, want, readArgs(new(decode[corev1.Container](t, container)), map[string]string{"NS": "system"}), container)
	}
}

func TestUnderRoot(t *testing.T) {
	c := &container{podFiles: podFiles{root: "/root"}}
	c.spec = &corev1.Container{VolumeMounts: []corev1.VolumeMount{{MountPath: "/etc/certs/"}, {MountPath: "/config.yaml"}}}
	for text, want := range map[string]string{
		"/etc/certs":            "/root/etc/certs",
		"/etc/certs/tls.crt":    "/root/etc/certs/tls.crt",
		"--config=/config.yaml": "--config=/root/config.yaml",
		"/etc/certs-other":      "/etc/certs-other",
		"/etc":                  "/etc",
		"--path=/metrics":       "--path=/metrics",
		"--verbose":             "--verbose",
		"":                      "",
	} {
		assert.Equal(t, want, c.underRoot(text), text)
	}
}

func TestAPlainCommandMovesPortsAndPaths(t *testing.T) {
	c := newContainer(t, "containers: [{volumeMounts: [{name: v, mountPath: /certs}]}]")
	c.args, c.env["CERTS"] = []string{"--certs=/certs"}, "/certs"
	local := decode[component.Local](t, `
ports: {health: 8081}
args: ["127.0.0.1:${{ local.ports.health }}"]
env: {CONFIG: "${{ local.kubeconfig }}"}
config: {dir: "${{ local.root }}"}`)
	spec, err := c.plainSpec(&local, expr.Vars{})
	require.NoError(t, err)
	command, err := c.command(spec, "/manager")
	require.NoError(t, err)
	assert.Equal(t, []string{"/manager", "--certs=" + c.root + "/certs"}, command.Args[:2])
	assert.Equal(t, c.root+"/certs", c.env["CERTS"])
	assert.Equal(t, c.root+kubeconfigFile, c.env["CONFIG"])
	assert.Equal(t, map[string]any{"dir": c.root}, c.configChanges)

	assert.False(t, c.listens(intstr.FromInt32(8081)))
	listener, err := net.Listen("tcp", command.Args[2])
	require.NoError(t, err)
	defer listener.Close()
	assert.True(t, c.listens(intstr.FromInt32(8081)))
	_, err = c.dial(9443)
	assert.ErrorIs(t, err, errPortNotMoved)
}

func TestTheReadinessProbe(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if in.URL.Path != "/readyz" {
			out.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	c := newContainer(t, "containers: [{ports: [{name: health, containerPort: 8081}]}]")
	c.dial = func(port int32) (net.Conn, error) {
		switch port {
		case 8081:
			return net.Dial("tcp", server.Listener.Addr().String())
		case 8082:
			return nil, errors.New("connection refused")
		}
		return nil, errPortNotMoved
	}
	for probe, want := range map[string]bool{
		"httpGet: {path: /readyz, port: health, scheme: HTTP}": true,
		"httpGet: {path: /other, port: 8081, scheme: HTTP}":    false,
		"httpGet: {path: /readyz, port: 8082, scheme: HTTP}":   false,
		"httpGet: {path: /readyz, port: 8083, scheme: HTTP}":   true,
		"tcpSocket: {port: health}":                            true,
		"tcpSocket: {port: 8082}":                              false,
		"exec: {command: [check]}":                             true,
	} {
		assert.Equal(t, want, c.passes(t.Context(), new(decode[corev1.Probe](t, probe))), probe)
	}
}
