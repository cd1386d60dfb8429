package selftest

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// local is a local cluster with the operator as a plain process, and with a controller that exits on request.
type local struct {
	standIn
	opened cluster.Cluster
	config cluster.Config
	dir    string
}

// The program exits each time that a file with the suffix .exit appears next to it.
const (
	brittleComponent = "name: brittle\ncontrollers: [{deployment: brittle, binary: controller, local: {}}]\n"
	brittleProgram   = "#!/bin/sh\necho started\nuntil rm \"$0.exit\" 2>/dev/null; do sleep 0.2; done\necho 'panic: out of cheese'\nexit 2\n"
)

func startLocal(t *testing.T) local {
	t.Helper()
	dir := plainOperator(t)
	require.NoError(t, os.CopyFS(dir, os.DirFS(testkit.WriteFiles(t, map[string]string{"brittle/component.yaml": brittleComponent, "brittle/controller": brittleProgram}))))
	plan := testconfig.Setup(t, dir, "all")
	started, err := plan.Local().Start(t.Context(), []string{"greeter", "brittle"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, started.Close(context.Background())) })
	kubeconfig := filepath.Join(testkit.WriteFiles(t, map[string]string{"kubeconfig": string(started.Kubeconfig)}), "kubeconfig")
	return local{standIn: standIn{started.ControlPlane, kubeconfig}, opened: started, config: plan.Config, dir: dir}
}

func TestOnTheLocalCluster(t *testing.T) {
	l := startLocal(t)
	t.Run("the operator runs as a plain process", l.testPlainOperator)
	t.Run("a Job in default is the scenario's", l.testJobInDefault)
	t.Run("a cluster-wide name is shared", func(t *testing.T) { testSharedName(t, l.opened, l.config) })
	t.Run("Kubernetes is real", l.testRealKubernetes)
	t.Run("a controller that exits fails its scenario", l.testExit)
	t.Run("a logs step reads a controller's log", l.testControllerLog)
	t.Run("every process listens only on loopback", testListeners)
	t.Run("other users' objects are not harmed", l.testNoHarm)
	t.Run("as an existing cluster", l.testAsExistingCluster)
}

func (l local) testPlainOperator(t *testing.T) {
	var results []report.Scenario
	for _, s := range load(t, l.dir, l.config) {
		results = append(results, engine.New(s.Runs()[0], int(numbers.Add(1)), l.opened, testconfig.Options(t, l.config)).Play(t.Context()))
	}
	assertAllPassed(t, operatorScenarios, results)
}

func (l local) testJobInDefault(t *testing.T) {
	l.create(t, "apiVersion: v1\nkind: Pod\nmetadata: {name: stranger, namespace: default}\nspec: {containers: [{name: c, image: i}]}")
	result := prepare(t, `
description: d
invariants: ["objects('v1', 'Pod').all(p, p.metadata.name.startsWith('visitor-'))"]
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: visitor, namespace: default}
      spec: {parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sleep, "600"]}]}}}
  - expect: {apiVersion: v1, kind: Pod, metadata: {namespace: default}, status: {phase: Running}}
    count: 2
`, l.opened, testconfig.Options(t, l.config)).Play(t.Context())
	assert.Equal(t, report.Passed, result.Status, result.Reason)

	var left []string
	for _, kind := range []kube.Kind{kube.Job, kube.Pod} {
		objects, err := l.Client.List(t.Context(), kube.Scope{Kind: kind, Namespace: "default", Labels: "!" + kube.ControllerLabel})
		require.NoError(t, err)
		for _, object := range objects {
			left = append(left, kube.Describe(object))
		}
	}
	assert.Equal(t, []string{"Pod default/stranger"}, left)
}

// playTogether runs all scenarios in parallel, and checks that each passes.
func playTogether(t *testing.T, opened cluster.Cluster, config cluster.Config, texts ...string) {
	t.Helper()
	var playing sync.WaitGroup
	for _, text := range texts {
		run := prepare(t, text, opened, testconfig.Options(t, config))
		playing.Go(func() {
			result := run.Play(t.Context())
			assert.Equal(t, report.Passed, result.Status, result.Reason)
		})
	}
	playing.Wait()
}

func testSharedName(t *testing.T, opened cluster.Cluster, config cluster.Config) {
	const text = `
description: d
steps:
  - apply: &class {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 7, description: "${{ id }}"}
  - {hold: *class, for: 500ms}
`
	playTogether(t, opened, config, text, text, text)
}

func TestAClusterWideNameIsSharedInSimulation(t *testing.T) {
	testSharedName(t, simulated(t), newConfig(t))
}

func TestAnExclusiveScenarioRunsAloneInSimulation(t *testing.T) {
	const ordinary = "description: d\nsteps: [{validate: watch}, {hold: {apiVersion: v1, kind: Pod}, count: 0, neverExists: true}]\n"
	const exclusive = ordinary + "exclusive: true\n"
	for name, texts := range map[string][2]string{"it waits": {ordinary, exclusive}, "others wait": {exclusive, ordinary}} {
		t.Run(name, func(t *testing.T) {
			config, started := newConfig(t), atomic.Int64{}
			config.Hooks["test"] = hook.Hook{Validators: map[string]hook.Validator{"watch": func(context.Context, *hook.Scene) error {
				started.Add(1)
				return nil
			}}}
			first := prepare(t, texts[0], simulated(t), testconfig.Options(t, config))
			second := prepare(t, texts[1], simulated(t), testconfig.Options(t, config))
			first.Begin(t.Context())
			result := make(chan report.Scenario)
			go func() { result <- second.Play(t.Context()) }()
			assert.Never(t, func() bool { return started.Load() > 0 }, time.Second, 10*time.Millisecond)
			first.Advance(first.Length())
			first.End()
			assert.Equal(t, report.Passed, first.Result().Status, first.Result().Reason)
			assert.Equal(t, report.Passed, (<-result).Status)
		})
	}
}

func (l local) testRealKubernetes(t *testing.T) {
	if slices.ContainsFunc(l.opened.Info().Components, func(c report.Component) bool { return c.Fake }) {
		require.NotEqual(t, "linux", runtime.GOOS, "the controller manager and the scheduler could not be installed")
		t.Skip("Kubernetes builds its controllers only for Linux")
	}
	checkOutcomes(t, "local.yaml", l.opened, l.config)
}

func (l local) testExit(t *testing.T) {
	const text = "description: d\nneeds: [brittle]\nsteps: [{hold: {apiVersion: v1, kind: Pod}, count: 0, neverExists: true, for: 2m}]"
	run := prepare(t, text, l.opened, testconfig.Options(t, l.config))
	run.Begin(t.Context())
	require.NoError(t, os.WriteFile(filepath.Join(l.dir, "brittle/controller.exit"), nil, 0o644))
	run.Advance(run.Length())
	run.End()
	assert.Equal(t, report.Failed, run.Result().Status)
	assert.Regexp(t, `brittle exited: exit status 2; its log ends:\s+started\s+panic: out of cheese`, run.Result().Reason)
	assert.NotContains(t, run.Result().Reason, "teardown")

	next := prepare(t, strings.Replace(text, "2m", "10ms", 1), l.opened, testconfig.Options(t, l.config)).Play(t.Context())
	assert.Equal(t, report.Passed, next.Status, next.Reason)
}

func testListeners(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	var programs []string
	for _, pid := range processTree(strconv.Itoa(os.Getpid())) {
		if len(listeningPorts(t, []string{pid})) > 0 {
			program, _ := os.Readlink("/proc/" + pid + "/exe")
			programs = append(programs, filepath.Base(program))
		}
	}
	assert.Contains(t, programs, "kube-apiserver")
	assert.NotContains(t, programs, "etcd", "it has only Unix sockets")
	assert.True(t, slices.ContainsFunc(programs, func(name string) bool { return strings.HasPrefix(name, "source-") }), "the operator is not among %v", programs)
}
