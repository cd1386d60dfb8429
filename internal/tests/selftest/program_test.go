package selftest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// The two front ends. Each is built when a test first needs it.
var (
	commandBinary = buildOnce("seatrial", "../../../cmd/seatrial", "build")
	testBinary    = buildOnce("e2e.test", "../../../e2e", "test", "-c", "-vet=off")
)

func buildOnce(name, pkg string, goCommand ...string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp("", "seatrial-program-")
		if err != nil {
			return "", err
		}
		atExit(func() { _ = os.RemoveAll(dir) })
		binary := filepath.Join(dir, name)
		_, err = cache.Output(exec.Command("go", append(goCommand, "-ldflags=-s -w", "-o", binary, pkg)...))
		return binary, err
	})
}

// program prepares a front end to run in a folder. Arguments that begin with a flag go to the binary of go test -c,
// and those that begin with a command, such as run, go to seatrial.
func program(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		return programOf(t, testBinary, dir, args...)
	}
	return programOf(t, commandBinary, dir, args...)
}

func programOf(t testing.TB, build func() (string, error), dir string, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := build()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), binary, args...)
	command.Dir, command.Env = dir, append(os.Environ(), "KUBECONFIG="+filepath.Join(dir, "no-kubeconfig"))
	return command
}

func run(t testing.TB, dir string, args ...string) (string, error) {
	t.Helper()
	out, err := program(t, dir, args...).CombinedOutput()
	return string(out), err
}

func readReport(t testing.TB, dir string) (r report.Report) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, "artifacts", "report.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &r))
	return r
}

func TestRefusedBeforeAnyClusterStarts(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{
		"bad/s/scenario.yaml":   "description: d\nsteps:\n  - expcet: x.yaml\n",
		"param/s/scenario.yaml": "description: d\nsteps:\n  - expect: {apiVersion: v1, kind: Pod}\n    timeout: ${{ params.mnist.timout }}\n",
		"good/s/scenario.yaml":  configMapIsOne,
		"known.yaml":            "knownFailures:\n  - {scenario: kueue/quota, step: no such step, reason: r}\n",
		"empty/README":          "",
		"bin/docker":            "#!/bin/sh\necho 'Cannot connect to the Docker daemon' >&2\nexit 1\n",
	})
	for args, want := range map[string]string{
		"-test.short --kubeconfig=x":                  "-test.short and --kubeconfig mean different targets",
		"--kind --context=x":                          "--kind and --context mean different targets",
		"--real=kueue --kind":                         "--real and --kind mean different targets",
		"--kubeconfig=":                               "--kubeconfig is empty",
		"--kubeconfig=missing":                        "missing: no such file",
		"--kind":                                      "--kind needs a running Docker engine",
		"--fault=kueue/nope":                          "kueue/ignore-quota: Every Workload",
		"--real=kuue":                                 `did you mean "kueue"?`,
		"--real=kueue --scenarios=good":               "which no selected scenario needs",
		"--update --fault=kueue/ignore-quota":         "would write that fault into the golden files",
		"--assess=x":                                  "a scenario runs whole",
		"-test.run=TestScenarios/nope":                "matches none of the",
		"-test.run=mnist":                             "matches no scenario",
		"-test.run=mnist -test.skip=zzz":              "matches no scenario",
		"-test.run=Testscenarios/kueue":               "matches no scenario",
		"-test.run=TestKueue":                         "matches no scenario",
		"--labels=no=such":                            "matches none of the",
		"--scenarios=empty":                           "no scenario.yaml under empty",
		"--scenarios=bad":                             `bad/s/scenario.yaml:3: unknown verb or option "expcet"; did you mean "expect"?`,
		"--scenarios=bad --lint":                      "bad/s/scenario.yaml:3:",
		"--scenarios=param":                           `param/s/scenario.yaml:4: params.mnist.timout is not set; did you mean "timeout"?`,
		"--config=known.yaml --lint":                  `known.yaml:2: kueue/quota has no step "no such step"`,
		"--explore=kuberay":                           "has actions and properties for kueue, mcad, volcano, yunikorn",
		"--explore=kueue --kind":                      "--explore runs only in simulation and on the local cluster",
		"--explore=kueue --crash=kueue":               "--explore does not go with --crash",
		"--explore=kueue --real=mcad":                 "--real names mcad, which the explorer of kueue does not use",
		"--explore=":                                  "--explore is empty",
		"--crash=kueue --scenarios=good":              "no selected scenario needs it",
		"--crash=kueue --crash-at=first":              "is not a crash point",
		"--crash=kueue --crash-at=create:pods:1":      "--crash-at is for one scenario",
		"--crash=kueue --budget=0s":                   "--budget must be above zero",
		"--stale=kueue":                               "a fake has no cache that could be stale",
		"--stale=kueue --real=kueue --stale-at=first": "is not a stale point",
		"--stale=kueue --real=kueue --crash=kueue":    "--stale does not go with --crash",
		"--stale-at=1:create:pods:1":                  "--stale-at needs --stale",
		"--points=pods":                               "--points needs --crash",
		"--crash=kueue --points=(":                    "--points: error parsing regexp",
		"--budget=1m":                                 "--budget needs a search",
		"--clock=fast":                                "want virtual or wall",
		"--clock=wall":                                "the simulation has no wall clock",
		"--clock=virtual --kind":                      "--clock=virtual does not go with --kind",
		"--sweep":                                     "a sweep needs --kubeconfig",
	} {
		t.Run(args, func(t *testing.T) {
			command := program(t, dir, strings.Fields(args)...)
			// No control plane can start, and docker is the script above.
			command.Env = append(command.Env, "KUBEBUILDER_ASSETS="+dir, "PATH="+filepath.Join(dir, "bin"))
			out, err := command.CombinedOutput()
			require.Error(t, err)
			assert.Contains(t, string(out), want)
		})
	}
}

func TestTheBinaryRunsInAnEmptyFolder(t *testing.T) {
	dir := t.TempDir()
	out, err := run(t, dir, "--list", "--labels=workload=mnist")
	require.NoError(t, err, out)
	assert.Contains(t, out, "kueue/mnist\n    MNIST trains as a batch Job that Kueue admits.\n    needs: kueue\n")
	assert.NotContains(t, out, "kueue/quota")

	// A pattern that names one step still runs the scenario whole.
	out, err = run(t, dir, "-test.run=TestScenarios/kueue/^quota$/02")
	require.NoError(t, err, out)
	r := readReport(t, dir)
	require.Len(t, r.Scenarios, 1)
	assert.Equal(t, report.Passed, r.Scenarios[0].Status)
	assert.Equal(t, "golden", r.Scenarios[0].Steps[len(r.Scenarios[0].Steps)-1].Name)
	assert.Contains(t, r.Notices[0], "simulated")

	_, err = run(t, dir, "--scenarios=missing")
	require.Error(t, err)
	assert.Equal(t, report.Failed, readReport(t, dir).Verdict(), "the earlier report must not stay")
}

func TestTheReportCoversEveryRound(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": configMapIsOne})
	out, err := run(t, dir, "--scenarios=s", "-test.count=2")
	require.NoError(t, err, out)
	assert.Contains(t, readReport(t, dir).Notices, "The scenarios ran more than once. Each has its worst result here.")
}

func TestAFailurePrintsTheCommandThatRepeatsIt(t *testing.T) {
	dir := t.TempDir()
	out, err := run(t, dir, "-test.run=TestScenarios/kueue/(mnist|quota)$", "--fault=kueue/ignore-quota", "--seed=7")
	require.Error(t, err)
	again := advised(t, dir, out, "repeat")
	assert.Contains(t, again.String(), "--seed=7")
	outputOf(t, 1, again)
	r := readReport(t, dir)
	assert.Equal(t, "0 passed, 1 failed, 0 known failures, 0 skipped", r.Totals())
}

func TestUpdateWritesAGoldenFileThatThenHolds(t *testing.T) {
	const text = `
description: d
cases: [{name: short, seconds: "1"}, {name: long, seconds: "999"}]
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: "${{ id }}"}, spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sleep, "${{ case.seconds }}"]}]}}
  - {hold: {apiVersion: v1, kind: Pod}, for: 5s}
`
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": text})
	out, err := run(t, dir, "--scenarios=s", "--update")
	require.NoError(t, err, out)
	assert.Contains(t, readReport(t, dir).Notices, "Golden files were rewritten, and not compared.")
	golden, err := os.ReadFile(filepath.Join(dir, "s/golden.yaml"))
	require.NoError(t, err)
	assert.Equal(t, "cases:\n  long:\n    - {kind: Pod, name: ID, state: Running}\n  short:\n    - {kind: Pod, name: ID, state: Succeeded}\n", string(golden))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "s/golden.yaml"), []byte(strings.Replace(string(golden), "Succeeded", "Failed", 1)), 0o644))
	out, err = run(t, dir, "--scenarios=s")
	require.Error(t, err)
	assert.Regexp(t, `want \{kind: Pod, name: ID, state: Failed\}\s+got  \{kind: Pod, name: ID, state: Succeeded\}`, out)
	assert.Equal(t, "1 passed, 1 failed, 0 known failures, 0 skipped", readReport(t, dir).Totals())
}

func TestTheFaultMatrixAcceptsOnlyFailedAssertions(t *testing.T) {
	const head = "description: d\nneeds: [kueue]\ncatches: [kueue/skip-suspend]\n"
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`
	const check = "[{apply: " + job + "}, {hold: {apiVersion: batch/v1, kind: Job, spec: {suspend: true}}}]\n"
	dir := testkit.WriteFiles(t, map[string]string{
		"s/honest/scenario.yaml":   head + "steps: " + check,
		"s/blind/scenario.yaml":    head + "steps: [{apply: " + job + "}, {expect: {apiVersion: batch/v1, kind: Job}}]",
		"s/in-setup/scenario.yaml": head + "setup: " + check + "steps: [{expect: {apiVersion: batch/v1, kind: Job}}]",
		"s/always/scenario.yaml":   head + "steps: [{expect: {apiVersion: batch/v1, kind: Job}}]",
	})
	out, err := run(t, dir, "--scenarios=s", "--faults")
	require.Error(t, err)
	assert.Regexp(t, `kueue/skip-suspend +honest +hold Job`, out)
	assert.NotContains(t, out, "honest claims")
	assert.Contains(t, out, "blind claims to catch kueue/skip-suspend, but it passes")
	assert.Contains(t, out, "in-setup claims to catch kueue/skip-suspend, but it fails, and not by an assertion")
	assert.Contains(t, out, "always must pass without a fault")
}
