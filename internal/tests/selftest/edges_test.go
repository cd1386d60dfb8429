package selftest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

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
	return resultsByName(written)
}

// The ways in which the simulation can answer a case.
const (
	realVerdict = "verdict"
	refusal     = "refusal"
	// caveat is a verdict with the warning that releases of the real controller differ.
	caveat = "caveat"
)

func answerOf(result report.Scenario) string {
	switch {
	case result.Unmodelled:
		return refusal
	case strings.Contains(strings.Join(result.Warnings, "\n"), "check it with --real"):
		return caveat
	}
	return realVerdict
}

// expectedAnswers returns the simulation's answer to each case, by stack and name.
func expectedAnswers(t *testing.T) (answers map[string]map[string]string) {
	data, err := os.ReadFile(filepath.Join(edges, "answers.yaml"))
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(data, &answers))
	return answers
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
	expected := expectedAnswers(t)
	folders, err := filepath.Glob(filepath.Join(edges, "*", "pass"))
	require.NoError(t, err)
	require.Len(t, folders, len(expected), "answers.yaml must have each stack")
	for stack, want := range expected {
		t.Run(stack, func(t *testing.T) {
			answers := map[string]string{}
			for name, result := range runEdges(t, stack) {
				if answers[name] = answerOf(result); answers[name] == realVerdict {
					checkVerdict(t, result)
				}
			}
			assert.Equal(t, want, answers, "the answers differ from those in answers.yaml")
		})
	}
}

// SEATRIAL_EDGES names the stacks, each as it is or as STACK=PATH of its program. SEATRIAL_EDGES_CLOCK may name a clock.
func TestEdgesOnTheLocalCluster(t *testing.T) {
	stacks := strings.Fields(os.Getenv("SEATRIAL_EDGES"))
	if len(stacks) == 0 {
		t.Skip("needs real controllers; run make test-edges")
	}
	for _, given := range stacks {
		stack, _, hasProgram := strings.Cut(given, "=")
		t.Run(stack, func(t *testing.T) {
			args := []string{"--real=all"}
			if choice := os.Getenv("SEATRIAL_EDGES_CLOCK"); choice != "" {
				args = append(args, "--clock="+choice)
			}
			if hasProgram {
				args = append(args, "--real="+given)
			}
			simulated := runEdges(t, stack)
			results := runEdges(t, stack, args...)
			for name, result := range results {
				checkVerdict(t, result)
				assert.False(t, result.Unmodelled, "%s ran on a fake: %s", name, result.Reason)
				if answerOf(simulated[name]) == realVerdict {
					assert.Equal(t, failedStep(result), failedStep(simulated[name]), "%s fails at another step in simulation", name)
				}
			}
			assert.ElementsMatch(t, slices.Collect(maps.Keys(expectedAnswers(t)[stack])), slices.Collect(maps.Keys(results)))
		})
	}
}
