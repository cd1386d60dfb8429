package selftest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const recordedJob = `
apiVersion: batch/v1
kind: Job
metadata: {name: %s, namespace: %s, labels: {kueue.x-k8s.io/queue-name: main}, annotations: {note: private-annotation}}
spec:
  parallelism: %d
  completions: %[3]d
  template:
    metadata: {annotations: {note: private-annotation}}
    spec:
      restartPolicy: Never
      containers: [{name: c, image: private-image, command: [sleep, "%d"], env: [{name: TOKEN, value: private-value}], resources: {limits: {cpu: 1, nvidia.com/gpu: %d}}}]
`

// TestReplayAgreesWithARecordedRun takes three minutes of the wall's time, in which it is mostly idle.
func TestReplayAgreesWithARecordedRun(t *testing.T) {
	needsRealKueue(t)
	dir := testkit.WriteFiles(t, map[string]string{
		"profile.yaml": twoNodes, "queues.yaml": plainFlavor + teamQueues("a", 8, "queueingStrategy: StrictFIFO") + teamQueues("b", 4, ""),
	})
	client := clientOf(t, up(t, dir, "--config=profile.yaml"))
	createAll(t, client, objectsIn(t, dir, "queues.yaml"))
	for _, name := range []string{"a", "b"} {
		require.Eventually(t, func() bool {
			queue, _ := client.Get(t.Context(), kube.KindOf("kueue.x-k8s.io/v1beta2", "LocalQueue"), name, "main")
			return kube.IsTrue(queue, "Active")
		}, 5*time.Minute, 100*time.Millisecond)
	}
	// With this token, any write would fail.
	reader := readOnlyKubeconfig(t, client, dir)
	record := func() *background {
		recorder := startInBackground(t, dir, "record", "--kubeconfig", reader)
		recorder.waitFor(t, "recording to jobs.csv")
		return recorder
	}
	recorded := func(count int) func() bool {
		return func() bool { return len(readTable(t, filepath.Join(dir, "jobs.csv"))) == count }
	}
	jobs := []struct {
		name, namespace         string
		at, pods, seconds, gpus int
	}{
		{"first", "a", 0, 2, 45, 2}, {"other", "b", 2, 1, 70, 3}, {"all", "a", 5, 4, 40, 2}, {"behind", "a", 8, 1, 50, 1},
		{"large", "b", 11, 2, 60, 2}, {"backfilled", "b", 14, 1, 20, 1}, {"last", "a", 17, 2, 10, 4},
	}
	recorder, began := record(), time.Now()
	for _, job := range jobs {
		time.Sleep(time.Until(began.Add(time.Duration(job.at) * time.Second)))
		createAll(t, client, testkit.Objects(t, fmt.Sprintf(recordedJob, job.name, job.namespace, job.pods, job.seconds, job.gpus)))
	}
	// One job ends before the recorder stops, and one while it is stopped.
	require.Eventually(t, recorded(1), 5*time.Minute, 200*time.Millisecond)
	require.Zero(t, recorder.interrupt(), recorder.seen.String())
	time.Sleep(20 * time.Second)
	recorder = record()
	require.Eventually(t, recorded(len(jobs)), 10*time.Minute, 200*time.Millisecond)
	require.Zero(t, recorder.interrupt(), recorder.seen.String())
	text, err := os.ReadFile(filepath.Join(dir, "jobs.csv"))
	require.NoError(t, err)
	assert.NotRegexp(t, "private|sleep|TOKEN", string(text))

	// A dump of the same Workloads adds no job.
	workloads, err := client.Discovery().RESTClient().Get().AbsPath("/apis/kueue.x-k8s.io/v1beta2/workloads").DoRaw(t.Context())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "workloads.json"), workloads, 0o644))
	exitsWith(t, 0, dir, "replay", "jobs.csv", "workloads.json", "--kubeconfig", reader)
	replayed := playedJobs(t, dir, "jobs.csv")
	for _, row := range readTable(t, filepath.Join(dir, "jobs.csv")) {
		t.Logf("%s has waited %.0f s, and %.1f s in the replay", row["name"], secondsUntil(t, row, "started"), replayed[row["name"]].wait)
		assert.InDelta(t, secondsUntil(t, row, "started"), replayed[row["name"]].wait, 5, row["name"])
	}
	assert.Greater(t, replayed["last"].wait, 110.0, "it has waited for three others in turn")
	total := readReport(t, dir).Replay.Total
	assert.Equal(t, []int{len(jobs), len(jobs)}, []int{total.Jobs, total.Recorded.Jobs})
	assert.LessOrEqual(t, total.Recorded.Difference.Longest, 5.0)
}
