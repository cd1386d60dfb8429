package replay

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// precision is what waits are rounded to. Below it, they only show how the clock has crept on while the controllers worked.
const precision = 100 * time.Millisecond

// group is some of the jobs, with their spans.
type group struct {
	name  string
	pool  *Pool
	jobs  []int
	spans []*span
}

// Figures sums up the result.
func (r *Result) Figures() report.Figures {
	total, queues, pools := &group{name: "all"}, map[string]*group{}, map[string]*group{}
	for _, queue := range r.queues {
		queues[queue.String()], pools[queue.Pool.Name] = &group{name: queue.String(), pool: queue.Pool}, &group{name: queue.Pool.Name, pool: queue.Pool}
	}
	groupsOf := func(job int) []*group {
		name := r.queueName(job)
		if queue := r.outcomes[job].queue; queue != nil {
			return []*group{total, queues[name], pools[queue.Pool.Name]}
		}
		queues[name] = cmp.Or(queues[name], &group{name: name})
		return []*group{total, queues[name]}
	}
	for job := range r.outcomes {
		for _, g := range groupsOf(job) {
			g.jobs = append(g.jobs, job)
		}
	}
	for i := range r.spans {
		for _, g := range groupsOf(r.spans[i].job)[1:] {
			g.spans = append(g.spans, &r.spans[i])
		}
	}
	figures := report.Figures{From: r.dateOf(0), To: r.dateOf(r.end.Round(precision)), Total: r.figuresOf(total), Sizes: r.sizes(), Jobs: r.rows}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		each := r.figuresOf(queues[name])
		each.ClusterQueue = cmp.Or(queues[name].pool, &Pool{}).Name
		figures.Queues = append(figures.Queues, each)
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		figures.ClusterQueues = append(figures.ClusterQueues, r.figuresOf(pools[name]))
	}
	return figures
}

// queueName returns the name of a job's queue. If the configuration has none for it, that is the name in the trace.
func (r *Result) queueName(job int) string {
	if queue := r.outcomes[job].queue; queue != nil {
		return queue.String()
	}
	return originOf(&r.jobs[job]).String()
}

// since returns the time from a job's submission to an offset.
func (r *Result) since(job int, offset time.Duration) time.Duration {
	return (offset - r.submitted(job)).Round(precision)
}

func (r *Result) figuresOf(g *group) report.QueueFigures {
	f := report.QueueFigures{Name: g.name, Jobs: len(g.jobs), Stuck: r.stuckAmong(g.jobs), Recorded: r.recordedAmong(g.jobs), Use: []report.Use{}}
	var waits, forQuota, forNodes []time.Duration
	for _, job := range g.jobs {
		o := &r.outcomes[job]
		f.Evictions, f.Preemptions, f.LostGPUHours = f.Evictions+o.evictions, f.Preemptions+o.preemptions, f.LostGPUHours+r.lostGPUHours(job)
		if o.finished != never {
			f.Finished++
		}
		if o.started != never {
			wait := r.since(job, o.started)
			nodes := min(o.forNodes.Round(precision), wait)
			waits, forQuota, forNodes = append(waits, wait), append(forQuota, wait-nodes), append(forNodes, nodes)
		}
	}
	f.Started, f.Wait, f.QuotaWait, f.NodeWait, f.LostGPUHours = len(waits), waitsOf(waits), waitsOf(forQuota), waitsOf(forNodes), rounded(f.LostGPUHours)
	if r.ignoresNodes && f.NodeWait != nil && f.NodeWait.Longest == 0 {
		// That was not measured, and must not look like a wait of zero.
		f.NodeWait = nil
	}
	if r.isComplete {
		f.NeverStarted, f.NeverFinished = f.Jobs-f.Started, f.Started-f.Finished
	}
	if g.pool != nil {
		f.Use, f.Series = r.useOf(g)
	}
	return f
}

func rounded(number float64) float64 { return math.Round(number*1000) / 1000 }

// waitsOf sorts the waits. It returns nil if there are none. The percentile is the smallest wait that 95% of them do not exceed.
func waitsOf(waits []time.Duration) *report.Waits {
	count, sum := len(waits), 0.0
	if count == 0 {
		return nil
	}
	slices.Sort(waits)
	for _, wait := range waits {
		sum += wait.Seconds()
	}
	return &report.Waits{
		Mean: rounded(sum / float64(count)), Median: rounded((waits[(count-1)/2] + waits[count/2]).Seconds() / 2),
		P95: rounded(waits[(95*count+99)/100-1].Seconds()), Longest: rounded(waits[count-1].Seconds()),
	}
}

// gpusOf returns the GPUs of all of a job's pods.
func gpusOf(shape *trace.Shape) (count int64) {
	for name, amount := range shape.Requests {
		if name == trace.GPU || strings.HasSuffix(strings.ToLower(string(name)), "/gpu") {
			count += amount * shape.Pods
		}
	}
	return count
}

func (r *Result) lostGPUHours(job int) float64 {
	if r.outcomes[job].lost == 0 {
		return 0
	}
	return r.outcomes[job].lost.Hours() * float64(gpusOf(r.jobs[job].Shape))
}

// stuckAmong groups the jobs that are left by their reason, in the order of each reason's first job. That one often blocks the others.
func (r *Result) stuckAmong(jobs []int) []report.Stuck {
	const maxExamples = 3
	type key struct {
		reason  string
		started bool
	}
	all, indexes := []report.Stuck{}, map[key]int{}
	for _, job := range jobs {
		o := &r.outcomes[job]
		if !r.isComplete || o.finished != never {
			continue
		}
		k := key{o.reason, o.started != never}
		if _, isKnown := indexes[k]; !isKnown {
			indexes[k], all = len(all), append(all, report.Stuck{Reason: k.reason, Started: k.started})
		}
		stuck := &all[indexes[k]]
		if stuck.Jobs++; stuck.Jobs <= maxExamples {
			stuck.Examples = append(stuck.Examples, fmt.Sprintf("%s (%s)", r.jobs[job].Name, r.jobs[job].At))
		}
	}
	return all
}

func (r *Result) recordedAmong(jobs []int) *report.Recorded {
	jobs = lists.Filter(jobs, func(job int) bool { return !r.jobs[job].Started.IsZero() && r.outcomes[job].started != never })
	if len(jobs) == 0 {
		return nil
	}
	recorded := func(job int) time.Duration { return r.jobs[job].Started.Sub(r.jobs[job].Submitted) }
	replayed := func(job int) time.Duration { return r.since(job, r.outcomes[job].started) }
	return &report.Recorded{
		Jobs: len(jobs), Real: *waitsOf(lists.Map(jobs, recorded)), Replayed: *waitsOf(lists.Map(jobs, replayed)),
		Difference: *waitsOf(lists.Map(jobs, func(job int) time.Duration { return (replayed(job) - recorded(job)).Abs() })),
	}
}

// rows yields each job that was played.
func (r *Result) rows(yield func(report.JobResult) bool) {
	for i, o := range r.outcomes {
		job := &r.jobs[i]
		row := report.JobResult{Name: job.Name, Namespace: job.Namespace, Queue: job.Queue, Submitted: job.Submitted, Evictions: o.evictions}
		if o.queue != nil {
			row.Namespace, row.Queue = cmp.Or(o.queue.Namespace, job.Namespace), o.queue.Name
		}
		if o.started != never {
			row.Started = job.Submitted.Add(r.since(i, o.started))
		}
		if o.finished != never {
			row.Finished = job.Submitted.Add(r.since(i, o.finished))
		}
		if !yield(row) {
			return
		}
	}
}
