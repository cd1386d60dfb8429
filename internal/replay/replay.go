// Package replay plays the jobs of a trace on a real scheduler, and works out who has waited how long.
//
// It submits each job at its time, and ends it after its duration. All else is the scheduler's decision. The package names no scheduler.
package replay

import (
	"context"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// Options say how a trace is played.
type Options struct {
	// QuotaOnly plays the jobs without pods. A job then runs as soon as it is admitted.
	QuotaOnly bool
	// InventedNodes is set if the nodes are not the user's.
	InventedNodes bool
	// Checkpoint, if not zero, is how often a running job saves its work.
	Checkpoint time.Duration
	// Label begins each progress message.
	Label string
}

// never is the offset of something that has not happened.
const never = time.Duration(-1)

// Result is what has become of a trace's jobs. Its times are offsets from the first submission.
type Result struct {
	jobs     []trace.Job
	queues   []*Queue
	outcomes []outcome
	spans    []span
	// end is how far the trace was played. isComplete is not set if it was interrupted there.
	end          time.Duration
	isComplete   bool
	ignoresNodes bool
}

// outcome is the result for the job at the same index.
type outcome struct {
	// queue is nil if the configuration has none for the job.
	queue *Queue
	// started is when the job first ran. forNodes is the part of the time until then in which it has waited for nodes.
	started, finished, forNodes time.Duration
	evictions, preemptions      int
	// lost is the running time that preemptions have undone.
	lost time.Duration
	// reason says why the job has not started or not finished.
	reason string
}

// span is a time in which a job has held quota or, if usage is nil, has waited to run.
type span struct {
	job      int
	from, to time.Duration
	usage    Usage
}

// Play plays an assignment on a cluster that has its configuration. If the context ends, it returns what it has played so far together with the error.
func Play(ctx context.Context, session *engine.Session, assigned *Assignment, options Options) (*Result, error) {
	p := newPlayer(session, assigned, options)
	scopes := []kube.Scope{{Kind: p.scheduler.StatusKind()}}
	if !options.QuotaOnly {
		scopes = append(scopes, kube.Scope{Kind: kube.Pod, Labels: "!" + kube.ControllerLabel})
	}
	defer session.Objects().Subscribe(nil, p.changes.add)()
	if err := session.Watch(ctx, scopes...); err != nil {
		return nil, err
	}
	if err := p.scheduler.Prepare(ctx, session); err != nil {
		return nil, err
	}
	// Start on a whole second, so that the scheduler's timestamps are rounded as those of the trace were.
	p.origin = session.Now().Truncate(time.Second).Add(time.Second)
	defer progress.Waiting(p.progress.String)()
	err := p.play(ctx)
	if err == nil {
		err = p.explainUnfinished(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	p.close(err == nil)
	return p.Result, err
}

// submitted returns the offset of a job's submission.
func (r *Result) submitted(job int) time.Duration {
	return r.jobs[job].Submitted.Sub(r.jobs[0].Submitted)
}

// dateOf converts an offset to the trace's time.
func (r *Result) dateOf(offset time.Duration) time.Time { return r.jobs[0].Submitted.Add(offset) }
