package selftest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestKubeconfigsAreMergedAndExecCredentialsWork(t *testing.T) {
	admin := startStandIn(t).Client.Config
	credential, err := json.Marshal(map[string]any{
		"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
		"status": map[string]string{"token": admin.BearerToken},
	})
	require.NoError(t, err)
	dir := testkit.WriteFiles(t, map[string]string{"credential.json": string(credential)})
	for name, config := range map[string]api.Config{
		"a": {Clusters: map[string]*api.Cluster{"c": {Server: admin.Host, CertificateAuthorityData: admin.CAData}}, CurrentContext: "missing"},
		"b": {
			Contexts: map[string]*api.Context{"chosen": {Cluster: "c", AuthInfo: "u"}},
			AuthInfos: map[string]*api.AuthInfo{"u": {Exec: &api.ExecConfig{
				APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: api.NeverExecInteractiveMode,
				Command: "cat", Args: []string{filepath.Join(dir, "credential.json")},
			}}},
		},
	} {
		require.NoError(t, clientcmd.WriteToFile(config, filepath.Join(dir, name)))
	}
	t.Setenv("KUBECONFIG", fmt.Sprintf("%s/a:%[1]s/b", dir))
	assert.Equal(t, "context chosen at "+admin.Host, open(t, cluster.Existing{Config: newConfig(t), Context: "chosen"}).Info().Name)

	_, err = cluster.Existing{Config: newConfig(t), Context: "typo"}.Open(t.Context(), nil)
	require.ErrorContains(t, err, `"typo"`)
	demanding := newConfig(t)
	demanding.Profile.Require = []string{"kueue"}
	_, err = cluster.Existing{Config: demanding, Context: "chosen"}.Open(t.Context(), nil)
	require.ErrorContains(t, err, "the profile requires kueue")
}
