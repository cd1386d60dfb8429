package selftest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func needsEnclosure(t *testing.T) {
	t.Helper()
	if err := isolate.CheckEnclosure(t.TempDir()); err != nil {
		t.Skip(err)
	}
}

func testdata(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../../../testdata", name))
	require.NoError(t, err)
	return path
}

func TestPodsRunTheirPrograms(t *testing.T) {
	needsEnclosure(t)
	dir := t.TempDir()
	command := program(t, dir, "--run-pods", "--scenarios="+testdata(t, "pods"))
	command.Env = append(command.Env, "OF_THE_USER=secret")
	out, err := command.CombinedOutput()
	require.Error(t, err)
	failures := map[string]string{
		"must-fail/unknown-image": "the image example.com/trainer:v1 has no environment",
		"must-fail/own-error":     "exited with 1; its log ends:\n    the 42nd batch is bad",
	}
	results := readReport(t, dir).Scenarios
	require.Len(t, results, 16, string(out))
	for _, result := range results {
		assert.Equal(t, failures[result.Name] == "", result.Status == report.Passed, "%s: %s", result.Name, result.Reason)
		assert.Contains(t, result.Reason, failures[result.Name])
	}
}

func TestNoPodOutlivesAKilledRun(t *testing.T) {
	needsEnclosure(t)
	marker := fmt.Sprint(1_000_000 + os.Getpid())
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": `
description: d
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: busybox, command: [sleep, "` + marker + `"]}]}}
  - {hold: {apiVersion: v1, kind: Pod}, for: 10m}
`})
	temporary, err := os.MkdirTemp("", "") //nolint:usetesting // The path of a socket must be short.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temporary) })
	pod := func() string {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range files {
			if line, _ := os.ReadFile(file); string(line) == "sleep\x00"+marker+"\x00" {
				return filepath.Dir(file)
			}
		}
		return ""
	}
	command := program(t, dir, "--run-pods", "--scenarios=s")
	command.Env = append(command.Env, "TMPDIR="+temporary)
	require.NoError(t, command.Start())
	require.Eventually(t, func() bool { return pod() != "" }, 5*time.Minute, 200*time.Millisecond)

	children, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", command.Process.Pid))
	require.NoError(t, err)
	own, err := os.Readlink("/proc/self/ns/net")
	require.NoError(t, err)
	var routes []byte
	for _, file := range children {
		ids, _ := os.ReadFile(file)
		for id := range strings.FieldsSeq(string(ids)) {
			if network, _ := os.Readlink("/proc/" + id + "/ns/net"); network != own {
				routes, err = os.ReadFile("/proc/" + id + "/net/route")
				require.NoError(t, err)
			}
		}
	}
	assert.Regexp(t, `\A.*\npods\s+0000F40A.*\n\z`, string(routes), "the run's only route leads to its pods")

	require.NoError(t, command.Process.Kill())
	require.Error(t, command.Wait())
	assert.Eventually(t, func() bool {
		left, _ := os.ReadDir(temporary)
		return pod() == "" && len(left) == 0
	}, time.Minute, 200*time.Millisecond)
}

// make test-workloads runs this test, and sets SEATRIAL_WORKLOADS to the pattern of its scenarios.
func TestTrainingMissesAnUnreachableThreshold(t *testing.T) {
	pattern := os.Getenv("SEATRIAL_WORKLOADS")
	if pattern == "" {
		t.Skip("trains for minutes; run make test-workloads")
	}
	dir := t.TempDir()
	out, err := run(t, dir, "-test.run=TestScenarios/"+pattern, "--labels=workload=mnist", "--run-pods", "--config="+testdata(t, "profiles/unreachable-accuracy.yaml"))
	require.Error(t, err)
	results := readReport(t, dir).Scenarios
	require.NotEmpty(t, results, out)
	for _, result := range results {
		assert.Contains(t, result.Reason, "the accuracy is below the threshold of 0.999", result.Name)
	}
}
