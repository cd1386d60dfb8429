package selftest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// Chainsaw reads a document that begins with a brace as JSON, so none of these does.
const benchQueue = `apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: NAME}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: NAME}
spec:
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: NAME, resources: [{name: cpu, nominalQuota: 100m}]}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main}
spec: {clusterQueue: NAME}
`

const benchJob = `apiVersion: batch/v1
kind: Job
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: main}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: busybox, command: [sleep, infinity], resources: {requests: {cpu: 100m}}}]}}}
`

const benchScenario = `description: A Job that exceeds the quota waits, and starts when the quota is freed.
needs: [kueue]
steps:
  - apply: [queue.yaml, first.yaml]
  - expect: first-runs.yaml
  - apply: second.yaml
  - expect: one-pending.yaml
  - {hold: second-waits.yaml, for: 3s}
  - delete: {apiVersion: batch/v1, kind: Job, metadata: {name: first}}
  - expect: second-runs.yaml
`

// Chainsaw has no hold, so it sleeps and then asserts.
const benchChainsaw = `apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: NAME}
spec:
  steps:
    - try:
        - apply: {file: queue.yaml}
        - apply: {file: first.yaml}
        - assert: {file: first-runs.yaml}
        - apply: {file: second.yaml}
        - assert: {file: one-pending.yaml}
        - sleep: {duration: 3s}
        - assert: {file: second-waits.yaml}
        - delete: {ref: {apiVersion: batch/v1, kind: Job, name: first}}
        - assert: {file: second-runs.yaml}
`

// queueingScenarios writes count scenarios into the folder s. Each uses the same manifests for both tools.
func queueingScenarios(b *testing.B, count int, hold string) string {
	files := map[string]string{}
	for i := range count {
		name := fmt.Sprint("queue-", i)
		job := func(name, fields string) string {
			return "apiVersion: batch/v1\nkind: Job\nmetadata: {name: " + name + "}\n" + fields
		}
		for file, text := range map[string]string{
			"scenario": benchScenario, "chainsaw-test": benchChainsaw, "queue": benchQueue,
			"first": strings.ReplaceAll(benchJob, "NAME", "first"), "second": strings.ReplaceAll(benchJob, "NAME", "second"),
			"first-runs": job("first", "status: {ready: 1}"), "second-runs": job("second", "status: {ready: 1}"), "second-waits": job("second", "spec: {suspend: true}"),
			"one-pending": "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata: {name: NAME}\nstatus: {pendingWorkloads: 1}",
		} {
			files["s/"+name+"/"+file+".yaml"] = strings.NewReplacer("NAME", name, "3s", hold).Replace(text)
		}
	}
	return testkit.WriteFiles(b, files)
}

// oneJobScenario writes a scenario into the folder s that runs one Job, for both tools.
func oneJobScenario(b *testing.B) string {
	return testkit.WriteFiles(b, map[string]string{
		"s/job/job.yaml": `apiVersion: batch/v1
kind: Job
metadata: {name: work}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: busybox, command: ["true"]}]}}}
`,
		"s/job/done.yaml":     "apiVersion: batch/v1\nkind: Job\nmetadata: {name: work}\nstatus: {succeeded: 1}\n",
		"s/job/scenario.yaml": "description: A Job finishes.\nsteps: [{apply: job.yaml}, {expect: done.yaml}]\n",
		"s/job/chainsaw-test.yaml": `apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: job}
spec: {steps: [{try: [{apply: {file: job.yaml}}, {assert: {file: done.yaml}}]}]}
`,
	})
}

// BenchmarkAgainstChainsaw alternates between the two tools on one cluster. It reports each tool's time at its best parallelism.
func BenchmarkAgainstChainsaw(b *testing.B) {
	if _, err := exec.LookPath("chainsaw"); err != nil {
		b.Skip("chainsaw is not on PATH")
	}
	kubeconfig := up(b, b.TempDir())
	for _, row := range []struct {
		name, dir string
		parallel  []string
	}{
		{"one-job", oneJobScenario(b), []string{"1"}},
		{"queueing", queueingScenarios(b, 1, "3s"), []string{"1"}},
		{"queueing-20", queueingScenarios(b, 20, "3s"), []string{"10", "20"}},
	} {
		b.Run(row.name, func(b *testing.B) {
			ours, theirs := make([]time.Duration, len(row.parallel)), make([]time.Duration, len(row.parallel))
			for b.Loop() {
				for i, parallel := range row.parallel {
					ours[i] += timed(func() { exitsWith(b, 0, row.dir, "run", "s", "--kubeconfig", kubeconfig, "--parallel", parallel) })
					theirs[i] += timed(func() {
						chainsaw := exec.CommandContext(b.Context(), "chainsaw", "test", "s", "--parallel", parallel, "--cleanup-timeout", "3m", "--fast-namespace-deletion")
						chainsaw.Dir, chainsaw.Env = row.dir, append(os.Environ(), "KUBECONFIG="+kubeconfig)
						out, err := chainsaw.CombinedOutput()
						require.NoError(b, err, string(out))
					})
				}
			}
			reportRatio(b, slices.Min(ours), "chainsaw", slices.Min(theirs))
		})
	}
}

func BenchmarkRealKueueFromNothing(b *testing.B) {
	requireVirtualClock(b)
	dir := queueingScenarios(b, 1, "1h")
	// This builds Kueue.
	exitsWith(b, 0, dir, "run", "s")
	againstBare(b, dir, false, "run", "s")
}

// BenchmarkKeptControlPlane measures the time from saving a file to the report.
func BenchmarkKeptControlPlane(b *testing.B) {
	dir := queueingScenarios(b, 1, "3s")
	watching := startInBackground(b, dir, "run", "s", "--simulate", "--watch")
	watching.waitFor(b, "watching for saved files")
	var bare, ours time.Duration
	for b.Loop() {
		bare += timeBare(b)
		ours += timed(func() {
			require.NoError(b, os.WriteFile(filepath.Join(dir, "s/queue-0/scenario.yaml"), []byte(benchScenario), 0o644))
			require.Equal(b, "1", watching.waitFor(b, `(\d+) passed`)[1])
		})
	}
	reportRatio(b, ours, "bare", bare)
}
