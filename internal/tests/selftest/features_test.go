package selftest

import (
	"maps"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// featureOutcomes has, for each feature of testdata/features, its status and the parts of its reason.
var featureOutcomes = map[string][]string{
	"writes": {"passed"}, "subresources": {"passed"}, "leaves-objects": {"passed"},
	"assertion":                 {"failed", "features_test.go:", "step 1 (first)", `actual  : "[hidden]"`, "\nevidence: ", "\nrepeat: ", "teardown: the teardown saw 0 pods"},
	"timeout":                   {"failed", "not true within 1s", "Should NOT be empty"},
	"broken-hold":               {"failed", "held for only", "Should be zero, but was 1"},
	"outer-t":                   {"failed", "failed the outer t"},
	"t-of-setup":                {"failed", "Should NOT be empty"},
	"short-hold":                {"failed", "60ns is too short"},
	"nested-wait":               {"failed", "must not be nested"},
	"delete-theirs-in-teardown": {"failed", "teardown: ServiceAccount default/default is not this scenario's"},
	"false-dry-run":             {"failed", "ServiceAccount default/default is not this scenario's"},
	"orphans":                   {"failed", "would leave the dependents of Deployment default/left behind"},
	"other-transport":           {"failed", "use the config's Wrap"},
	"other-token":               {"failed", "its Impersonate to act as another user"},
	"panic":                     {"failed", "panic: boom"},
	"no-request":                {"failed", "this feature checked nothing"},
	"skip":                      {"skipped", "needs a GPU"},
	"undeclared-restart":        {"failed", "must set Disruptive"},
	"fixed-name":                {"failed", "put t.ID() into its name"},
	"shared-namespace":          {"failed", "use t.Namespace(), or set Exclusive"},
	"delete-theirs":             {"failed", "ServiceAccount default/default is not this scenario's"},
	"delete-all-theirs":         {"failed", "ServiceAccount default/", "is not this scenario's"},
	"apply-theirs":              {"failed", "ServiceAccount default/default is not this scenario's"},
}

// checkFeatures runs testdata/features on a target, where some further features have these outcomes.
func checkFeatures(t *testing.T, further map[string][]string, args ...string) {
	t.Helper()
	dir := t.TempDir()
	args = append([]string{"test", "-vet=off", "-count=1", "../../../testdata/features", "-run", "TestScenarios/^go$", "-args", "--artifacts=" + dir + "/artifacts"}, args...)
	out, err := exec.Command("go", args...).CombinedOutput()
	require.Error(t, err)
	assert.NotContains(t, string(out), "sesamesesame")
	assert.NotContains(t, string(out), "the second step ran")
	assert.NotContains(t, string(out), "asm_")
	maps.Copy(further, featureOutcomes)
	results := readReport(t, dir).Scenarios
	require.Len(t, results, len(further), string(out))
	for _, result := range results {
		want := further[strings.TrimPrefix(result.Name, "go/")]
		assert.EqualValues(t, want[0], result.Status, "%s: %s", result.Name, result.Reason)
		for _, part := range want[1:] {
			assert.Contains(t, result.Reason, part, result.Name)
		}
	}
}

func TestFeaturesInSimulation(t *testing.T) {
	t.Parallel()
	checkFeatures(t, map[string][]string{
		"watch":   {"failed", "does not model the time that a watch"},
		"an-hour": {"passed"}, "unmodelled": {"failed", "does not model the objects of the kind EndpointSlice"},
		"restart": {"failed", "not a controller among the components that the feature needs"},
	}, "--skip-labels=clock=wall")
}

func TestFeaturesOnAnExistingCluster(t *testing.T) {
	t.Parallel()
	c := startLocal(t)
	c.create(t, "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default, labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}")
	account, err := c.Client.Get(t.Context(), kube.ServiceAccount, "default", "default")
	require.NoError(t, err)
	before, err := c.Client.Inventory(t.Context(), "", kube.RunLabel)
	require.NoError(t, err)

	checkFeatures(t, map[string][]string{
		"watch": {"passed"}, "bind-theirs": {"failed", "Pod default/web is not this scenario's"},
		"adopt-theirs": {"failed", "it would adopt Pod default/web"}, "restart": {"skipped", "--allow-disruptive"},
	}, "--skip-labels=clock=virtual", "--kubeconfig="+c.kubeconfig)

	c.waitForEmptyNamespaces(t)
	after, err := c.Client.Inventory(t.Context(), "", kube.RunLabel)
	require.NoError(t, err)
	assert.Equal(t, kube.UIDs(before), kube.UIDs(after), kube.ListNames(after))
	pods, err := c.Client.List(t.Context(), kube.Scope{Kind: kube.Pod, Namespace: "default", Labels: "app in (web, left)"})
	require.NoError(t, err)
	require.Equal(t, "Pod web", kube.ListNames(pods))
	assert.Empty(t, pods[0].GetOwnerReferences())
	unchanged, err := c.Client.Get(t.Context(), kube.ServiceAccount, "default", "default")
	require.NoError(t, err)
	assert.Equal(t, account, unchanged)
}
