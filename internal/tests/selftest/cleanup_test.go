package selftest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const (
	makeAMess = `
description: d
steps:
  - apply: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "${{ id }}"}}
  - node: {name: one-node-1, labels: {mess: made, kubernetes.io/os: other}, taints: [{key: mess, effect: NoSchedule}], cordon: true}
  - apply: &mark {apiVersion: v1, kind: ConfigMap, metadata: {name: mark, labels: {mess: made}}}
`
	thenWait = "  - {hold: *mark, for: 1h}\n"
	patience = 2 * time.Minute
)

// waitForMarks waits until this many scenarios have created their ConfigMap "mark".
func (s standIn) waitForMarks(t *testing.T, count int) {
	t.Helper()
	s.waitForCount(t, kube.Scope{Kind: kube.ConfigMap, Labels: "mess=made"}, count)
}

func (s standIn) waitForCount(t *testing.T, scope kube.Scope, count int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, s.Client.WaitFor(ctx, scope, func(found []*kube.Object) (string, error) {
		if len(found) != count {
			return fmt.Sprintf("there are %d of %v", len(found), scope), nil
		}
		return "", nil
	}))
}

var leaseKind = kube.KindOf("coordination.k8s.io/v1", "Lease")

// expireLease shortens the Lease of a killed run, which would otherwise take half a minute to expire.
func (s standIn) expireLease(t *testing.T, run string) {
	t.Helper()
	_, err := s.Client.Merge(t.Context(), kube.NewObject(leaseKind, "default", "seatrial-"+run), map[string]any{"spec": map[string]any{"leaseDurationSeconds": 1}})
	require.NoError(t, err)
}

func (s standIn) assertUntouched(t *testing.T) {
	t.Helper()
	assert.Empty(t, s.leftovers(t))
	node, err := s.Client.CoreV1().Nodes().Get(t.Context(), "one-node-1", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, sim.NewNode(node.Name, profile.NodeGroup{}).Labels, node.Labels)
	assert.Empty(t, node.Annotations)
	assert.Empty(t, node.Spec)
}

func (s standIn) start(t *testing.T, text string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	t.Helper()
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": text})
	command, out := program(t, dir, append(args, "--scenarios=s", "--allow-disruptive", "--kubeconfig="+s.kubeconfig)...), &bytes.Buffer{}
	command.Stdout, command.Stderr = out, out
	require.NoError(t, command.Start())
	return command, out
}

// sweep runs a sweep, and returns a line for each object that it reported.
func sweep(t *testing.T, existing cluster.Existing) (output string) {
	t.Helper()
	require.NoError(t, existing.Sweep(t.Context(), func(_ cluster.SweepAction, line string) { output += line + "\n" }))
	return output
}

func TestNothingRemainsOnACluster(t *testing.T) {
	existing := startStandIn(t)
	for name, tc := range map[string]struct {
		signal  os.Signal
		timeout string
		says    string
	}{
		"Ctrl-C":       {os.Interrupt, "0", "interrupt"},
		"SIGTERM":      {syscall.SIGTERM, "0", "terminated"},
		"the deadline": {nil, "30s", "ahead of the test's deadline; raise -test.timeout"},
	} {
		t.Run("after "+name, func(t *testing.T) {
			command, out := existing.start(t, makeAMess+thenWait, "-test.timeout="+tc.timeout)
			if tc.signal != nil {
				existing.waitForMarks(t, 1)
				require.NoError(t, command.Process.Signal(tc.signal))
			}
			require.Error(t, command.Wait())
			assert.Contains(t, out.String(), tc.says)
			assert.FileExists(t, filepath.Join(command.Dir, "artifacts", readReport(t, command.Dir).Scenarios[0].Evidence, "objects/configmap.yaml"))
			existing.assertUntouched(t)
		})
	}

	t.Run("after a panic", func(t *testing.T) {
		t.Run("run", func(t *testing.T) {
			config := newConfig(t)
			config.Hooks["test"] = hook.Hook{Validators: map[string]hook.Validator{"boom": func(context.Context, *hook.Scene) error { panic("boom") }}}
			opened := open(t, cluster.Existing{Config: config, Kubeconfig: existing.kubeconfig, AllowDisruptive: true})
			result := prepare(t, makeAMess+"  - validate: boom\n", opened, testconfig.Options(t, config)).Play(t.Context())
			assert.Contains(t, result.Reason, "panic: boom")
			assert.NotEmpty(t, result.Evidence)
		})
		existing.assertUntouched(t)
	})

	t.Run("after SIGKILL and a sweep, which spares a live run", func(t *testing.T) {
		dead, _ := existing.start(t, makeAMess+thenWait)
		existing.waitForMarks(t, 1)
		require.NoError(t, dead.Process.Kill())
		require.Error(t, dead.Wait())
		leases, err := existing.Client.List(t.Context(), kube.Scope{Kind: leaseKind, Labels: "seatrial.test/lease=run"})
		require.NoError(t, err)
		id := leases[0].GetLabels()[kube.RunLabel]
		existing.expireLease(t, id)

		const quiet = "description: d\nsteps:\n  - apply: &mark {apiVersion: v1, kind: ConfigMap, metadata: {name: mark, labels: {mess: made}}}\n"
		live, liveOut := existing.start(t, quiet+"  - {hold: *mark, for: 15s}\n")
		existing.waitForMarks(t, 2)
		out, err := run(t, t.TempDir(), "--sweep", "--kubeconfig="+existing.kubeconfig)
		require.NoError(t, err, out)
		assert.Contains(t, out, "left behind: Node one-node-1, changed by run "+id)
		assert.Equal(t, 1, strings.Count(out, "left behind: Namespace"), out)
		require.NoError(t, live.Wait(), liveOut)
		existing.assertUntouched(t)
	})

	t.Run("after two runs, whose disruptive scenarios run one at a time", func(t *testing.T) {
		const text = `
description: d
cases: [{name: a}, {name: b}]
steps:
  - node: {name: one-node-1, labels: {turn: "${{ id }}"}}
  - {hold: {apiVersion: v1, kind: Node, metadata: {name: one-node-1, labels: {turn: "${{ id }}"}}}, for: 1s}
`
		first, firstOut := existing.start(t, text)
		second, secondOut := existing.start(t, text)
		assert.NoError(t, first.Wait(), firstOut)
		assert.NoError(t, second.Wait(), secondOut)
		existing.assertUntouched(t)
	})

	t.Run("after --keep and a sweep", func(t *testing.T) {
		command, out := existing.start(t, makeAMess+"  - {hold: *mark, count: 2}\n", "--keep")
		require.Error(t, command.Wait())
		assert.Contains(t, out.String(), "kept:")
		existing.waitForMarks(t, 1)
		swept, err := run(t, t.TempDir(), "--sweep", "--kubeconfig="+existing.kubeconfig)
		require.NoError(t, err, swept)
		existing.assertUntouched(t)
	})
}

func TestChildProcessesEndWithTheRun(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			// The controller never becomes ready, so the run keeps waiting for it.
			dir := testkit.WriteFiles(t, map[string]string{"controller": "#!/bin/sh\nwhile sleep 1; do :; done\n", "tmp/.keep": ""})
			command := fakeKueue(t, dir)
			command.Env = append(command.Env, "TMPDIR="+filepath.Join(dir, "tmp"))
			require.NoError(t, command.Start())
			children := func() []string {
				out, err := exec.Command("ps", "-A", "-ww", "-o", "args").Output()
				assert.NoError(t, err)
				return linesWith(string(out), dir+"/tmp/seatrial-")
			}
			require.Eventually(t, func() bool { return strings.Contains(strings.Join(children(), ""), dir+"/controller ") }, patience, 100*time.Millisecond)
			assert.GreaterOrEqual(t, len(children()), 4, "the reaper, etcd, the API server and the controller")
			require.NoError(t, command.Process.Signal(signal))
			require.Error(t, command.Wait())
			assert.Eventually(t, func() bool {
				left, _ := filepath.Glob(filepath.Join(dir, "tmp", "seatrial-*"))
				return len(children()) == 0 && len(left) == 0
			}, patience, 100*time.Millisecond)
		})
	}
}

func linesWith(text, part string) (lines []string) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, part) {
			lines = append(lines, line)
		}
	}
	return lines
}

// fakeKueue returns a command that runs a scenario with the program "controller" in dir as the real Kueue.
func fakeKueue(t *testing.T, dir string) *exec.Cmd {
	t.Helper()
	crds, err := kueueCRDs()
	require.NoError(t, err)
	source := testkit.WriteFiles(t, map[string]string{"crds.json": crds, "deployment.yaml": kueueDeployment})
	profile := fmt.Sprintf("components: {kueue: {install: {manifests: [%q]}}}", source)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "profile.yaml"), []byte(profile), 0o644))
	return program(t, dir, "--real=kueue=controller", "--config=profile.yaml", "-test.run=TestScenarios/kueue/mnist")
}

func TestAControllerThatDiesFailsWithTheEndOfItsLog(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"controller": "#!/bin/sh\necho 'panic: out of cheese'\nexit 2\n"})
	out, err := fakeKueue(t, dir).CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, `kueue exited: exit status 2; its log ends:\s+panic: out of cheese`, string(out))
	assert.Equal(t, report.Failed, readReport(t, dir).Verdict())
}

func TestAPodThatStopsSlowlyDoesNotFailTheSimulation(t *testing.T) {
	const text = `
description: d
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: &name {name: slow-to-stop, namespace: default}
      spec: {terminationGracePeriodSeconds: 3600, containers: [{name: c, image: i, lifecycle: {preStop: {sleep: {seconds: 3500}}}}]}
  - expect: {apiVersion: v1, kind: Pod, metadata: *name, status: {phase: Running}}
`
	result := prepare(t, text, simulated(t), testconfig.Options(t, newConfig(t))).Play(t.Context())
	assert.Equal(t, report.Passed, result.Status, result.Reason)
}
