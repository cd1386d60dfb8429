package selftest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// edges has scenarios at the edges of the fakes, as STACK/pass/NAME and STACK/fail/NAME. The folder is the real verdict.
const edges = "../../../testdata/edges"

// runEdges returns the results of one stack's scenarios by name.
func runEdges(t *testing.T, stack string, args ...string) map[string]report.Scenario {
	t.Helper()
	root, err := filepath.Abs(edges)
	require.NoError(t, err)
	dir := t.TempDir()
	// The run fails, because some of its scenarios must.
	out, _ := run(t, dir, append(args, "--scenarios="+filepath.Join(root, stack), "--config="+filepath.Join(root, "profile.yaml"))...)
	written := readReport(t, dir)
	require.Empty(t, written.Errors, out)
	results := map[string]report.Scenario{}
	for _, s := range written.Scenarios {
		results[s.Name] = s
	}
	return results
}

// isVerdict reports whether the fakes stand by a result. They do not if they refused, or warned that releases differ.
func isVerdict(result report.Scenario) bool {
	return !result.Unmodelled && !strings.Contains(strings.Join(result.Warnings, "\n"), "check it with --real")
}

func checkVerdict(t *testing.T, result report.Scenario) {
	t.Helper()
	want := report.Passed
	if strings.HasPrefix(result.Name, "fail/") {
		want = report.Failed
		assert.NotEmpty(t, failedStep(result), "%s must fail in a step: %s", result.Name, result.Reason)
	}
	assert.Equal(t, want, result.Status, "%s: %s", result.Name, result.Reason)
	assert.NotContains(t, result.Reason, ": teardown: ", result.Name)
}

func failedStep(result report.Scenario) string {
	i := slices.IndexFunc(result.Steps, func(step report.Step) bool { return step.Status == report.Failed })
	if i < 0 {
		return ""
	}
	return result.Steps[i].Label + " " + result.Steps[i].Name
}

func TestEdgesInSimulation(t *testing.T) {
	stacks, err := os.ReadDir(edges)
	require.NoError(t, err)
	for _, stack := range slices.DeleteFunc(stacks, func(entry os.DirEntry) bool { return !entry.IsDir() }) {
		t.Run(stack.Name(), func(t *testing.T) {
			results := runEdges(t, stack.Name())
			judged := 0
			for _, result := range results {
				if isVerdict(result) {
					checkVerdict(t, result)
					judged++
				}
			}
			assert.Positive(t, judged, "the fakes refuse everything")
			t.Logf("%d runs got the real verdict, and %d were refused or had a caveat", judged, len(results)-judged)
		})
	}
}

// SEATRIAL_EDGES names the stacks, each as it is or as STACK=PATH of its program.
func TestEdgesOnTheLocalCluster(t *testing.T) {
	stacks := strings.Fields(os.Getenv("SEATRIAL_EDGES"))
	if len(stacks) == 0 {
		t.Skip("needs real controllers; run make test-edges")
	}
	for _, given := range stacks {
		stack, _, hasProgram := strings.Cut(given, "=")
		t.Run(stack, func(t *testing.T) {
			args := []string{"--real=all"}
			if hasProgram {
				args = append(args, "--real="+given)
			}
			simulated := runEdges(t, stack)
			results := runEdges(t, stack, args...)
			for name, result := range results {
				checkVerdict(t, result)
				assert.False(t, result.Unmodelled, "%s ran on a fake: %s", name, result.Reason)
				if isVerdict(simulated[name]) {
					assert.Equal(t, failedStep(result), failedStep(simulated[name]), "%s fails at another step in simulation", name)
				}
			}
			t.Logf("%d runs", len(results))
		})
	}
}
