package replay

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// configured is a scheduler that only has a configuration. The tests in package selftest play traces on real Kueue.
type configured struct {
	Scheduler
	queues []*Queue
}

func (c configured) Queues() []*Queue        { return c.queues }
func (configured) PriorityClasses() []string { return []string{"high"} }

var gpu = Resource{Flavor: "f", Name: "nvidia.com/gpu"}

// withQueues takes queues as NAMESPACE/NAME/POOL. Each pool has 4 GPUs.
func withQueues(queues ...string) Scheduler {
	pools := map[string]*Pool{}
	return configured{queues: lists.Map(queues, func(text string) *Queue {
		parts := strings.Split(text, "/")
		if pools[parts[2]] == nil {
			pools[parts[2]] = &Pool{Name: parts[2], Quota: Usage{gpu: 4}}
		}
		return &Queue{Namespace: parts[0], Name: parts[1], Pool: pools[parts[2]]}
	})}
}

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func jobIn(namespace, queue string) trace.Job {
	return trace.Job{At: yamlfile.Pos{File: "t", Line: 2}, Name: "j", Namespace: namespace, Queue: queue, Submitted: monday, Shape: &trace.Shape{Pods: 1}}
}

func TestAssignToQueuesWithoutANamespace(t *testing.T) {
	scheduler := withQueues("/vision/vision", "/night/night", "/default/default")
	for from, want := range map[string]string{"vision/Night": "night", "vision/main": "vision", "vision/default": "vision", "lab/default": "default"} {
		namespace, queue, _ := strings.Cut(from, "/")
		assigned, notes, err := Assign([]trace.Job{jobIn(namespace, queue)}, nil, scheduler)
		require.NoError(t, err)
		assert.Equal(t, want, assigned[0].newResult().queueName(0), from)
		assert.Equal(t, from == "vision/default", len(notes) == 1, from)
	}
	for _, namespace := range []string{"lab", "default"} {
		_, _, err := Assign([]trace.Job{jobIn(namespace, "vison")}, nil, scheduler)
		assert.ErrorContains(t, err, `the configuration has no queue "`+namespace+`/vison"`)
	}
}

func TestASchedulerThatRewritesItsReasonsDoesNotHoldTheClock(t *testing.T) {
	p, stops := &pace{Timing: Timing{Cycle: time.Second, TriesNodesAtRandom: true}}, 0
	p.jobChanged(0, true)
	last := time.Duration(0)
	for now := p.next(0, needs{attempts: 1}); now != never; now = p.next(now, needs{attempts: 1}) {
		last, stops = now, stops+1
		require.Less(t, stops, 50)
		p.waitingJobChanged(now, true)
	}
	assert.Greater(t, last, longestBackOff, "a later attempt may still succeed")
}

func TestAssign(t *testing.T) {
	scheduler := withQueues("lab/main/big", "lab/night/big", "vision/main/eyes", "night/batch/dark")
	slurm := jobIn("vision", "gpu")
	slurm.FromSlurm = true
	for name, test := range map[string]struct {
		job           trace.Job
		mapping       []string
		want, wantErr string
	}{
		"exact":                    {job: jobIn("Lab", "MAIN"), want: "lab/main"},
		"only a namespace":         {job: jobIn("vision", ""), want: "vision/main"},
		"only a queue":             {job: jobIn("", "night"), want: "lab/night"},
		"a namespace like a queue": {job: jobIn("night", ""), want: "night/batch"},
		"a word for two":           {job: jobIn("x", ""), mapping: []string{"x=night"}, wantErr: `"night" can mean lab/night or night/batch`},
		"a pool":                   {job: jobIn("", "eyes"), want: "vision/main"},
		"an account":               {job: slurm, want: "vision/main"},
		"a mapped account":         {job: jobIn("Physics", "gpu"), mapping: []string{"physics=lab/night", "gpu=eyes", "*=eyes"}, want: "lab/night"},
		"a mapped pair":            {job: jobIn("physics", "gpu"), mapping: []string{"physics=lab/night", "physics/gpu=eyes"}, want: "vision/main"},
		"all others":               {job: jobIn("x", "y"), mapping: []string{"*=lab/main"}, want: "lab/main"},
		"a misspelled queue":       {job: jobIn("vision", "mian"), wantErr: `t:2: the configuration has no queue "vision/mian"; name its queue with --map "vision/mian=QUEUE" (did you mean "vision/main"?)`},
		"two candidates":           {job: jobIn("", "main"), wantErr: `"main" can mean lab/main or vision/main`},
		"a misspelled mapping":     {job: jobIn("x", ""), mapping: []string{"x=lab/nihgt"}, wantErr: `no queue "lab/nihgt"; see --map (did you mean "lab/night"?)`},
		"no namespace, no queue":   {job: jobIn("", ""), wantErr: "the job has no namespace and no queue"},
	} {
		t.Run(name, func(t *testing.T) {
			mapping, err := ParseMapping(test.mapping)
			require.NoError(t, err)
			assigned, notes, err := Assign([]trace.Job{test.job}, mapping, scheduler)
			if test.wantErr != "" {
				assert.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, assigned[0].newResult().queueName(0))
			assert.Len(t, notes, max(len(test.mapping)-1, 0), "each unused entry is named")
		})
	}
	for _, values := range [][]string{{"a"}, {"=b"}, {"a=b,c=d"}, {"a=b", "A=c"}} {
		_, err := ParseMapping(values)
		assert.Error(t, err, values)
	}

	assigned, _, err := Assign([]trace.Job{jobIn("lab", "night")}, nil, withQueues("lab/main/big"), scheduler)
	require.NoError(t, err, "one of the two configurations has the queue")
	assert.Equal(t, `the configuration has no queue "lab/night"`, assigned[0].newResult().outcomes[0].reason)
}

// run is a job that was submitted at the start, and has run once. A negative wait means that it never started.
type run struct {
	namespace      string
	gpus           int64
	wait, duration time.Duration
}

func assignmentOf(t require.TestingT, runs []run) *Assignment {
	jobs := lists.Map(runs, func(each run) trace.Job {
		job := jobIn(each.namespace, "main")
		job.Requests = capacity.Amounts{trace.GPU: each.gpus}
		return job
	})
	assigned, _, err := Assign(jobs, nil, withQueues("a/main/p", "b/main/p", "idle/main/q"))
	require.NoError(t, err)
	return assigned[0]
}

func resultOf(t require.TestingT, runs ...run) *Result {
	r := assignmentOf(t, runs).newResult()
	r.isComplete = true
	for i, each := range runs {
		if o := &r.outcomes[i]; each.wait < 0 {
			o.reason = "too large"
		} else {
			o.started, o.finished, r.end = each.wait, each.wait+each.duration, max(r.end, each.wait+each.duration)
			r.spans = append(r.spans, span{job: i, to: o.started}, span{job: i, from: o.started, to: o.finished, usage: Usage{gpu: each.gpus}})
		}
	}
	return r
}

func TestFigures(t *testing.T) {
	r := resultOf(t, run{"a", 4, 0, 2 * time.Hour}, run{"b", 2, time.Hour, 3 * time.Hour}, run{"a", 1, 3 * time.Hour, time.Hour}, run{"a", 9, -1, 0})
	r.outcomes[1].forNodes, r.outcomes[1].preemptions, r.outcomes[1].evictions, r.outcomes[1].lost = 10*time.Minute, 1, 2, 90*time.Minute
	r.jobs[1].Started = monday.Add(50 * time.Minute)
	f := r.Figures()

	assert.Equal(t, &report.Waits{Mean: 4800, Median: 3600, P95: 10800, Longest: 10800}, f.Total.Wait)
	assert.Equal(t, []int{4, 3, 1, 2, 1}, []int{f.Total.Jobs, f.Total.Finished, f.Total.NeverStarted, f.Total.Evictions, f.Total.Preemptions})
	assert.Equal(t, []report.Stuck{{Reason: "too large", Jobs: 1, Examples: []string{"j (t:2)"}}}, f.Queues[0].Stuck)
	b := f.Queues[1]
	assert.Equal(t, []float64{3000, 600, 3, 3000, 600}, []float64{b.QuotaWait.Mean, b.NodeWait.Mean, b.LostGPUHours, b.Recorded.Real.Mean, b.Recorded.Difference.Mean})
	assert.Nil(t, f.Queues[2].Wait, "a queue without jobs has no wait, and not one of zero")
	assert.Equal(t, []report.Use{{Flavor: "f", Resource: "nvidia.com/gpu", Quota: 4, Mean: 3.75, Peak: 6, Hours: 15, BorrowedHours: 2, PeakBorrowed: 2}}, f.ClusterQueues[0].Use)
	assert.Equal(t, []string{"1 GPU [0 0 0 1 0 0 0]", "2 GPUs [0 0 1 0 0 0 0]", "3 to 4 GPUs [1 0 0 0 0 0 0]", "9 to 16 GPUs [0 0 0 0 0 0 1]"},
		lists.Map(f.Sizes, func(s report.SizeFigures) string { return fmt.Sprint(s.Size, " ", s.Counts) }))
	assert.Equal(t, report.JobResult{
		Name: "j", Namespace: "b", Queue: "main", Submitted: monday, Started: monday.Add(time.Hour), Finished: monday.Add(4 * time.Hour), Evictions: 2,
	}, slices.Collect(f.Jobs)[1])
}

func TestTheChartsHoldAllUseAndAllWaits(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		seconds := rapid.Map(rapid.IntRange(1, 1e6), func(count int) time.Duration { return time.Duration(count) * time.Second })
		runs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) run {
			return run{"a", rapid.Int64Range(1, 8).Draw(t, "gpus"), seconds.Draw(t, "wait"), seconds.Draw(t, "duration")}
		}), 1, 30).Draw(t, "runs")
		r := resultOf(t, runs...)
		pool := r.Figures().ClusterQueues[0]
		held := lists.Sum(runs, func(each run) time.Duration { return time.Duration(each.gpus) * each.duration })
		assert.InDelta(t, held.Hours(), pool.Use[0].Hours, 0.001)
		for i, want := range []time.Duration{held, lists.Sum(runs, func(each run) time.Duration { return each.wait })} {
			mean := 0.0
			for _, value := range pool.Series[i].Values {
				mean += value / seriesLength
			}
			assert.InDelta(t, want.Hours()/r.end.Hours(), mean, 0.001)
		}
	})
}

func TestThePageDoesNotGrowWithTheJobs(t *testing.T) {
	random, runs := rand.New(rand.NewPCG(1, 1)), make([]run, 100_000)
	for i := range runs {
		runs[i] = run{[]string{"a", "b"}[i%2], 1 << random.IntN(8), time.Duration(random.Int64N(int64(720 * time.Hour))), time.Duration(random.Int64N(int64(time.Hour)))}
	}
	dir := t.TempDir()
	require.NoError(t, report.Report{Replay: &report.Replay{Figures: resultOf(t, runs...).Figures()}}.Write(dir))
	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	require.NoError(t, err)
	assert.Equal(t, 6, strings.Count(string(page), "<svg"), "the pool and its two queues have two plots each")
	assert.Less(t, len(page), 50<<10)
	table, err := os.ReadFile(filepath.Join(dir, "jobs.csv"))
	require.NoError(t, err)
	assert.Equal(t, len(runs)+1, strings.Count(string(table), "\n"))
}

func TestCompare(t *testing.T) {
	const hour = time.Hour
	for name, test := range map[string]struct {
		old, now []run
		want     report.Effect
	}{
		"shorter":                    {[]run{{"a", 1, 2 * hour, hour}}, []run{{"a", 1, hour, hour}}, report.Gains},
		"within the noise":           {[]run{{"a", 1, 0, hour}}, []run{{"a", 1, 3 * time.Second, hour}}, report.Same},
		"finishes later":             {[]run{{"a", 1, 0, hour}}, []run{{"a", 1, 0, 2 * hour}}, report.Loses},
		"starts sooner, ends later":  {[]run{{"a", 1, hour, hour}}, []run{{"a", 1, 0, 5 * hour}}, report.Mixed},
		"its worst job never starts": {[]run{{"a", 1, hour, hour}, {"a", 9, 9 * hour, hour}}, []run{{"a", 1, 0, hour}, {"a", 9, -1, 0}}, report.Loses},
		"it starts at last":          {[]run{{"a", 9, -1, 0}}, []run{{"a", 9, 9 * hour, hour}}, report.Gains},
	} {
		t.Run(name, func(t *testing.T) {
			changes := Compare(resultOf(t, test.old...), resultOf(t, test.now...))
			require.Len(t, changes, 1)
			assert.Equal(t, test.want, changes[0].Effect)
		})
	}
}

func TestRequirements(t *testing.T) {
	runs := []run{{"a", 1, time.Hour, time.Hour}, {"b", 9, -1, 0}}
	figures := &report.Replay{Figures: resultOf(t, runs...).Figures()}
	const allowed = " && total.neverStarted < 2"
	for source, want := range map[string]string{
		`queues["a/main"].wait.p95 <= 3600` + allowed:              "",
		`clusterQueues.p.use[0].peak == 1` + allowed:               "",
		`total.wait.mean < 60` + allowed:                           "total.wait.mean is 3600",
		`queues.all(name, q, q.wait.mean < 1e9)` + allowed:         "it has no value",
		`queues.all(name, q, q.jobs > 1)` + allowed:                "a/main",
		`total.wait.mean < 1e9`:                                    "total.neverStarted is 1",
		`queues["b/main"].neverStarted < 2 && total.wait.mean > 0`: "",
	} {
		t.Run(source, func(t *testing.T) {
			requirements, err := CompileRequirements([]string{source}, assignmentOf(t, runs), nil)
			require.NoError(t, err)
			failures := strings.Join(lists.Map(requirements.Check(figures), func(r report.Requirement) string { return r.Failure }), "")
			assert.Contains(t, failures, want)
			assert.Equal(t, want == "", failures == "", failures)
		})
	}
	for source, want := range map[string]string{
		`total.wait.men < 1`:               "no such key: men",
		`queues["c/main"].jobs > 0`:        "no such key: c/main",
		`queues["idle/main"].jobs >= 0`:    "no such key: idle/main",
		`total.wait.mean < duration("1h")`: "no such overload",
		`total.jobs`:                       "neither true nor false",
		`old.total.jobs > 0`:               "without --against",
		`1 < 2`:                            "uses none of the figures",
		`total.jobs >`:                     "bad expression",
	} {
		_, err := CompileRequirements([]string{source}, assignmentOf(t, runs), nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyAQuickLoopOfEvictionsIsAnError(t *testing.T) {
	for name, test := range map[string]struct {
		evictions int
		interval  time.Duration
		// advances has another job get further before each eviction.
		advances, isLoop bool
	}{
		"every second":              {evictions: 100, interval: time.Second, isLoop: true},
		"not yet often enough":      {evictions: 99, interval: time.Second},
		"after each timeout":        {evictions: 100, interval: 30 * time.Minute},
		"while other jobs progress": {evictions: 100, interval: time.Second, advances: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := &player{Result: assignmentOf(t, []run{{namespace: "a"}}).newResult()}
			j := &job{outcome: &p.outcomes[0], runningSince: never}
			for range test.evictions {
				if p.now += test.interval; test.advances {
					p.lastAdvance = p.now
				}
				p.interrupt(j, true)
			}
			if err := p.checkQuickLoop(j); test.isLoop {
				assert.ErrorContains(t, err, "t:2: the scheduler is in a loop at 2026-03-02 00:01:40: it has evicted this job 100 times")
			} else {
				assert.NoError(t, err)
			}
		})
	}
}

func TestPace(t *testing.T) {
	const cycle, ms = 10 * time.Millisecond, time.Millisecond
	for name, test := range map[string]struct {
		event func(*pace)
		jobs  needs
		want  []time.Duration
	}{
		"nothing waits":      {func(p *pace) { p.quotaFreed(0) }, needs{}, nil},
		"a job is submitted": {func(p *pace) { p.jobChanged(0, false) }, needs{attempts: 50}, []time.Duration{cycle, 2 * cycle}},
		"pods have changed":  {func(p *pace) { p.jobChanged(0, true) }, needs{}, []time.Duration{1005 * ms}},
		"quota is free":      {func(p *pace) { p.quotaFreed(0) }, needs{attempts: 2}, []time.Duration{cycle, 2 * cycle, 1005 * ms, 1015 * ms, 1025 * ms, 1035 * ms, 1045 * ms}},
	} {
		t.Run(name, func(t *testing.T) {
			p := &pace{Timing: Timing{Cycle: cycle, Retry: time.Second}}
			test.event(p)
			var moments []time.Duration
			for now := p.next(0, test.jobs); now != never; now = p.next(now, test.jobs) {
				moments = append(moments, now)
			}
			assert.Equal(t, test.want, moments)
		})
	}
}
