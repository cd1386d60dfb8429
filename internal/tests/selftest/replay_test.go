package selftest

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
	"github.com/seatrial-k8s/seatrial/internal/tests/testtrace"
)

const (
	plainFlavor = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: f}}\n"
	twoNodes    = "simulation: {nodes: [{count: 2, labels: {pool: gpu}, allocatable: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 8}}]}"
)

// teamQueues returns a namespace, its LocalQueue main, and a ClusterQueue with some GPUs. more has other fields of its spec.
func teamQueues(name string, gpus int, more string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: %[1]s}, spec: {clusterQueue: %[1]s}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: %[1]s}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu, nvidia.com/gpu],
  flavors: [{name: f, resources: [{name: cpu, nominalQuota: 100}, {name: nvidia.com/gpu, nominalQuota: %d}]}]}], %s}}
`, name, gpus, more)
}

func kueueConfiguration(fields string) string {
	return "---\n{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, integrations: {frameworks: [batch/job]}, " + fields + "}\n"
}

// played is a row of jobs.csv, in seconds from the job's submission. Both times are -1 for what has not happened.
type played struct {
	wait, finish float64
	evictions    int
}

func readTable(t testing.TB, path string) (rows []map[string]string) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	require.NoError(t, err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, column := range records[0] {
			row[column] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

// secondsUntil returns the time from a row's submission to the time in another column, or -1 if that is empty.
func secondsUntil(t testing.TB, row map[string]string, column string) float64 {
	t.Helper()
	if row[column] == "" {
		return -1
	}
	submitted, err := time.Parse(time.RFC3339, row["submitted"])
	require.NoError(t, err)
	moment, err := time.Parse(time.RFC3339, row[column])
	require.NoError(t, err)
	return moment.Sub(submitted).Seconds()
}

func playedJobs(t testing.TB, dir, file string) map[string]played {
	t.Helper()
	jobs := map[string]played{}
	for _, row := range readTable(t, filepath.Join(dir, "artifacts", file)) {
		evictions, err := strconv.Atoi(row["evictions"])
		require.NoError(t, err)
		jobs[row["name"]] = played{wait: secondsUntil(t, row, "started"), finish: secondsUntil(t, row, "finished"), evictions: evictions}
	}
	return jobs
}

// replayed is the result of a replay on two nodes. old is nil unless there was an old configuration.
type replayed struct {
	*report.Replay
	jobs, old map[string]played
	out       string
}

// replayOf plays jobs.csv on new.yaml, and against old.yaml if there is one. It must exit with a code.
func replayOf(t *testing.T, code int, files map[string]string, args ...string) (r replayed) {
	t.Helper()
	files["profile.yaml"] = twoNodes
	dir := testkit.WriteFiles(t, files)
	if files["old.yaml"] != "" {
		args = append(args, "--against=old.yaml")
	}
	r.out = exitsWith(t, code, dir, append([]string{"replay", "jobs.csv", "--queues=new.yaml", "--config=profile.yaml"}, args...)...)
	r.Replay, r.jobs = readReport(t, dir).Replay, playedJobs(t, dir, "jobs.csv")
	if files["old.yaml"] != "" {
		r.old = playedJobs(t, dir, "old-jobs.csv")
	}
	return r
}

// slack is what the controllers' own delays may add to a time.
const slack = 5

func TestReplayPrintsWhatTheReadmeShows(t *testing.T) {
	needsRealKueue(t)
	out, err := program(t, withQueues(t), "replay", "week.csv", "--queues=teams", "--nodes=nodes.yaml", "--quota-only").Output()
	require.NoError(t, err, string(out))
	readme, err := os.ReadFile("../../../README.md")
	require.NoError(t, err)
	// A wait can be rounded to either of two seconds.
	withoutSeconds := func(text []byte) string {
		return strings.Join(strings.Fields(regexp.MustCompile(`m\d\ds\b`).ReplaceAllString(string(text), "m")), " ")
	}
	assert.Contains(t, withoutSeconds(readme), withoutSeconds(out))
}

func TestReplayStartsEachJobWhenStrictFIFOWould(t *testing.T) {
	needsRealKueue(t)
	const quota = 16
	type run struct{ end, gpus int }
	random, table, want := rand.New(rand.NewPCG(3, 3)), "name,queue,submitted,duration,gpu\n", map[string]int{}
	var running []run
	for i, submitted, start := 0, 0, 0; i < 40; i++ {
		// Half of the jobs come in the same second as the one before, and must keep their order.
		submitted += random.IntN(2) * random.IntN(20_000)
		duration, gpus := 60+random.IntN(30_000), 1+random.IntN(12)
		table += fmt.Sprintf("j%d,a,%d,%d,%d\n", i, submitted, duration, gpus)
		slices.SortFunc(running, func(a, b run) int { return a.end - b.end })
		for start = max(start, submitted); lists.Sum(running, func(r run) int { return r.gpus })+gpus > quota; running = running[1:] {
			start = max(start, running[0].end)
		}
		running, want[fmt.Sprint("j", i)] = append(running, run{start + duration, gpus}), start-submitted
	}
	got := replayOf(t, 0, map[string]string{"jobs.csv": table, "new.yaml": plainFlavor + teamQueues("a", quota, "queueingStrategy: StrictFIFO")}, "--quota-only")
	require.Len(t, got.jobs, len(want))
	for name, wait := range want {
		assert.InDelta(t, wait, got.jobs[name].wait, 2, name)
	}
	assert.Greater(t, got.Total.Wait.Mean, 3600.0, "the queue is long")
	assert.Equal(t, float64(quota), got.Queues[0].Use[1].Peak)
}

func TestReplayKeepsTheOrderOfABurstOfJobs(t *testing.T) {
	needsRealKueue(t)
	table := "name,queue,submitted,duration,gpu\n"
	for i := range 8 {
		table += fmt.Sprintf("j%d,a,0,100,8\n", i)
	}
	table += "years-later,a,1800d,100,8\n"
	// No nodes are given, and the quota of CPU would suit many small ones.
	dir := testkit.WriteFiles(t, map[string]string{"jobs.csv": table, "queues.yaml": plainFlavor + teamQueues("a", 8, "")})
	exitsWith(t, 0, dir, "replay", "jobs.csv", "--queues=queues.yaml")
	jobs := playedJobs(t, dir, "jobs.csv")
	for i := range 8 {
		assert.InDelta(t, 102*i, jobs[fmt.Sprint("j", i)].wait, float64(1+i), i)
	}
	assert.InDelta(t, 100, jobs["years-later"].finish, slack)
	assert.Nil(t, readReport(t, dir).Replay.Total.NodeWait, "that was not measured")
}

// Kueue tries one waiting Workload in each cycle. It writes nothing if the reason stays the same, so the replay cannot see it work through them.
func TestReplayLetsKueueReachTheEndOfALongQueue(t *testing.T) {
	needsRealKueue(t)
	table := "name,queue,submitted,duration,gpu,cpu\nlong,a,0,90000,7,1\nshort,a,0,1000,1,1\n"
	for i := range 40 {
		table += fmt.Sprintf("too-large-%d,a,%[1]d,1,9,%[1]d\n", i+1)
	}
	got := replayOf(t, 0, map[string]string{"jobs.csv": table + "last,a,100,10,1,1\n", "new.yaml": plainFlavor + teamQueues("a", 8, "")}, "--quota-only")
	assert.InDelta(t, 900, got.jobs["last"].wait, 3)
	assert.Equal(t, 40, got.Total.NeverStarted)
}

func TestReplayStartsPreemptedWorkAgain(t *testing.T) {
	needsRealKueue(t)
	files := func() map[string]string {
		return map[string]string{
			"jobs.csv": "name,queue,submitted,duration,pods,gpu,priority\nborrower,b,0,10h,2,8,\nowner,a,2.5h,1h,1,8,-1\nurgent,a,3h,15m,1,8,high\n",
			"new.yaml": plainFlavor + teamQueues("a", 8, "cohortName: c, preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}") +
				teamQueues("b", 8, "cohortName: c") + "---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: high}, value: 10}",
		}
	}
	for name, test := range map[string]struct {
		args         []string
		finish, lost float64
	}{
		"from nothing, with pods":       {finish: 13.5, lost: 2.5},
		"from a checkpoint, quota only": {args: []string{"--quota-only", "--checkpoint=1h"}, finish: 11.5, lost: 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			got := replayOf(t, 0, files(), test.args...)
			assert.InDelta(t, 0, got.jobs["owner"].wait, slack)
			assert.InDelta(t, 0, got.jobs["urgent"].wait, slack, "it borrows what the evicted job has left")
			assert.InDelta(t, test.finish*3600, got.jobs["borrower"].finish, 2*slack)
			assert.Equal(t, []int{1, 0}, []int{got.jobs["borrower"].evictions, got.jobs["owner"].evictions})
			borrower := got.Queues[1]
			assert.Equal(t, 1, borrower.Preemptions)
			assert.InDelta(t, 16*test.lost, borrower.LostGPUHours, 0.05)
			assert.InDelta(t, 8*(test.finish-1), borrower.Use[1].BorrowedHours, 0.05)
		})
	}
}

func TestReplayDoesNotPreemptAJobAtItsVeryEnd(t *testing.T) {
	needsRealKueue(t)
	got := replayOf(t, 0, map[string]string{
		"jobs.csv": "name,queue,submitted,duration,gpu,priority\nlow,a,0,1h,8,0\nhigh,a,1h,1h,8,1\n",
		"new.yaml": plainFlavor + teamQueues("a", 8, "preemption: {withinClusterQueue: LowerPriority}"),
	}, "--quota-only")
	assert.Zero(t, got.Total.Preemptions)
	assert.InDelta(t, 3600, got.jobs["low"].finish, slack)
}

func TestReplaySaysWhyJobsNeverStart(t *testing.T) {
	needsRealKueue(t)
	got := replayOf(t, 1, map[string]string{
		"jobs.csv": `name,queue,submitted,duration,gpu,memory
=SUM(A1),fine,0,60,1,
above-quota,strict,0,60,5,
behind,strict,1,60,1,
uncovered,fine,2,60,1,1Gi
no-node,wide,3,60,9,
no-pods,limited,4,60,2,
held,held,5,60,1,
`,
		"new.yaml": plainFlavor + teamQueues("fine", 1, "") + teamQueues("strict", 4, "queueingStrategy: StrictFIFO") + teamQueues("wide", 9, "") +
			teamQueues("held", 1, "stopPolicy: Hold") + teamQueues("limited", 2, "") +
			"---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: small, namespace: limited}, spec: {hard: {requests.nvidia.com/gpu: 1}}}",
	}, "--require=total.wait.longest < 60")
	reasons := map[string]string{}
	for _, stuck := range got.Total.Stuck {
		reasons[strings.Fields(stuck.Examples[0])[0]] = stuck.Reason
	}
	for name, want := range map[string]string{
		"above-quota": "insufficient quota for nvidia.com/gpu", "behind": "behind a job that cannot start", "uncovered": "memory unavailable",
		"no-node": "Insufficient nvidia.com/gpu", "no-pods": "exceeded quota: small", "held": "inactive",
	} {
		assert.Contains(t, reasons[name], want, name)
		assert.Equal(t, -1.0, got.jobs[name].wait, name)
	}
	assert.InDelta(t, 60, got.jobs["'=SUM(A1)"].finish, slack)
	assert.Contains(t, got.out, "holds: total.wait.longest < 60")
	assert.Contains(t, got.out, "FAILED total.neverStarted == 0\n  total.neverStarted is 6", "the one job that has started must not make the run green")
}

func TestReplayReportsWhatWasPlayedWhenInterrupted(t *testing.T) {
	needsRealKueue(t)
	dir := withQueues(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "long.csv"), []byte(testtrace.Days(1000)), 0o644))
	command := startInBackground(t, dir, "replay", "long.csv", "--queues=teams", "--nodes=nodes.yaml", "--quota-only", "--require=total.jobs > 0")
	command.waitFor(t, `at 202\d-\d\d-\d\d \d\d:\d\d, [1-9]\d* of 18000 jobs are done; about \w+ left`)
	assert.Equal(t, 2, command.interrupt())
	assert.Regexp(t, `(?s)speech/main .*the replay was interrupted`, command.seen.String())
	got := readReport(t, dir)
	assert.True(t, got.Interrupted)
	assert.Positive(t, got.Replay.Total.Finished)
	assert.Len(t, playedJobs(t, dir, "jobs.csv"), got.Replay.Total.Jobs)
	assert.Less(t, got.Replay.Total.Jobs, 18000)
	assert.Zero(t, got.Replay.Total.NeverStarted)
	assert.Empty(t, got.Replay.Requirements)
}
