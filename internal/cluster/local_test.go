package cluster_test

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// hideKubernetesControllers leaves a machine that has etcd and the API server, and no way to get the other programs.
func hideKubernetesControllers(t *testing.T, version string) {
	t.Helper()
	bin, err := cluster.Binaries(t.Context(), version)
	require.NoError(t, err)
	dir := t.TempDir()
	// A workspace's reaper needs the last three.
	for _, program := range []string{filepath.Join(bin, "etcd"), filepath.Join(bin, "kube-apiserver"), "cat", "sleep", "rm"} {
		path, err := exec.LookPath(program)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(dir, filepath.Base(program))))
	}
	for _, name := range []string{"KUBEBUILDER_ASSETS", "PATH", "XDG_CACHE_HOME"} {
		t.Setenv(name, dir)
	}
	cluster.ServeReleases(t, http.NotFoundHandler())
}

const indexedJob = `
description: d
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: indexed}
      spec: {completionMode: Indexed, completions: 2, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {succeeded: 2}}
`

func TestFakesStandInWhereKubernetesControllersCannotBeInstalled(t *testing.T) {
	if err := isolate.Check(); err != nil {
		t.Skip(err)
	}
	const operator = "../../testdata/operator"
	plan := testconfig.Setup(t, operator, "greeter")
	greeter := plan.Components.Named("greeter")[0]
	require.NoError(t, build.Release(t.Context(), greeter, greeter.Profile.Release))
	hideKubernetesControllers(t, plan.Profile.Simulation.Kubernetes)
	local, err := plan.Local().Start(t.Context(), []string{"greeter"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, local.Close(context.Background())) })

	isFake := map[string]bool{}
	for _, c := range local.Info().Components {
		isFake[c.Name] = c.Fake
	}
	assert.Equal(t, map[string]bool{"kube-controller-manager": true, "kube-scheduler": true, "greeter": false}, isFake)

	for i, tc := range []struct {
		name, dir string
		status    report.Status
		reason    string
	}{
		{"an Indexed Job is refused", testkit.WriteFiles(t, map[string]string{"scenario.yaml": indexedJob}), report.Failed, "spec.completionMode"},
		{"the operator reconciles", operator + "/scenarios/greets", report.Passed, ""},
		{"the operator restarts", operator + "/scenarios/restart", report.Passed, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			scenarios, err := scenario.LoadAll(scenario.Root{Dir: tc.dir}, plan.Vocabulary())
			require.NoError(t, err)
			result := engine.New(scenarios[0].Runs()[0], i+1, local, testconfig.Options(t, plan.Config)).Play(t.Context())
			assert.Equal(t, tc.status, result.Status, result.Reason)
			assert.Contains(t, result.Reason, tc.reason)
		})
	}
}
