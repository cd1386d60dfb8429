package selftest

import (
	"encoding/csv"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
	"github.com/seatrial-k8s/seatrial/internal/tests/testtrace"
)

// BenchmarkReplay compares a replay with bare envtest, and with ten times as many jobs. The memory is that of the command and all its programs together.
func BenchmarkReplay(b *testing.B) {
	dir := withQueues(b)
	jobs, configuration := os.Getenv("SEATRIAL_TRACE"), []string{"--queues=" + os.Getenv("SEATRIAL_QUEUES"), "--config=" + os.Getenv("SEATRIAL_PROFILE")}
	if jobs == "" {
		jobs, configuration = filepath.Join(dir, "generated.csv"), []string{"--queues=teams", "--nodes=nodes.yaml"}
		require.NoError(b, os.WriteFile(jobs, []byte(testtrace.Days(50)), 0o644))
	}
	// This builds Kueue.
	exitsWith(b, 0, dir, "replay", "week.csv", "--queues=teams", "--quota-only")
	measure := func(b *testing.B, args ...string) (took time.Duration, peak float64) {
		took = timed(func() {
			peak = float64(peakMemoryOf(b, dir, slices.Concat([]string{"replay"}, args, configuration)...)) / (1 << 30)
		})
		got := readReport(b, dir).Replay
		require.Equal(b, got.Total.Jobs, got.Total.Finished)
		for _, queue := range got.Queues {
			b.Logf("%s: %d jobs, wait %+v, for nodes %+v, %d evictions", queue.Name, queue.Jobs, queue.Wait, queue.NodeWait, queue.Evictions)
		}
		return took, peak
	}
	againstBare := func(b *testing.B, args ...string) (took time.Duration, peak float64) {
		bare := timeBare(b) + timeBare(b)
		took, peak = measure(b, args...)
		reportRatio(b, took, "bare", (bare+timeBare(b)+timeBare(b))/4)
		b.ReportMetric(peak, "GiB")
		return took, peak
	}
	b.Run("pods", func(b *testing.B) { againstBare(b, jobs) })
	b.Run("quota-only", func(b *testing.B) { againstBare(b, jobs, "--quota-only") })
	b.Run("ten-times", func(b *testing.B) {
		once, peakOnce := againstBare(b, jobs, "--quota-only")
		played := readReport(b, dir).Replay
		tenTimes, peak := measure(b, repeatTrace(b, jobs, 10, played.To.Sub(played.From)), "--quota-only")
		b.ReportMetric(tenTimes.Seconds()/once.Seconds(), "x-time")
		b.ReportMetric(peak/peakOnce, "x-memory")
	})
}

// repeatTrace writes a table in which a trace follows itself at an interval.
func repeatTrace(b *testing.B, path string, times int, interval time.Duration) string {
	original, err := trace.Read([]string{path}, trace.Options{})
	require.NoError(b, err)
	columns := map[string]string{}
	for _, job := range original.Jobs {
		maps.Copy(columns, job.Cells(""))
	}
	delete(columns, "started")
	rows := [][]string{slices.Sorted(maps.Keys(columns))}
	for i := range times {
		for _, job := range original.Jobs {
			job.Submitted = job.Submitted.Add(time.Duration(i) * interval.Round(time.Second))
			cells := job.Cells("")
			rows = append(rows, lists.Map(rows[0], func(column string) string { return cells[column] }))
		}
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "repeated.csv"))
	require.NoError(b, err)
	require.NoError(b, csv.NewWriter(file).WriteAll(rows))
	require.NoError(b, file.Close())
	return file.Name()
}
