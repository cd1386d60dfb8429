package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func replayOfJobs(names ...string) Report {
	from := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	queue := QueueFigures{
		Name: "a/main", ClusterQueue: "a/main", Jobs: len(names), Wait: &Waits{Mean: 90}, Stuck: []Stuck{{Reason: "why", Jobs: 1, Examples: names}},
		Series: []Series{{Resource: "memory", Quota: 4 << 30, Values: []float64{1 << 30, 1 << 30, 2 << 30, 0}}},
	}
	jobs := mapped(names, func(name string) JobResult {
		return JobResult{Name: name, Namespace: "a", Queue: "main", Submitted: from, Started: from.Add(1500 * time.Millisecond), Evictions: 2}
	})
	return Report{Replay: &Replay{Figures: Figures{
		From: from, To: from.Add(time.Hour), Total: queue, Queues: []QueueFigures{queue}, ClusterQueues: []QueueFigures{queue}, Jobs: slices.Values(jobs),
	}}}
}

func TestAJobsNameStaysText(t *testing.T) {
	dir, r := t.TempDir(), replayOfJobs("<script>x</script>|@you\x1b[2J", "=1+1", " -2", "a;=cmd", "train-7", `say "a,b"`)
	require.NoError(t, r.Write(dir))
	text := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(data)
	}
	const rest = ",a,main,2026-03-02T09:00:00Z,2026-03-02T09:00:01.5Z,,1.5,2\n"
	assert.Equal(t, jobsHeader+strings.Join([]string{"<script>x</script>|@you\x1b[2J", "'=1+1", "' -2", "a;'=cmd", "train-7", `"say ""a,b"""`, ""}, rest), text("jobs.csv"))
	assert.Contains(t, text("report.html"), "&lt;script&gt;x")
	assert.Contains(t, r.ReplayComment(), `\<script\>x\</script\>\|\@you`)
	var terminal strings.Builder
	r.Replay.Print(&terminal)
	assert.NotContains(t, terminal.String(), "\x1b")
}

func TestAReplayReplacesOnlyItsOwnTables(t *testing.T) {
	dir, r := t.TempDir(), replayOfJobs("a")
	r.Replay.Old = &r.Replay.Figures
	require.NoError(t, r.Write(dir))
	assert.FileExists(t, filepath.Join(dir, "old-jobs.csv"))
	require.NoError(t, replayOfJobs("a").Write(dir))
	assert.NoFileExists(t, filepath.Join(dir, "old-jobs.csv"), "it would be taken for this run's")

	require.NoError(t, os.WriteFile(filepath.Join(dir, "jobs.csv"), []byte("name,queue\n"), 0o644))
	assert.ErrorContains(t, r.Write(dir), "holds jobs.csv, which Seatrial did not write")
	assert.NoError(t, Report{}.Write(dir), "other commands leave that file alone")
}

func TestPlots(t *testing.T) {
	plots := replayOfJobs("a").Replay.Plots()
	require.Len(t, plots, 1)
	assert.Equal(t, []plot{{
		Title: "memory in use, of a quota of 4Gi", Top: "4Gi", Class: "used", Area: "M0 100H0.0V75.0H500.0V50.0H750.0V100.0H1000.0V100Z", QuotaY: 0,
	}}, plots[0].Plots)
}

func TestLengthText(t *testing.T) {
	for seconds, want := range map[float64]string{0.4: "0s", 59.6: "1m", 151: "2m31s", 3599.7: "1h", 13884: "3h51m", 10860: "3h01m", 153447: "42h37m", 400000: "4d15h"} {
		assert.Equal(t, want, lengthText(time.Duration(seconds*float64(time.Second))))
	}
}
