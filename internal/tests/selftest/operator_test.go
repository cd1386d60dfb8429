package selftest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const operatorDir = "../../../testdata/operator"

var operatorScenarios = []string{"scenarios/crash", "scenarios/greets", "scenarios/refuses", "scenarios/restart", "scenarios/salutation"}

// assertAllPassed also checks that no step was skipped, because the step that distinguishes SIGKILL from SIGTERM is conditional.
func assertAllPassed(t *testing.T, want []string, results []report.Scenario) {
	t.Helper()
	var names []string
	for _, result := range results {
		names = append(names, result.Name)
		assert.Equal(t, report.Passed, result.Status, "%s: %s", result.Name, result.Reason)
		assert.Empty(t, result.SkippedSteps(), result.Name)
	}
	assert.Equal(t, want, names)
}

func TestAUsersOperatorRunsUnchanged(t *testing.T) {
	if err := isolate.Check(); err != nil {
		t.Skip(err)
	}
	dir, operator := t.TempDir(), testdata(t, "operator")
	out, err := run(t, dir, "--scenarios="+operator, "--real=greeter")
	require.NoError(t, err, out)
	r := readReport(t, dir)
	assertAllPassed(t, operatorScenarios, r.Scenarios)
	assert.Contains(t, r.Clusters[0].Components, report.Component{Name: "greeter", Version: "built from " + operator})
	greets := r.Scenarios[1].Steps
	assert.Equal(t, report.Passed, greets[len(greets)-1].Status, "the golden file is compared")
}

func TestAUsersOperatorIsSkippedInSimulation(t *testing.T) {
	dir := t.TempDir()
	out, err := run(t, dir, "--scenarios="+testdata(t, "operator"), "-test.run=TestScenarios/scenarios/greets")
	require.Error(t, err, "a run that skips everything proves nothing")
	assert.Contains(t, out, "needs the real greeter, which has no fake; use --real=all")
}

// asPlainProcess makes the operator listen only on loopback, without Linux namespaces.
const asPlainProcess = `
    local:
      ports: {health: 8081, webhook: 9443}
      args:
        - --health-probe-bind-address=127.0.0.1:${{ local.ports.health }}
        - --webhook-host=127.0.0.1
        - --webhook-port=${{ local.ports.webhook }}
`

// plainOperator copies the operator's folder, and adds the key local to its controller. The program is still built from the original folder.
func plainOperator(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(operatorDir)))
	file := filepath.Join(dir, "component.yaml")
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(text), "source: .\n")
	changed := strings.Replace(string(text), "source: .\n", "source: "+testdata(t, "operator")+asPlainProcess, 1)
	require.NoError(t, os.WriteFile(file, []byte(changed), 0o644))
	return dir
}

// testAsExistingCluster runs the compiled suite against the local cluster, where it must find the operator as on any existing cluster.
func (l local) testAsExistingCluster(t *testing.T) {
	common := []string{"--kubeconfig=" + l.kubeconfig, "--scenarios=" + testdata(t, "operator"), "--config=" + testdata(t, "profiles/no-containers.yaml")}
	deployment := func(t *testing.T) *appsv1.Deployment {
		found, err := l.Client.AppsV1().Deployments("greeter-system").Get(t.Context(), "greeter", metav1.GetOptions{})
		require.NoError(t, err)
		return found
	}
	before := deployment(t)
	assertRestored := func(t *testing.T) {
		t.Helper()
		after := deployment(t)
		assert.Equal(t, before.Spec, after.Spec)
		assert.Equal(t, before.Labels, after.Labels)
		assert.Equal(t, int32(1), after.Status.ReadyReplicas)
		assert.Empty(t, l.leftByOthers(t))
	}

	t.Run("restarts are skipped without permission", func(t *testing.T) {
		dir := t.TempDir()
		out, err := run(t, dir, common...)
		require.NoError(t, err, out)
		r := readReport(t, dir)
		assert.Equal(t, "2 passed, 0 failed, 0 known failures, 3 skipped", r.Totals())
		assert.Equal(t, "restarts greeter, which needs --allow-disruptive", r.Scenarios[0].Reason)
		assert.Equal(t, before.Generation, deployment(t).Generation)
		assertRestored(t)
	})

	t.Run("restarts pass with permission, and a setting is undone", func(t *testing.T) {
		dir := t.TempDir()
		out, err := run(t, dir, append(common, "--allow-disruptive", "-test.run=TestScenarios/scenarios/(restart|salutation)")...)
		require.NoError(t, err, out)
		assertAllPassed(t, []string{"scenarios/restart", "scenarios/salutation"}, readReport(t, dir).Scenarios)
		assertRestored(t)
	})

	t.Run("a sweep repairs a run that was killed during a stop", func(t *testing.T) {
		dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": `
description: d
needs: [greeter]
steps:
  - {restart: greeter, with: {salutation: Goodbye}}
  - stop: greeter
  - apply: &mark {apiVersion: v1, kind: ConfigMap, metadata: {name: mark, labels: {mess: made}}}
` + thenWait})
		dead := program(t, dir, append(common, "--allow-disruptive", "--scenarios=s", "-test.run=TestScenarios/^s$")...)
		require.NoError(t, dead.Start())
		l.waitForMarks(t, 1)
		require.NoError(t, dead.Process.Kill())
		require.Error(t, dead.Wait())
		require.Zero(t, *deployment(t).Spec.Replicas)
		id := deployment(t).Labels[undo.ChangedByLabel]
		l.expireLease(t, id)

		out, err := run(t, dir, append(common, "--sweep")...)
		require.NoError(t, err, out)
		assert.Contains(t, out, "left behind: Deployment greeter-system/greeter, changed by run "+id)
		assert.Contains(t, out, "left behind: Namespace seatrial-"+id)
		assertRestored(t)
	})
}

// leftByOthers names the objects that have the label of any run other than the one that started the cluster.
func (l local) leftByOthers(t *testing.T) (names []string) {
	t.Helper()
	l.waitForEmptyNamespaces(t)
	objects, err := l.Client.Inventory(t.Context(), "", fmt.Sprintf("%s,%[1]s!=%s", kube.RunLabel, l.config.Run))
	require.NoError(t, err)
	for _, object := range objects {
		names = append(names, kube.Describe(object))
	}
	return names
}
