package replay

import (
	"context"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// Scheduler is all that a replay knows about the controller that admits work, with one configuration.
type Scheduler interface {
	Words() report.Words
	// Notes says what is assumed about the jobs.
	Notes() []string
	// Queues returns the queues to which jobs can be submitted, in the order of their names.
	Queues() []*Queue
	// PriorityClasses returns the names that a job can give as its priority.
	PriorityClasses() []string
	// Prepare is called before the first job, on a cluster that has the configuration. It returns once the queues take work.
	Prepare(ctx context.Context, session *engine.Session) error
	// ObjectsOf returns the objects that submit a job. Under QuotaOnly that is one which only takes quota. It may create a priority class.
	ObjectsOf(ctx context.Context, session *engine.Session, job Submission) ([]*kube.Object, error)
	// StatusKind is the kind that has a job's status. Such an object is a submitted one, or is controlled by one.
	StatusKind() kube.Kind
	Status(object *kube.Object, job Submission) (Status, error)
	// Release gives back the quota of an evicted object that has no Job, as the controller of a Job does once the pods have stopped.
	Release(ctx context.Context, session *engine.Session, object *kube.Object) error
	Timing() Timing
}

// Submission is a job of the trace, in its queue.
type Submission struct {
	// Name is that of its objects, and Namespace is what the trace says.
	Name, Namespace string
	Queue           *Queue
	*trace.Shape
}

// Queue is a queue to which a team submits jobs.
type Queue struct {
	// Namespace is empty if the queue takes work from any.
	Namespace, Name string
	Object          *kube.Object
	// Pool is never nil. It has no quota if the configuration lacks it.
	Pool *Pool
}

func (q *Queue) String() string { return path.Join(q.Namespace, q.Name) }

// Pool is the quota that one or more queues draw on.
type Pool struct {
	Name  string
	Quota Usage
	// Attempts returns how many cycles the scheduler needs at most to try all waiting jobs of the pool, given their number and how many shapes they have.
	Attempts func(jobs, shapes int) int
}

// Resource is one resource of one flavor. The flavor is empty if the scheduler has none.
type Resource struct {
	Flavor string
	Name   corev1.ResourceName
}

// Usage has amounts in the units of capacity.Amounts.
type Usage map[Resource]int64

// Status is what the scheduler says about a job.
type Status struct {
	// Usage is the quota that the job holds. It is nil unless the job is admitted, and becomes nil as soon as the job is evicted.
	Usage Usage
	// Requested, if not nil, is what a job that is not admitted holds once all its pods run. A scheduler that places pods may say so only in its next cycle.
	Requested Usage
	// Evicted is set from an eviction until the job's quota is free again. Preempted says whether other work was the cause.
	Evicted, Preempted bool
	// Reason says why the job is not admitted. WaitsForNodes is set if the cause is room on the nodes, and not quota.
	Reason        string
	WaitsForNodes bool
	// BacksOff is set while the job may not be admitted, because its pods did not all run after its last admission.
	BacksOff bool
	// BlocksAll is set if the job is next, and the scheduler admits none until the pods of admitted jobs run.
	BlocksAll bool
	// Timer is when the scheduler will act on the job even if nothing else happens, or zero.
	Timer time.Time
}

// Timing describes those timers of a scheduler that no object shows.
type Timing struct {
	// Cycle is the longest pause between two attempts to admit work.
	Cycle time.Duration
	// React, if not zero, is how long its controllers can wait before they act on a change. They must get that time before the next attempt.
	React time.Duration
	// Retry is how long the scheduler can take to look at waiting work again after quota has become free.
	Retry time.Duration
	// TriesNodesAtRandom is set if an attempt to make room on the nodes can fail, and a later one succeed although nothing has changed.
	TriesNodesAtRandom bool
	// Reorder, if not zero, is the interval at which the order of waiting work changes by itself.
	Reorder time.Duration
}
