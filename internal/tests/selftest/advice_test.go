package selftest

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// advised returns the shell command that follows a label in a program's output.
func advised(t *testing.T, dir, out, label string) *exec.Cmd {
	t.Helper()
	found := regexp.MustCompile(label + `: +(.*)`).FindStringSubmatch(out)
	require.NotNil(t, found, out)
	command := exec.CommandContext(t.Context(), "sh", "-c", found[1])
	command.Dir = dir
	return command
}

func TestTheAdvisedCommandListsTheScenarios(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"my s/scenario.yaml": configMapIsOne})
	// This only saves time when the advised go test builds.
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -vet=off -ldflags=-s")
	for name, tc := range map[string]struct {
		command      *exec.Cmd
		root, advice string
	}{
		"the command":   {program(t, dir, "run", "my s", "--run=nosuch"), dir, "seatrial list 'my s'"},
		"a test binary": {program(t, dir, "--scenarios=my s", "-test.run=nosuch"), dir, "e2e.test --list '--scenarios=my s'"},
		// The binary knows go test by the first flag.
		"go test": {
			program(t, "../../../e2e", "-test.paniconexit0", "-test.run=TestScenarios/nosuch", "--scenarios="+dir, "--artifacts="+t.TempDir()),
			"../../..", "go test ./e2e -count=1 -v -args --list",
		},
	} {
		t.Run(name, func(t *testing.T) {
			out, _ := tc.command.CombinedOutput()
			require.Contains(t, string(out), tc.advice)
			assert.Contains(t, outputOf(t, 0, advised(t, tc.root, string(out), "list them with")), "1 scenarios with 1 runs")
		})
	}
}

func TestTheAdvisedCommandSweepsWhatWasKept(t *testing.T) {
	existing := startStandIn(t)
	for _, args := range []string{"run s", "--scenarios=s"} {
		dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": configMapIs("two"), "p.yaml": "leaseNamespace: kube-public"})
		out := exitsWith(t, 1, dir, append(strings.Fields(args), "--keep", "--config=p.yaml", "--kubeconfig="+existing.kubeconfig)...)
		require.NotEmpty(t, existing.leftovers(t))
		assert.Contains(t, out, "--set=leaseNamespace=kube-public")
		outputOf(t, 0, advised(t, dir, out, "remove it with"))
		assert.Empty(t, existing.leftovers(t), args)
	}
}

func TestTheAdvisedCommandRunsWhatAFakeRefuses(t *testing.T) {
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: '1'}}}"
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": "description: d\nsteps: [{apply: " + quota + "}, {expect: " + quota + "}]"})
	out := exitsWith(t, 1, dir, "run", "s", "--simulate", "--seed=3")
	assert.Contains(t, outputOf(t, 0, advised(t, dir, out, "for real")), "1 passed")
}
