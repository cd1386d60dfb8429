package selftest

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// timeBare starts and stops envtest with its defaults.
func timeBare(b *testing.B) time.Duration {
	// Without a logger, envtest prints a stack trace once the benchmark has run for 30 seconds.
	ctrllog.SetLogger(ctrllog.Log.WithSink(ctrllog.NullLogSink{}))
	bin, err := cluster.Binaries(b.Context(), newConfig(b).Profile.Simulation.Kubernetes)
	require.NoError(b, err)
	return timed(func() {
		environment := &envtest.Environment{BinaryAssetsDirectory: bin, UseExistingCluster: new(false)}
		_, err := environment.Start()
		require.NoError(b, err)
		require.NoError(b, environment.Stop())
	})
}

func reportRatio(b *testing.B, took time.Duration, otherName string, other time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds()/float64(b.N), "suite-s")
	b.ReportMetric(other.Seconds()/float64(b.N), otherName+"-s")
	b.ReportMetric(took.Seconds()/other.Seconds(), "x-"+otherName)
}

// againstBare alternates between bare envtest and the command, and reports the ratio of their times.
func againstBare(b *testing.B, dir string, wantFailure bool, args ...string) {
	// The build must not be timed.
	program(b, dir, args...)
	var bare, ours time.Duration
	for b.Loop() {
		bare += timeBare(b)
		ours += timed(func() {
			out, err := run(b, dir, args...)
			require.Equal(b, wantFailure, err != nil, out)
		})
	}
	written := readReport(b, dir)
	b.ReportMetric(float64(len(written.Scenarios)-written.Count(report.Skipped)), "runs")
	reportRatio(b, ours, "bare", bare)
}

func BenchmarkOneScenario(b *testing.B) {
	const quota = "-test.run=TestScenarios/kueue/^quota$"
	b.Run("passes", func(b *testing.B) { againstBare(b, b.TempDir(), false, quota) })
	b.Run("fails", func(b *testing.B) { againstBare(b, b.TempDir(), true, quota, "--fault=kueue/deleted-job-keeps-quota") })
	b.Run("holds-an-hour", func(b *testing.B) {
		dir := b.TempDir()
		require.NoError(b, os.CopyFS(dir, os.DirFS("../../../fixtures/kueue")))
		text, err := os.ReadFile(dir + "/quota/scenario.yaml")
		require.NoError(b, err)
		require.Contains(b, string(text), "for: 3s")
		require.NoError(b, os.WriteFile(dir+"/quota/scenario.yaml", []byte(strings.Replace(string(text), "for: 3s", "for: 1h", 1)), 0o644))
		againstBare(b, dir, false, "--scenarios=quota")
	})
}

func BenchmarkWholeSuite(b *testing.B) { againstBare(b, b.TempDir(), false, "-test.short") }

const manyWorkloads = `
description: Many Jobs queue for a quota that a tenth of them fits.
needs: [kueue]
setup:
  - apply:
      - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: "${{ id }}"}}
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: ClusterQueue
        metadata: {name: "${{ id }}"}
        spec:
          namespaceSelector: {}
          resourceGroups: [{coveredResources: [cpu], flavors: [{name: "${{ id }}", resources: [{name: cpu, nominalQuota: "${{ %[1]d / 10 }}m"}]}]}]
      - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: "${{ id }}"}}
steps:
  - repeat: %[1]d
    apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: "job-${{ index }}", labels: {kueue.x-k8s.io/queue-name: main}}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, command: [sleep, "60"], resources: {requests: {cpu: 1m}}}]}}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
    count: ${{ %[1]d / 10 }}
  - expect: {apiVersion: batch/v1, kind: Job, status: {succeeded: 1}}
    count: %[1]d
    timeout: 1h
`

// The control plane's start is not measured, since it would make the ratio look better. Memory is the total that the suite allocates.
func BenchmarkManyWorkloads(b *testing.B) {
	measure := func(count int) (seconds, bytes float64) {
		opened, err := cluster.Simulation{Config: newConfig(b)}.Open(b.Context(), []string{"kueue"})
		require.NoError(b, err)
		defer func() { require.NoError(b, opened.Close(b.Context())) }()
		play := func(count int) {
			result := prepare(b, fmt.Sprintf(manyWorkloads, count), opened, testconfig.Options(b, newConfig(b))).Play(b.Context())
			require.Equal(b, report.Passed, result.Status, result.Reason)
		}
		play(10)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		took := timed(func() { play(count) })
		runtime.ReadMemStats(&after)
		return took.Seconds(), float64(after.TotalAlloc - before.TotalAlloc)
	}
	fewSeconds, fewBytes := measure(200)
	manySeconds, manyBytes := measure(2000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(fewSeconds, "200-s")
	b.ReportMetric(manySeconds, "2000-s")
	b.ReportMetric(manySeconds/fewSeconds, "x-time")
	b.ReportMetric(manyBytes/fewBytes, "x-memory")
}
