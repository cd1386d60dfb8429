package selftest

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kueue"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const kueueDeployment = `
apiVersion: v1
kind: ConfigMap
metadata: {name: config}
data: {config.yaml: "{}"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kueue-controller-manager}
spec:
  selector: {matchLabels: {app: kueue}}
  template:
    metadata: {labels: {app: kueue}}
    spec:
      containers:
        - {name: manager, image: staging, args: [--config=/etc/config.yaml], volumeMounts: [{name: config, mountPath: /etc}], resources: {requests: {cpu: 2}}}
      volumes: [{name: config, configMap: {name: config}}]
`

const dnsEndpoints = `
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: kube-dns, namespace: kube-system, labels: {kubernetes.io/service-name: kube-dns}}
addressType: IPv4
endpoints: [{addresses: [198.18.0.1], conditions: {ready: true}}]
`

func kueueCRDs() (string, error) {
	crds := kueue.Model.CRDs()
	for _, crd := range crds {
		crd.SetGroupVersionKind(kube.CRD)
	}
	data, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": crds})
	return string(data), err
}

// fakeDocker replaces Docker.
type fakeDocker struct {
	kubeconfig []byte
	clusters   []string
	calls      []string
	createErr  error
}

func (e *fakeDocker) List() ([]string, error) { return e.clusters, nil }

func (*fakeDocker) Inspect([]string) (cluster.Machine, error) {
	return cluster.Machine{CPUs: 4, Memory: 16 << 30, FreeDisk: -1}, nil
}

func (e *fakeDocker) Create(name, kubeconfig string, _ profile.Kind, _ time.Duration) error {
	e.clusters, e.calls = append(e.clusters, name), append(e.calls, "create")
	return errors.Join(e.createErr, os.WriteFile(kubeconfig, e.kubeconfig, 0o600))
}

func (e *fakeDocker) Load(_ string, images []string) error {
	e.calls = append(e.calls, "load "+strings.Join(images, " "))
	return nil
}

func (e *fakeDocker) Delete(name, _ string) error {
	e.calls = append(e.calls, "delete "+name)
	return nil
}

func TestKindCreatesInstallsRunsAndDeletes(t *testing.T) {
	existing, config := startStandIn(t), newConfig(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	dns, err := manifests.Parse("manifest", []byte(dnsEndpoints))
	require.NoError(t, errors.Join(err, install.Apply(t.Context(), existing.Client, "", dns)))
	crds, err := kueueCRDs()
	require.NoError(t, err)
	c := config.Components.Named("kueue")[0]
	c.Profile.Install = profile.Source{Kustomize: testkit.WriteFiles(t, map[string]string{
		"kustomization.yaml": "resources: [crds.json, deployment.yaml]", "crds.json": crds, "deployment.yaml": kueueDeployment,
	})}
	c.Ready, c.Settings = nil, map[string]component.Setting{"changed": {Default: false, Env: "CHANGED"}}
	config.Profile.Kind.LoadImages = []string{"mine:1"}
	docker := &fakeDocker{kubeconfig: existing.Kubeconfig, clusters: []string{"someone-elses"}}
	kind := cluster.Kind{Config: config, Engine: docker}

	opened, err := kind.Open(t.Context(), []string{"kueue"})
	require.NoError(t, err)
	assert.Equal(t, []report.Component{{Name: "kueue", Version: "registry.k8s.io/kueue/kueue:v0.19.2", Settings: map[string]any{}}}, opened.Info().Components)
	deployments := existing.Client.AppsV1().Deployments("kueue-system")
	before, err := deployments.Get(t.Context(), "kueue-controller-manager", metav1.GetOptions{})
	require.NoError(t, err)

	result := prepare(t, `
description: d
needs: [kueue]
steps:
  - {expect: &pods {apiVersion: v1, kind: Pod, metadata: {namespace: kueue-system, labels: {app: kueue}}}, count: 1}
  - {stop: kueue, kill: true}
  - {hold: *pods, count: 0, for: 100ms}
  - {start: kueue, with: {release: previous, changed: true}}
  - hold: {<<: *pods, spec: {containers: [{image: "registry.k8s.io/kueue/kueue:v0.17.8", env: [{name: CHANGED}]}]}, status: {phase: Running}}
    for: 100ms
`, opened, testconfig.Options(t, config)).Play(t.Context())
	assert.Equal(t, report.Passed, result.Status, result.Reason)
	after, err := deployments.Get(t.Context(), before.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, before.Spec, after.Spec)
	assert.Equal(t, int32(1), after.Status.ReadyReplicas)
	assert.Equal(t, "50m", after.Spec.Template.Spec.Containers[0].Resources.Requests.Cpu().String())

	// A sweep deletes a dead run's cluster. It keeps those of a live run and of another user.
	dead, err := cache.Path("seatrial-dead")
	require.NoError(t, errors.Join(err, os.Mkdir(dead, 0o700)))
	docker.clusters = append(docker.clusters, filepath.Base(dead), "seatrial-of-another-user")
	dryRun, listed := kind, ""
	dryRun.DryRun = true
	require.NoError(t, dryRun.Sweep(func(line string) { listed += line }))
	assert.Equal(t, "KinD cluster seatrial-dead", listed)
	assert.NotContains(t, docker.calls, "delete seatrial-dead")
	require.NoError(t, kind.Sweep(func(string) {}))
	require.NoError(t, opened.Close(t.Context()))
	assert.Equal(t, []string{"create", "load mine:1", "delete seatrial-dead", "delete " + docker.clusters[1]}, docker.calls)
	assert.Empty(t, existing.leftovers(t))
}

// deadWebhook makes every creation of a ConfigMap fail, since no server answers it.
const deadWebhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: dead}
webhooks:
  - name: dead.example.com
    clientConfig: {service: {namespace: default, name: none}}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: invalid}
webhooks: [{name: invalid}]
`

func TestKindContinuesWithoutABrokenComponent(t *testing.T) {
	existing, config := startStandIn(t), newConfig(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	dns, err := manifests.Parse("manifest", []byte(dnsEndpoints))
	require.NoError(t, errors.Join(err, install.Apply(t.Context(), existing.Client, "", dns)))
	dir := testkit.WriteFiles(t, map[string]string{"kueue.yaml": kueueDeployment + "---" + deadWebhook})
	config.Components.Named("kueue")[0].Profile.Install = profile.Source{Manifests: []string{filepath.Join(dir, "kueue.yaml")}}
	config.Components.Named("yunikorn")[0].Profile.Install = profile.Source{Manifests: []string{filepath.Join(dir, "missing.yaml")}}
	kind := cluster.Kind{Config: config, Engine: &fakeDocker{kubeconfig: existing.Kubeconfig}}

	opened, err := kind.Open(t.Context(), []string{"kueue", "yunikorn"})
	require.NoError(t, err)
	for _, tc := range []struct {
		needs, reason string
		status        report.Status
	}{
		{"kueue", "cannot install ValidatingWebhookConfiguration", report.Failed},
		{"yunikorn", "missing.yaml", report.Failed},
		{"", "", report.Passed},
	} {
		result := prepare(t, configMapIs("one")+"needs: ["+tc.needs+"]\n", opened, testconfig.Options(t, config)).Play(t.Context())
		assert.Equal(t, tc.status, result.Status, result.Reason)
		assert.Contains(t, result.Reason, tc.reason)
	}
	require.NoError(t, opened.Close(t.Context()))

	kind.Profile.Require = []string{"yunikorn"}
	_, err = kind.Open(t.Context(), []string{"yunikorn"})
	assert.ErrorContains(t, err, "missing.yaml", "a required component is not left out")
}

func TestKindDeletesAClusterThatFailedToComeUp(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	docker := &fakeDocker{createErr: errors.New("no space left")}
	_, err := cluster.Kind{Config: newConfig(t), Engine: docker}.Open(t.Context(), nil)
	require.ErrorContains(t, err, "no space left")
	assert.Equal(t, []string{"create", "delete " + docker.clusters[0]}, docker.calls)
}
