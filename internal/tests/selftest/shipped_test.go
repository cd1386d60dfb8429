package selftest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// standDir has a component with a Job, an operator, an operand, metrics and leader election.
const standDir = "../../../testdata/controllers"

var standWords = strings.NewReplacer(
	"WIDGET", "apiVersion: example.com/v1, kind: Widget, metadata: {name: w}",
	"POOL", "apiVersion: example.com/v1, kind: Pool, metadata: {name: default}",
	"CONFIG", "apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: stand}",
	"MANAGERS", "apiVersion: v1, kind: Pod, metadata: {namespace: stand, labels: {app: manager}}",
	"WORKERS", "apiVersion: v1, kind: Pod, metadata: {namespace: stand, labels: {app: worker}}",
	"DEPLOYMENT", "apiVersion: apps/v1, kind: Deployment, metadata: {name: manager, namespace: stand}",
	"METRIC", "apiVersion: seatrial.test/v1, kind: Metric",
	"RUNS", "{apply: {apiVersion: v1, kind: Pod, metadata: {name: p, labels: {app: p}}, spec: {containers: [{name: c, image: i, command: [sleep, infinity], "+
		"resources: {requests: {cpu: 200m, memory: 1Gi}}, resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}]}}}\n"+
		"{expect: {apiVersion: v1, kind: Pod, status: {conditions: [{type: Ready, status: 'True'}]}}}",
	"POD", "apiVersion: v1, kind: Pod, metadata: {name: p}",
)

// standScenario returns a scenario that needs the stand. The text has one step on each line.
func standScenario(steps string) string {
	text := "description: d\nneeds: [stand]\nsteps:\n"
	for line := range strings.Lines(standWords.Replace(strings.TrimSpace(steps))) {
		text += "  - " + strings.TrimSpace(line) + "\n"
	}
	return text
}

// standIsUntouched is a scenario that passes only if the stand is as it was installed.
const standIsUntouched = `
	{expect: [{CONFIG, data: {phase: Ready}}, {POOL, spec: {size: 1, closed: null}}, {DEPLOYMENT, spec: {replicas: 1, template: {spec: {containers: [{env: null}]}}}}], timeout: 1s}
	{expect: {apiVersion: v1, kind: Secret, metadata: {namespace: stand, name: key}}}
	{logs: {MANAGERS}, pattern: "had the size [01] at"}
	{apply: {WIDGET, spec: {}}}
	{expect: {WIDGET, status: {phase: Ready}}}`

type standCase struct {
	steps string
	// failure is a part of the reason why the scenario fails. It is empty if the scenario passes.
	failure string
}

var standCases = map[string]standCase{
	"one controller restarts": {steps: `
		{expect: {WORKERS}, save: workers}
		{expect: {MANAGERS}, save: managers}
		{restart: stand/manager, with: {level: debug}}
		{expect: {WORKERS}, same: workers}
		{expect: {MANAGERS}, check: "self.metadata.uid != saved.managers[0].metadata.uid"}
		{logs: {MANAGERS}, pattern: 'at the level "debug"'}`},
	"one controller stops": {steps: `
		{stop: stand/manager, kill: true}
		{apply: {WIDGET, spec: {}}}
		{hold: {WIDGET, status: null}, for: 5s}
		{start: stand}
		{expect: {WIDGET, status: {phase: Ready}}}`},
	"an operand restarts": {steps: `
		{expect: {WORKERS}, save: workers}
		{restart: stand/worker, kill: true}
		{expect: {WORKERS}, check: "self.metadata.uid != saved.workers[0].metadata.uid"}
		{logs: {WORKERS}, pattern: "worker runs on worker-.*\\n.*a tool greets the worker"}`},
	"an operand stops with its operator": {steps: `
		{expect: {WORKERS}}
		{stop: stand}
		{hold: {WORKERS}, count: 0, for: 3s}`},
	"an operand does not stop alone": {failure: "worker does not stay stopped", steps: `
		{stop: stand/worker}
		{hold: {POOL}, for: 3s}`},
	"the configuration changes": {steps: `
		{patch: {CONFIG, data: {phase: Other}}}
		{restart: stand/manager}
		{apply: {WIDGET, spec: {}}}
		{expect: {WIDGET, status: {phase: Other}}}`},
	"it starts with a scaled object of its own": {steps: `
		{patch: {POOL, spec: {replicas: 3}}, subresource: scale}
		{restart: stand/manager}
		{logs: {MANAGERS}, pattern: "had the size 3 at"}`},
	"its objects are deleted": {steps: `
		{patch: {POOL, spec: {size: 3, closed: true}}}
		{delete: [{POOL}, {DEPLOYMENT}, {CONFIG}]}
		{apply: {CONFIG, data: {phase: Mine}}}
		{expect: {MANAGERS}, count: 0}`},
	"a change to its Deployment outlasts a restart": {steps: `
		{apply: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: manager, namespace: stand}, spec: {replicas: 2}}}
		{patch: {DEPLOYMENT, spec: {template: {spec: {containers: [{name: main, env: [{name: MORE, value: x}]}]}}}}}
		{restart: stand/manager, with: {level: debug}}
		{expect: {MANAGERS, spec: {containers: [{env: [{name: MORE}, {name: LEVEL, value: debug}]}]}}, count: 2}`},
	"one step patches its Deployment twice": {steps: `
		{patch: [{DEPLOYMENT, spec: {replicas: 2}}, {DEPLOYMENT, spec: {minReadySeconds: 1}}]}
		{expect: {DEPLOYMENT, spec: {replicas: 2, minReadySeconds: 1}}}`},
	"the record of its Deployment stays": {failure: "would replace all its annotations", steps: `
		{patch: {DEPLOYMENT}, jsonPatch: [{op: add, path: /metadata/annotations, value: {a: b}}, {op: replace, path: /spec/replicas, value: 2}]}
		{expect: {POOL}}`},
	"its Job stays": {failure: "teardown could not undo its deletion", steps: `
		{delete: {apiVersion: batch/v1, kind: Job, metadata: {name: init, namespace: stand}}}
		{expect: {POOL}}`},
	"another's object stays": {failure: "is not this scenario's", steps: `
		{delete: {apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt, namespace: default}}}
		{expect: {POOL}}`},
	"the leader is killed": {steps: `
		{restart: stand/manager, replicas: 2}
		{hold: {MANAGERS, status: {containerStatuses: [{restartCount: 0}]}}, count: 2, for: 80s}
		{expect: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: manager, namespace: stand}}, save: lease}
		{restart: stand/manager, leader: true, kill: true}
		{hold: {MANAGERS}, check: "self.metadata.name != saved.lease[0].spec.holderIdentity", for: 1s}
		{apply: {WIDGET, spec: {}}}
		{expect: {WIDGET, status: {phase: Ready}}}
		{expect: {METRIC, metadata: {name: stand_handled_total}, value: 1}, count: 1}
		{expect: {METRIC, metadata: {name: stand_handled_total}}, count: 2}`},
	"no leader": {failure: "is leader election on?", steps: `
		{restart: stand/operator, leader: true, timeout: 2s}
		{expect: {POOL}}`},
	"labels select a series": {steps: `
		{expect: {METRIC, metadata: {name: stand_phase, labels: {name: Ready}}, value: 1}}
		{hold: {METRIC, controller: stand/manager, metadata: {name: stand_phase}}, check: self.value < 1, count: 1, for: 2s}`},
	"a metric changes during a hold": {failure: "Metric stand/stand_handled_total{}", steps: `
		{stop: stand/operator}
		{expect: {METRIC, metadata: {name: stand_handled_total}}, save: before}
		{apply: {WIDGET, spec: {}}}
		{hold: {METRIC, metadata: {name: stand_handled_total}, value: "${{ saved.before[0].value }}"}, for: 10s}`},
	"a misspelt metric": {failure: `did you mean "stand_handled_total"?`, steps: `
		{hold: {METRIC, metadata: {name: stand_handled_totl}}, count: 0, neverExists: true, for: 1s}`},
	"a stopped controller has no metrics": {failure: "has no running pod", steps: `
		{stop: stand/manager}
		{expect: {METRIC, metadata: {name: stand_phase}}, count: 0}`},
	"neverExists needs a last read": {failure: "neverExists cannot be checked", steps: `
		{expect: {METRIC, controller: stand/manager, metadata: {name: stand_phase}, value: 7}, count: 0, neverExists: true}
		{expect: {MANAGERS}}
		{patch: {DEPLOYMENT, spec: {replicas: 0}}}
		{expect: {MANAGERS}, count: 0}`},
	"neverExists accepts a stopped controller": {steps: `
		{expect: {METRIC, controller: stand/manager, metadata: {name: stand_phase}, value: 7}, count: 0, neverExists: true}
		{stop: stand/manager}`},
	"a computed Metric names no controller": {failure: `there is no controller ""`, steps: `
		{expect: {apiVersion: seatrial.test/v1, kind: "${{ with.kind }}", metadata: {name: up}}, with: {kind: Metric}}`},
	"a computed Metric names an unknown controller": {failure: `there is no controller "stand/manger"`, steps: `
		{expect: {apiVersion: seatrial.test/v1, kind: "${{ with.kind }}", controller: stand/manger, metadata: {name: up}}, with: {kind: Metric}}`},
	"a controller without metrics": {failure: "give the controller a metricsPort", steps: `
		{expect: {METRIC, controller: stand/worker, metadata: {name: up}}}`},
	"a JSON patch": {steps: `
		{apply: {WIDGET, spec: {tasks: [{name: a, replicas: 1}, {name: b, replicas: 1}]}}}
		{patch: {WIDGET}, jsonPatch: [{op: replace, path: /spec/tasks/1/replicas, value: "${{ with.n }}"}], with: {n: 2}}
		{expect: {WIDGET, spec: {tasks: [{name: a, replicas: 1}, {name: b, replicas: 2}]}, status: {phase: Ready}}}
		{patch: {WIDGET}, jsonPatch: [{op: replace, path: /status/phase, value: Done}]}
		{expect: {WIDGET, status: {phase: Done}}, timeout: 1s}`},
	"a JSON patch that does not fit": {failure: "jsonPatch does not fit Widget", steps: `
		{apply: {WIDGET, spec: {}}}
		{reject: {patch: {WIDGET}}, jsonPatch: [{op: remove, path: /spec/tasks}], message: rejected}`},
	"writes are refused": {steps: `
		{apply: {WIDGET, spec: {locked: true}}}
		{reject: {delete: {WIDGET}}, message: is locked}
		{reject: {patch: {WIDGET, spec: {replicas: 2}}}, message: is locked}
		{reject: {patch: {WIDGET}}, jsonPatch: [{op: add, path: /spec/replicas, value: 2}], message: is locked}
		{patch: {WIDGET, spec: {locked: false}}}`},
	"a delete is accepted": {failure: "the API server accepted the deletion of Widget", steps: `
		{apply: {WIDGET, spec: {}}}
		{reject: {delete: {WIDGET}}, message: is locked}`},
	"scale": {steps: `
		{apply: {WIDGET, spec: {replicas: 1}}}
		{apply: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: w}, spec: {replicas: 2}}}
		{expect: {WIDGET, spec: {replicas: 2}}, timeout: 1s}
		{patch: {WIDGET, spec: {replicas: 0}}, subresource: scale}
		{expect: {WIDGET, spec: {replicas: 0}}, timeout: 1s}`},
	"eviction": {steps: `
		RUNS
		{apply: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1, selector: {matchLabels: {app: p}}}}}
		{expect: {apiVersion: policy/v1, kind: PodDisruptionBudget, status: {currentHealthy: 1}}}
		{reject: {apiVersion: policy/v1, kind: Eviction, metadata: {name: p}}, message: disruption budget}
		{delete: {apiVersion: policy/v1, kind: PodDisruptionBudget}}
		{apply: {apiVersion: policy/v1, kind: Eviction, metadata: {name: p}}}
		{expect: {POD}, count: 0}`},
	"resize": {steps: `
		RUNS
		{patch: {POD, spec: {containers: [{name: c, resources: {requests: {cpu: 100m}}}]}}, subresource: resize}
		{expect: {POD, status: {containerStatuses: [{restartCount: 0, resources: {requests: {cpu: 100m}}}]}}}
		{patch: {POD, spec: {containers: [{name: c, resources: {requests: {cpu: "100"}}}]}}, subresource: resize}
		{expect: {POD, status: {conditions: [{type: PodResizePending, reason: Infeasible}], containerStatuses: [{allocatedResources: {cpu: 100m}}]}}}
		{patch: {POD, spec: {containers: [{name: c, resources: {requests: {cpu: 100m, memory: 2Gi}}}]}}, subresource: resize}
		{expect: {POD, status: {containerStatuses: [{restartCount: 1, resources: {requests: {memory: 2Gi}}}]}}}`},
}

func startStand(t *testing.T) local {
	t.Helper()
	if err := isolate.Check(); err != nil {
		t.Skip(err)
	}
	dir, err := filepath.Abs(standDir)
	require.NoError(t, err)
	plan := testconfig.Setup(t, dir, "all")
	// A failing wait would otherwise take minutes where the clock is not virtual.
	plan.Profile.Timeouts.Step = profile.Duration(20 * time.Second)
	started, err := plan.Local().Start(t.Context(), []string{"stand"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, started.Close(context.Background())) })
	return local{standIn: standIn{ControlPlane: started.ControlPlane}, opened: started, config: plan.Config, dir: dir}
}

func playStand(t *testing.T, opened cluster.Cluster, config cluster.Config, steps string) report.Scenario {
	t.Helper()
	return prepare(t, standScenario(steps), opened, testconfig.Options(t, config)).Play(t.Context())
}

func TestAControllerAsItIsShipped(t *testing.T) {
	l := startStand(t)
	for name, tc := range standCases {
		t.Run(name, func(t *testing.T) {
			result := playStand(t, l.opened, l.config, tc.steps)
			assert.Equal(t, tc.failure == "", result.Status == report.Passed, result.Reason)
			assert.Contains(t, result.Reason, tc.failure)
			assert.NotContains(t, result.Reason, "teardown:")
			after := playStand(t, l.opened, l.config, standIsUntouched)
			require.Equal(t, report.Passed, after.Status, after.Reason)
		})
	}
	t.Run("a client in Go changes its objects only in a disruptive run", func(t *testing.T) {
		for first, refusal := range map[string]string{"{restart: stand/worker}": "", "{expect: {POOL}}": "set exclusive: true"} {
			run := prepare(t, standScenario(first+"\n{expect: {CONFIG, data: {phase: Go}}, timeout: 1s}"), l.opened, testconfig.Options(t, l.config))
			run.Begin(t.Context())
			run.BetweenSteps(func(ctx context.Context, session *engine.Session) error {
				configMaps := kubernetes.NewForConfigOrDie(session.RESTConfig()).CoreV1().ConfigMaps("stand")
				_, err := configMaps.Patch(ctx, "config", types.MergePatchType, []byte(`{"data": {"phase": "Go"}}`), metav1.PatchOptions{})
				return err
			})
			run.Advance(run.Length())
			run.End()
			assert.Equal(t, refusal == "", run.Result().Status == report.Passed, run.Result().Reason)
			assert.Contains(t, run.Result().Reason, refusal)
			assert.Equal(t, report.Passed, playStand(t, l.opened, l.config, standIsUntouched).Status)
		}
	})
	t.Run("the evidence has every kind", func(t *testing.T) {
		options := testconfig.Options(t, l.config)
		result := prepare(t, standScenario(`
			{apply: {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: s}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}}
			{expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}}
			{expect: {WIDGET}, timeout: 1s}`), l.opened, options).Play(t.Context())
		assert.FileExists(t, filepath.Join(options.Artifacts, result.Evidence, "objects", "controllerrevision.apps.yaml"))
	})
}

// copyStand returns a folder with the stand and some scenarios. Its Job does not wait, because that would take as long on the wall clock.
func copyStand(t *testing.T, scenarios map[string]string) string {
	t.Helper()
	if err := isolate.Check(); err != nil {
		t.Skip(err)
	}
	files := map[string]string{}
	for _, name := range []string{"component.yaml", "install.yaml", "go.mod", "main.go", "tools/bin/greet"} {
		text, err := os.ReadFile(filepath.Join(standDir, name))
		require.NoError(t, err)
		files[name] = strings.Replace(string(text), "12 * time.Second", "0", 1)
	}
	for name, steps := range scenarios {
		files[name+"/scenario.yaml"] = standScenario(steps)
	}
	return testkit.WriteFiles(t, files)
}

func TestTheObjectsOfAComponentOnAnExistingCluster(t *testing.T) {
	const changes = `
		{patch: {POOL, spec: {size: 3, closed: true}}}
		{patch: {DEPLOYMENT, spec: {replicas: 2}}}
		{delete: {CONFIG}}
		{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: mark, labels: {mess: made}}}}`
	dir := copyStand(t, map[string]string{"dies": changes + "\n{hold: {POOL}, for: 10m}"})
	kubeconfig := up(t, dir, "stand")
	existing := cluster.Existing{Config: testconfig.Setup(t, dir).Config, Kubeconfig: kubeconfig}
	s := standIn{&cluster.ControlPlane{Client: clientOf(t, kubeconfig)}, kubeconfig}
	opened, err := existing.Open(t.Context(), nil)
	require.NoError(t, err)
	// The cluster stops with the test's context, which ends before any cleanup runs.
	defer func() { assert.NoError(t, opened.Close(t.Context())) }()

	result := playStand(t, opened, existing.Config, changes+"\n{expect: {POOL}}")
	assert.Equal(t, report.Skipped, result.Status)
	assert.Equal(t, "changes the Pool default of stand, which needs --allow-disruptive", result.Reason)
	assert.Empty(t, result.Steps)

	dead := startInBackground(t, dir, "run", "dies", "--allow-disruptive", "--kubeconfig="+kubeconfig)
	run := dead.waitFor(t, `this is run (\w+)`)[1]
	s.waitForMarks(t, 1)
	require.NoError(t, dead.command.Process.Kill())
	s.expireLease(t, run)
	// Another user changes another field meanwhile, and that change must stay.
	pool := kube.NewObject(kube.KindOf("example.com/v1", "Pool"), "", "default")
	_, err = s.Client.Merge(t.Context(), pool, map[string]any{"spec": map[string]any{"owner": "admin"}})
	require.NoError(t, err)

	existing.Run = "sweeper"
	assert.Contains(t, sweep(t, existing), "ConfigMap stand/config, changed by run "+run)
	result = playStand(t, opened, existing.Config, standIsUntouched+"\n{expect: {METRIC, metadata: {name: stand_handled_total}}, check: self.value > 0}")
	require.Equal(t, report.Passed, result.Status, result.Reason)
	pool, err = s.Client.Get(t.Context(), pool.GroupVersionKind(), "", "default")
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"size": int64(1), "owner": "admin"}, pool.Object["spec"])
	s.waitForCount(t, kube.Scope{Kind: kube.Secret, Labels: undo.RecordLabel}, 0)
}

func TestCrashingOneControllerWithCoverage(t *testing.T) {
	dir := copyStand(t, map[string]string{"s": "{apply: {WIDGET, spec: {}}}\n{expect: {WIDGET, status: {phase: Ready}}}"})
	out := exitsWith(t, 0, dir, "run", "s", "--crash=stand/manager", "--cover", "--clusters=1")
	assert.Contains(t, out, "stand/manager had 2 crash points. 2 were tried, of which 0 were not reached")

	files, err := filepath.Glob(filepath.Join(dir, "artifacts", "coverage-*.out"))
	require.NoError(t, err)
	require.Len(t, files, 1, out)
	coverage, err := os.ReadFile(files[0])
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(dir, "main.go"))
	require.NoError(t, err)
	for statement, count := range map[string]string{`call("POST", deployments, worker)`: "1", `log.Fatal("the Lease is lost")`: "0"} {
		before, _, _ := strings.Cut(string(source), statement)
		// A block begins at the brace on the line before its first statement.
		assert.Regexp(t, fmt.Sprintf(`(?m)^example.com/stand/main.go:%d\.\S+ 1 %s$`, strings.Count(before, "\n"), count), string(coverage), statement)
	}

	assert.Contains(t, exitsWith(t, 2, dir, "run", "s", "--crash=stand/manger"), `stand has no controller "manger"; did you mean "manager"?`)
	assert.Contains(t, exitsWith(t, 2, dir, "run", "s", "--cover", "--simulate"), "--cover builds real controllers")
}

func TestAMisspeltOperandFailsTheRun(t *testing.T) {
	dir := copyStand(t, map[string]string{"s": "{expect: {WORKERS, status: {phase: Running}}}"})
	edit(t, filepath.Join(dir, "component.yaml"), "deployment: worker", "deployment: wroker")
	assert.Contains(t, exitsWith(t, 2, dir, "run", "s", "--clusters=1"), "did you mean the Deployment stand/worker, which is only simulated?")
}

func TestTheJobsOfAnotherRelease(t *testing.T) {
	dir := copyStand(t, map[string]string{"s": `
		{start: stand, with: {release: previous}}
		{expect: {MANAGERS, spec: {volumes: [{name: config}, {secret: {secretName: old-key}}]}, status: {phase: Running}}}`})
	require.NoError(t, os.CopyFS(filepath.Join(dir, "old"), os.DirFS(standDir)))
	require.NoError(t, os.Remove(filepath.Join(dir, "old", "component.yaml")))
	// The old release's Job makes another Secret, and only the new release has the Job migrate.
	edit(t, filepath.Join(dir, "old", "main.go"), `"name": "key"`, `"name": "old-key"`)
	edit(t, filepath.Join(dir, "old", "main.go"), "12 * time.Second", "time.Second")
	edit(t, filepath.Join(dir, "old", "install.yaml"), "secretName: key", "secretName: old-key")
	edit(t, filepath.Join(dir, "component.yaml"), "jobs:\n", "releases: {previous: {source: old}}\njobs:\n  - {name: migrate, source: .}\n")
	edit(t, filepath.Join(dir, "install.yaml"), "apiVersion: batch/v1\n", "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, "+
		"spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: i, command: [/stand, init]}]}}}}\n---\napiVersion: batch/v1\n")
	assert.Contains(t, exitsWith(t, 0, dir, "run", "s", "--clusters=1"), "1 passed")
}

func TestExploringABinaryCannotBeInstrumented(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"program": "#!/bin/sh\n"})
	for _, flag := range []string{"--race", "--cover"} {
		t.Run(flag, func(t *testing.T) {
			assert.Contains(t, exitsWith(t, 2, dir, "explore", "kueue", "--real=kueue="+filepath.Join(dir, "program"), flag), flag+" has no controller to build")
		})
	}
}

func TestProgramsThatAComponentCalls(t *testing.T) {
	if err := isolate.Check(); err != nil {
		t.Skip(err)
	}
	const manifests = `
{apiVersion: batch/v1, kind: Job, metadata: {name: init}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [/opt/init.sh, WORD]}]}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mine}
spec: {selector: {matchLabels: {app: mine}}, template: {metadata: {labels: {app: mine}}, spec: {containers: [{name: c, image: i}], VOLUMES}}}
`
	const withJob = "jobs: [{name: init, environment: {mounts: {/opt/init.sh: init.sh}}}]\n"
	for name, tc := range map[string]struct {
		jobs, word, volumes string
		code                int
		says                string
	}{
		"they run":      {jobs: withJob, word: "good", says: "1 passed"},
		"the Job fails": {jobs: withJob, word: "bad", code: 2, says: "init got bad"},
		"the Job is only simulated": {
			volumes: "volumes: [{name: v, secret: {secretName: certs}}], ", code: 2, says: "the Job init of its manifests was only simulated",
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := strings.NewReplacer("WORD", cmp.Or(tc.word, "none"), ", VOLUMES", ", "+tc.volumes+"hostname: h").Replace(manifests)
			if tc.volumes != "" {
				text = strings.Replace(text, "image: i}]", "image: i, volumeMounts: [{name: v, mountPath: /certs}]}]", 1)
			}
			dir := testkit.WriteFiles(t, map[string]string{
				"component.yaml": "name: mine\nnamespace: mine\ninstall: {manifests: [install.yaml]}\n" + tc.jobs +
					"controllers: [{deployment: mine, binary: program, environment: {dir: tools, env: {WHO: spark}}}]\n",
				"install.yaml":     text,
				"init.sh":          "#!/bin/sh\necho init got $1; test $1 = good\n",
				"program":          "#!/bin/sh\nsubmit; exec sleep 3600\n",
				"tools/bin/submit": "#!/bin/sh\necho submitted by $WHO\n",
				"s/scenario.yaml": "description: d\nneeds: [mine]\nsteps:\n" +
					"  - {logs: {apiVersion: v1, kind: Pod, metadata: {namespace: mine, labels: {app: mine}}}, pattern: submitted by spark}\n" +
					"  - {logs: {apiVersion: v1, kind: Pod, metadata: {namespace: mine, labels: {job-name: init}}}, pattern: init got good}\n",
			})
			assert.Contains(t, exitsWith(t, tc.code, dir, "run", "s", "--clusters=1"), tc.says)
		})
	}
}

func TestFakesRefuseWhatOnlyARealControllerHas(t *testing.T) {
	const check = "\n  - expect: {apiVersion: v1, kind: Pod}"
	for step, what := range map[string]string{
		"{restart: kueue, leader: true}": "leader election",
		"{restart: kueue, replicas: 2}":  "replicas",
		"{expect: {apiVersion: seatrial.test/v1, kind: Metric, metadata: {name: up}}, count: 0, neverExists: true}":                 "metrics",
		"{expect: {apiVersion: visibility.kueue.x-k8s.io/v1beta2, kind: PendingWorkloadsSummary, metadata: {name: q}}}":             "the API visibility.kueue.x-k8s.io",
		"{patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: kueue-manager-config, namespace: kueue-system}, data: {a: b}}}": "the objects of its installation",
		"{patch: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c}]}}, subresource: resize}":           "the resize of a pod",
	} {
		t.Run(what, func(t *testing.T) {
			result := prepare(t, "description: d\nneeds: [kueue]\nsteps:\n  - "+step+check, simulated(t), testconfig.Options(t, newConfig(t))).Play(t.Context())
			assert.True(t, result.Unmodelled, result.Reason)
			assert.Contains(t, result.Reason, "does not model "+what)
		})
	}
}
