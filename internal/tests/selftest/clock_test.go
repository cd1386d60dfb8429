package selftest

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func requireVirtualClock(t testing.TB) {
	t.Helper()
	if err := clock.Check(); err != nil {
		t.Skip(err)
	}
}

func resultsByName(r report.Report) map[string]report.Scenario {
	results := map[string]report.Scenario{}
	for _, result := range r.Scenarios {
		results[result.Name] = result
	}
	return results
}

var timedScenarios = map[string]string{
	"deadline": `
description: A Job's limit of an hour fires after an hour.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: work}
      spec: {activeDeadlineSeconds: 3600, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sleep, infinity]}]}}}
  - expect: &running {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
  - {hold: *running, for: 59m56s}
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: FailureTarget, reason: DeadlineExceeded}]}}
    timeout: 6s
`,
	"back-off": `
description: A Job's pods fail, and are replaced after 10, 20, 40 and 80 seconds. Each step is at most a twentieth, or a second, late.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: work}
      spec: {backoffLimit: 4, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, command: ["false"]}]}}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Failed, status: "True"}]}}
    check: >-
      cel.bind(took, timestamp(self.status.conditions[0].lastTransitionTime) - timestamp(self.status.startTime),
      took >= duration('149s') && took <= duration('165s'))
    timeout: 1h
`,
	"pod-ends": `
description: A pod that runs for three days ends on the second, because Seatrial knows of that time.
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: long}, spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sleep, "259200"]}]}}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Succeeded}}
    check: cel.bind(ended, self.status.containerStatuses[0].state.terminated, timestamp(ended.finishedAt) - timestamp(ended.startedAt) <= duration('259201s'))
    timeout: 1000h
`,
	"400-days": `
description: An operator keeps its Lease, its token, its watches and its webhook for 400 days, and joins the clock again after a restart.
needs: [greeter]
virtualClock: true
steps:
  - {apply: ../greeting.yaml, with: {name: Ada}}
  - expect: &ada {apiVersion: v1, kind: ConfigMap, metadata: {name: ada}}
  - {hold: *ada, for: 9600h}
  - {apply: ../greeting.yaml, with: {name: Alan}}
  - {expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: alan}}, timeout: 1s}
  - {expect: {apiVersion: v1, kind: Node, metadata: {name: "${{ nodes[0].name }}"}, status: {conditions: [{type: Ready, status: "True"}]}}, timeout: 1s}
  - {restart: greeter, kill: true}
  - {apply: ../greeting.yaml, with: {name: Grace}}
  - {expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: grace}}, save: grace}
  - name: the new process stamps its Lease with the time of the API server
    expect: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: greeter-system, name: greeter}, spec: {leaseTransitions: 1}}
    check: cel.bind(apart, timestamp(saved.grace[0].metadata.creationTimestamp) - timestamp(self.spec.renewTime), apart > duration('-5s') && apart < duration('5s'))
  - name: this never comes true
    expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: grace}, data: {message: "Goodbye, Grace!"}}
    timeout: 24h
`,
}

// electingOperator copies the operator's folder, with leader election and with the timed scenarios. The program runs unchanged, in its own namespaces.
func electingOperator(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(operatorDir)))
	for file, edit := range map[string][2]string{
		"component.yaml":         {"source: .\n", "source: " + testdata(t, "operator") + "\n"},
		"config/deployment.yaml": {"args: [", "args: [--leader-elect, "},
	} {
		text, err := os.ReadFile(filepath.Join(dir, file))
		require.NoError(t, err)
		require.Contains(t, string(text), edit[0])
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(strings.Replace(string(text), edit[0], edit[1], 1)), 0o644))
	}
	for name, text := range timedScenarios {
		require.NoError(t, os.Mkdir(filepath.Join(dir, "scenarios", "timed-"+name), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "scenarios", "timed-"+name, "scenario.yaml"), []byte(text), 0o644))
	}
	return dir
}

func TestRealControllersShareAVirtualClock(t *testing.T) {
	requireVirtualClock(t)
	if err := isolate.Check(); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	out := exitsWith(t, 1, dir, "run", electingOperator(t), "--run", "scenarios/timed-", "--clusters=1")
	written := readReport(t, dir)
	require.Equal(t, "3 passed, 1 failed, 0 known failures, 0 skipped", written.Totals(), out)
	assert.True(t, written.Clusters[0].VirtualClock)

	long := resultsByName(written)["scenarios/timed-400-days"]
	assert.Regexp(t, `step 11 \(this never comes true\): not true within 24h0m0s \(in virtual time`, long.Reason)
	assert.NotContains(t, long.Reason, "teardown")
	assert.InDelta(t, (9600 * time.Hour).Seconds(), long.Steps[2].To-long.Steps[2].From, 1, "the hold in the report")

	var evidence strings.Builder
	require.NoError(t, filepath.WalkDir(filepath.Join(dir, "artifacts", long.Evidence), func(path string, _ os.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		evidence.Write(text)
		return err
	}))
	latest := time.Time{}
	for _, stamp := range regexp.MustCompile(`creationTimestamp: "(.*)"`).FindAllStringSubmatch(evidence.String(), -1) {
		if created, err := time.Parse(time.RFC3339, stamp[1]); err == nil && created.After(latest) {
			latest = created
		}
	}
	assert.Greater(t, time.Until(latest), 399*24*time.Hour, "the objects in the evidence")
	logged := regexp.MustCompile(`(?m)^I(\d{4}) .*Starting workers`).FindAllStringSubmatch(evidence.String(), -1)
	require.Len(t, logged, 2, "the operator's log has both starts")
	assert.NotEqual(t, logged[0][1], logged[1][1], "the days in the operator's log")
}

func TestOutcomesOnTheVirtualClock(t *testing.T) {
	requireVirtualClock(t)
	config := newConfig(t)
	opened, err := cluster.Local{Simulation: cluster.Simulation{Config: config}, All: true, Clock: cluster.VirtualClock}.Start(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, opened.Close(context.WithoutCancel(t.Context()))) })
	for _, file := range []string{"anywhere.yaml", "local.yaml"} {
		t.Run(file, func(t *testing.T) { checkOutcomes(t, file, opened, config) })
	}
}

func TestAPausedClusterFollowsTheWall(t *testing.T) {
	requireVirtualClock(t)
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": configMapIs("two")})
	paused := startInBackground(t, dir, "run", "s", "--real=all", "--clock=virtual", "--pause")
	found := paused.waitFor(t, `kubectl --kubeconfig=(\S+) --namespace=(\S+)`)
	client := clientOf(t, found[1])
	clusterTime := func() time.Time {
		probe := kube.NewObject(kube.ConfigMap, found[2], "")
		probe.SetGenerateName("now-")
		created, err := client.Create(t.Context(), probe)
		require.NoError(t, err)
		return created.GetCreationTimestamp().Time
	}
	began, first := time.Now(), clusterTime()
	require.Eventually(t, func() bool { return clusterTime().Sub(first) >= 4*time.Second }, time.Minute, 500*time.Millisecond, "time must pass")
	assert.Greater(t, time.Since(began), 2*time.Second, "time must not jump ahead")
}

const holdsBriefly = "description: d\nneeds: [odd]\nsteps: [{hold: {apiVersion: v1, kind: Pod}, count: 0, neverExists: true, for: 10ms}]\n"

func TestAProgramThatCannotJoinKeepsTheClusterOnTheWallClock(t *testing.T) {
	requireVirtualClock(t)
	dir := testkit.WriteFiles(t, map[string]string{
		"s/component.yaml":      "name: odd\ncontrollers: [{deployment: odd, binary: controller, local: {}}]\n",
		"s/controller":          "#!/bin/sh\nexec sleep 600\n",
		"s/short/scenario.yaml": holdsBriefly,
		"s/long/scenario.yaml":  holdsBriefly + "virtualClock: true\n",
	})
	const cause = "controller is not a Go program for amd64"
	assert.Regexp(t, "cannot have a virtual clock: .*"+cause, exitsWith(t, 2, dir, "run", "s", "--clock=virtual"))
	assert.Regexp(t, "runs on the wall clock, and not on a virtual one: .*"+cause, exitsWith(t, 0, dir, "run", "s", "--set=timeouts.hold=10ms"))
	written := readReport(t, dir)
	assert.False(t, written.Clusters[0].VirtualClock)
	assert.Equal(t, report.Passed, resultsByName(written)["short"].Status)
	assert.Contains(t, resultsByName(written)["long"].Reason, "needs a virtual clock")
}

// spinner is a controller that starts to spin after an hour.
const spinner = `package main

import "time"

func main() {
	for time.Sleep(time.Hour); ; {
	}
}
`

func TestAClusterThatNeverRestsEndsAndNamesTheBusyProgram(t *testing.T) {
	requireVirtualClock(t)
	dir := testkit.WriteFiles(t, map[string]string{
		"s/component.yaml":      "name: odd\ncontrollers: [{deployment: spinner, source: ., local: {}}]\n",
		"s/go.mod":              "module spinner\n\ngo 1.22\n",
		"s/main.go":             spinner,
		"s/holds/scenario.yaml": strings.Replace(holdsBriefly, "10ms", "2h", 1),
	})
	// The timeout must outlast the start of the cluster, during which the API server is busy.
	out, err := run(t, dir, "run", "s", "--set=timeouts.busy=20s")
	require.Error(t, err, out)
	result := readReport(t, dir).Scenarios[0]
	assert.Equal(t, report.Failed, result.Status)
	assert.Regexp(t, `step 1 .*has not come to rest for 20s of wall time, because spinner \(process \d+\) is always busy`, result.Reason)
}

// SEATRIAL_CLOCKS is the pattern that selects the built-in scenarios to compare.
func TestBothClocksGiveTheSameVerdicts(t *testing.T) {
	pattern := os.Getenv("SEATRIAL_CLOCKS")
	if pattern == "" {
		t.Skip("needs real controllers; run make test-clocks")
	}
	requireVirtualClock(t)
	verdicts := func(choice string) map[string]report.Scenario {
		dir := t.TempDir()
		// YuniKorn needs the user's own build, and Volcano's defect in policy-timeout is a race. So are several of those that the labelled scenarios show in Kueue.
		exitsWith(t, 0, dir, "run", "--run", pattern, "--clock", choice, "--skip", "^yunikorn$|^volcano$/^policy-timeout$", "--skip-labels", "kueue=v0.19",
			"--config", testdata(t, "profiles/mcad-v1.40.0.yaml"), "--config", testdata(t, "profiles/volcano-v1.14.1.yaml"))
		written := readReport(t, dir)
		require.Equal(t, choice == "virtual", written.Clusters[0].VirtualClock)
		return resultsByName(written)
	}
	virtual, compared := verdicts("virtual"), 0
	for name, onWall := range verdicts("wall") {
		if !strings.Contains(onWall.Reason, "needs a virtual clock") {
			assert.Equal(t, onWall.Status, virtual[name].Status, name)
			assert.Equal(t, failedStep(onWall), failedStep(virtual[name]), name)
			compared++
		}
	}
	assert.Positive(t, compared)
}

func TestAJobThatCannotJoinTheClockIsNamed(t *testing.T) {
	requireVirtualClock(t)
	dir := testkit.WriteFiles(t, map[string]string{
		"component.yaml":  "name: mine\ninstall: {manifests: [install.yaml]}\ncontrollers: [{deployment: mine, source: .}]\njobs: [{name: init}]\n",
		"go.mod":          "module example.com/mine\n",
		"main.go":         "package main\n\nfunc main() {}\n",
		"install.yaml":    "{apiVersion: batch/v1, kind: Job, metadata: {name: init}, spec: {template: {spec: {containers: [{name: c, image: i, command: [ls]}]}}}}",
		"s/scenario.yaml": "description: d\nneeds: [mine]\nsteps: [{expect: {apiVersion: v1, kind: Pod}}]\n",
	})
	assert.Contains(t, exitsWith(t, 2, dir, "run", "s", "--clock=virtual"), "cannot have a virtual clock: the Job init of mine runs its container's command")
}
