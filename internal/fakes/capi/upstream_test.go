package capi_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/fixtures"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

// Upstream's CRDs are installed under another group, beside the fake's.
const upstreamGroup = "upstream.seatrial.test"

// recordingCluster keeps every state of every custom object, and the credentials in every Secret.
type recordingCluster struct {
	cluster.Cluster
	client  *kube.Client
	states  []*kube.Object
	secrets []string
}

func (c *recordingCluster) Enter(ctx context.Context, requirements engine.Requirements) (engine.Sandbox, error) {
	requirements.Observer = recorder{requirements.Observer, c}
	sandbox, err := c.Cluster.Enter(ctx, requirements)
	if err == nil {
		c.client = sandbox.Client()
	}
	return sandbox, err
}

type recorder struct {
	kube.Observer
	recording *recordingCluster
}

func (r recorder) OnChange(change kube.Change) {
	if strings.Contains(change.Object.GroupVersionKind().Group, ".") && !change.Deleted {
		r.recording.states = append(r.recording.states, change.Object)
	}
	if secret, err := kube.Typed[corev1.Secret](change.Object); err == nil && change.Object.GroupVersionKind() == kube.Secret {
		for _, value := range secret.Data {
			// A kubeconfig ends with its token.
			words := strings.Fields(string(value))
			r.recording.secrets = append(r.recording.secrets, words[len(words)-1], base64.StdEncoding.EncodeToString(value))
		}
	}
	r.Observer.OnChange(change)
}

func TestScenariosPassWithObjectsThatUpstreamAccepts(t *testing.T) {
	module, err := build.ModuleDir(t.Context(), "sigs.k8s.io/cluster-api", "v1.14.2")
	require.NoError(t, err)
	provider, err := build.ModuleDir(t.Context(), "sigs.k8s.io/cluster-api-provider-aws/v2", "v2.10.0")
	require.NoError(t, err)
	folders := []string{filepath.Join(module, "core/config/crd/bases"), filepath.Join(provider, "config/crd/bases")}
	want := []string{"AWSCluster", "AWSClusterStaticIdentity", "AWSMachineTemplate", "Cluster", "Machine", "MachineDeployment"}
	// make test-kcm sets this to a version of kcm's Go module, or to the folder of a checkout.
	if kcm := os.Getenv("SEATRIAL_KCM"); kcm != "" {
		if !filepath.IsAbs(kcm) {
			kcm, err = build.ModuleDir(t.Context(), "github.com/K0rdent/kcm", kcm)
			require.NoError(t, err, "without kcm's module, name a checkout: make test-kcm KCM=/PATH")
		}
		folders = append(folders, filepath.Join(kcm, "templates/provider/kcm/templates/crds"))
		want = append(want, "ClusterDeployment", "ClusterTemplate", "Credential", "Region")
	}
	for _, version := range []string{capi.V1beta1, capi.V1beta2} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			recording := playScenarios(t, version)
			// This client does not record, so that no world sees the copies.
			client, err := kube.New(recording.client.Config)
			require.NoError(t, err)
			installed := map[string]bool{}
			for i, state := range recording.states {
				if !slices.Contains(want, state.GetKind()) {
					continue
				}
				if !installed[state.GetKind()] {
					installUpstream(t, client, folders, state.GroupVersionKind())
				}
				installed[state.GetKind()] = true
				require.NoError(t, submit(t.Context(), client, fmt.Sprint("copy-", i), state), "%v", state.Object)
			}
			assert.Len(t, installed, len(want))

			wrong := recording.states[slices.IndexFunc(recording.states, func(o *kube.Object) bool { return o.GetKind() == "Cluster" })].DeepCopy()
			wrong.Object["status"] = map[string]any{"unheardOf": true}
			assert.ErrorContains(t, submit(t.Context(), client, "wrong", wrong), "unknown field", "the check itself can fail")
		})
	}
}

func playScenarios(t *testing.T, version string) *recordingCluster {
	config := testconfig.Default(t, map[string]any{"kcm": map[string]any{"clusterAPI": version}})
	folder, err := fs.Sub(fixtures.FS, "provisioning")
	require.NoError(t, err)
	scenarios, err := scenario.LoadAll(scenario.Root{FS: folder}, config.Vocabulary())
	require.NoError(t, err)

	simulation := cluster.Simulation{Config: config}
	opened, err := simulation.Open(t.Context(), []string{"kcm", "aws", "azure"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, opened.Close(context.Background())) })
	recording, number := &recordingCluster{Cluster: opened}, 0
	options := testconfig.Options(t, config)
	play := func(s *scenario.Scenario, faults ...string) report.Scenario {
		number++
		options.Faults = faults
		return engine.New(s.Runs()[0], number, recording, options).Play(t.Context())
	}
	faults := map[string]string{
		"kcm/machine-fails": "has failed: the instance was terminated", "kcm/hosted-service-gets-no-address": "has no address",
	}
	unplayed := sets.KeySet(faults)
	for _, s := range scenarios {
		result := play(s)
		assert.Equal(t, report.Passed, result.Status, "%s: %s", s.Name, result.Reason)
		// A failed Machine has fields of its own. Teardown must also clear, in order, the clusters that no step deleted.
		for fault, want := range faults {
			if slices.Contains(s.Catches, fault) {
				unplayed.Delete(fault)
				reason := play(s, fault).Reason
				assert.Contains(t, reason, want)
				assert.NotContains(t, reason, "teardown:")
			}
		}
	}
	assert.Empty(t, unplayed, "no scenario catches these faults")
	left, err := recording.client.List(t.Context(), kube.Scope{Kind: capi.ClusterAPI(version, "Cluster")})
	require.NoError(t, err)
	assert.Empty(t, left)
	assertNoSecrets(t, options.Artifacts, recording.secrets)
	return recording
}

func assertNoSecrets(t *testing.T, artifacts string, secrets []string) {
	evidence, err := filepath.Glob(filepath.Join(artifacts, "evidence", "*", "*", "*"))
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(evidence, func(path string) bool { return filepath.Base(path) == "secret.yaml" }))
	require.Contains(t, secrets, "simulated-secret-key")
	for _, path := range evidence {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, secret := range secrets {
			assert.NotContains(t, string(data), secret, path)
		}
	}
}

func installUpstream(t *testing.T, client *kube.Client, folders []string, kind kube.Kind) {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	var data []byte
	for _, folder := range folders {
		if found, err := os.ReadFile(filepath.Join(folder, kind.Group+"_"+resource.Resource+".yaml")); err == nil {
			data = found
		}
	}
	parsed, err := manifests.Parse("manifest", data)
	require.NoError(t, err)
	require.Len(t, parsed, 1, "upstream has no CRD for %s", kind)
	crd := parsed[0]
	crd.SetName(resource.Resource + "." + upstreamGroup)
	versions := slices.DeleteFunc(kube.Field[[]any](crd, "spec", "versions"), func(v any) bool { return v.(map[string]any)["name"] != kind.Version })
	versions[0].(map[string]any)["storage"] = true
	spec := kube.Field[map[string]any](crd, "spec")
	spec["group"], spec["versions"] = upstreamGroup, versions
	require.NoError(t, install.Apply(t.Context(), client, "", []*kube.Object{crd}))
}

// submit has the API server validate a copy strictly, with its status.
func submit(ctx context.Context, client *kube.Client, name string, state *kube.Object) error {
	kind := state.GroupVersionKind()
	kind.Group = upstreamGroup
	object := kube.NewObject(kind, "default", name)
	if namespaced, err := client.Namespaced(kind); err == nil && !namespaced {
		object.SetNamespace("")
	}
	object.Object["spec"] = state.Object["spec"]
	_, err := client.Create(ctx, object)
	if status := state.Object["status"]; status != nil && err == nil {
		_, err = client.Merge(ctx, object, map[string]any{"status": status}, "status")
	}
	return err
}
