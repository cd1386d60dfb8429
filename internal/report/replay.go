package report

import (
	"iter"
	"time"
)

// Replay holds the figures of the replay command. Times are in seconds. CPU is in cores, memory and storage in bytes, and devices by their count.
type Replay struct {
	Words
	QuotaOnly         bool    `json:"quotaOnly"`
	CheckpointSeconds float64 `json:"checkpointSeconds,omitempty"`
	Figures
	// Old has the figures of the old configuration, and Changes compares each queue's. Both are nil without --against.
	Old     *Figures      `json:"old,omitempty"`
	Changes []QueueChange `json:"changes,omitempty"`
	// OldScheduler is set if the old configuration is for another scheduler.
	OldScheduler string        `json:"oldScheduler,omitempty"`
	Requirements []Requirement `json:"requirements,omitempty"`
}

// Words are a scheduler's names for itself, for its queues, and for the pools of quota that they draw on.
type Words struct {
	Scheduler string `json:"scheduler"`
	Queue     string `json:"queueKind"`
	Pool      string `json:"poolKind"`
}

// Figures are the result of playing a trace on one configuration.
type Figures struct {
	// From and To are the time that was played, by the trace's clock.
	From          time.Time      `json:"from"`
	To            time.Time      `json:"to"`
	Total         QueueFigures   `json:"total"`
	Queues        []QueueFigures `json:"queues"`
	ClusterQueues []QueueFigures `json:"clusterQueues"`
	Sizes         []SizeFigures  `json:"sizes"`
	// Jobs yields the rows of jobs.csv.
	Jobs iter.Seq[JobResult] `json:"-"`
}

// QueueFigures are the figures of one queue, of one pool of quota, or of all jobs.
type QueueFigures struct {
	Name         string `json:"name"`
	ClusterQueue string `json:"clusterQueue,omitempty"`
	Jobs         int    `json:"jobs"`
	Started      int    `json:"started"`
	Finished     int    `json:"finished"`
	// NeverStarted and NeverFinished count the jobs that were left when nothing more could start. The second are those that had run before.
	NeverStarted  int `json:"neverStarted"`
	NeverFinished int `json:"neverFinished"`
	// Wait covers the jobs that have started, and is nil if there is none. QuotaWait and NodeWait are its two parts.
	// Without pods or without the user's nodes, NodeWait is nil unless a topology has made a job wait.
	Wait         *Waits  `json:"wait"`
	QuotaWait    *Waits  `json:"quotaWait"`
	NodeWait     *Waits  `json:"nodeWait"`
	Evictions    int     `json:"evictions"`
	Preemptions  int     `json:"preemptions"`
	LostGPUHours float64 `json:"lostGPUHours"`
	Use          []Use   `json:"use"`
	// Stuck has the reasons of the jobs that have never started or never finished.
	Stuck []Stuck `json:"stuck"`
	// Recorded is nil unless the trace has real start times.
	Recorded *Recorded `json:"recorded,omitempty"`
	// Series are for the charts.
	Series []Series `json:"-"`
}

// Waits sums up the waits of some jobs.
type Waits struct {
	Mean    float64 `json:"mean"`
	Median  float64 `json:"median"`
	P95     float64 `json:"p95"`
	Longest float64 `json:"longest"`
}

// Use is how much of one resource of one flavor the admitted jobs have held. For a queue, the quota is that of its pool.
type Use struct {
	Flavor   string  `json:"flavor"`
	Resource string  `json:"resource"`
	Quota    float64 `json:"quota"`
	// Mean is over the whole time that was played.
	Mean float64 `json:"mean"`
	Peak float64 `json:"peak"`
	// Hours is the amount multiplied by the time for which it was held.
	Hours float64 `json:"hours"`
	// BorrowedHours and PeakBorrowed count the use above the quota.
	BorrowedHours float64 `json:"borrowedHours"`
	PeakBorrowed  float64 `json:"peakBorrowed"`
}

// Stuck describes the jobs that are left for one reason.
type Stuck struct {
	Reason string `json:"reason" redact:"true"`
	// Started is set for jobs that ran, were evicted, and have never finished.
	Started bool `json:"started"`
	Jobs    int  `json:"jobs"`
	// Examples name the first few jobs, each with its position in the trace.
	Examples []string `json:"examples"`
}

// Recorded sets the real waits beside the replayed ones, for the jobs that have both.
type Recorded struct {
	Jobs     int   `json:"jobs"`
	Real     Waits `json:"real"`
	Replayed Waits `json:"replayed"`
	// Difference sums up how far each replayed start is from the real one, in either direction.
	Difference Waits `json:"difference"`
}

// Series is an amount over time. Each value is the mean over one of equal steps from From to To.
type Series struct {
	// Resource is empty for the number of waiting jobs.
	Resource string
	Quota    float64
	Values   []float64
}

// WaitClasses are the upper ends of the classes in SizeFigures.Counts.
var WaitClasses = []time.Duration{time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour}

// SizeFigures is the distribution of the waits of the jobs in one range of sizes.
type SizeFigures struct {
	Size string `json:"size"`
	Jobs int    `json:"jobs"`
	Wait *Waits `json:"wait"`
	// Counts has the jobs in each of WaitClasses, then those that waited longer, and then those that have not started.
	Counts []int `json:"counts"`
}

// JobResult is one row of jobs.csv. A time is zero for what has not happened.
type JobResult struct {
	Name, Namespace, Queue       string
	Submitted, Started, Finished time.Time
	Evictions                    int
}

// Effect says what a change of the configuration does to a queue.
type Effect string

// The effects.
const (
	Gains Effect = "gains"
	Loses Effect = "loses"
	// Mixed means that some figures get better and others worse.
	Mixed Effect = "mixed"
	Same  Effect = "same"
)

// QueueChange compares the same jobs in two configurations.
type QueueChange struct {
	Name   string `json:"name"`
	Effect Effect `json:"effect"`
	Jobs   int    `json:"jobs"`
	// Sooner and Later count the jobs whose start moves by more than a minute.
	Sooner int         `json:"sooner"`
	Later  int         `json:"later"`
	Old    ChangedSide `json:"old"`
	New    ChangedSide `json:"new"`
}

// ChangedSide has one configuration's figures in a QueueChange.
type ChangedSide struct {
	// Wait covers the jobs that start in both configurations. Turnaround runs from submission to finish, and covers those that finish in both.
	Wait       *Waits `json:"wait"`
	Turnaround *Waits `json:"turnaround"`
	// Stuck counts the jobs that never start or never finish.
	Stuck        int     `json:"stuck"`
	Preemptions  int     `json:"preemptions"`
	LostGPUHours float64 `json:"lostGPUHours"`
}

// Requirement is a condition on the figures, with its result.
type Requirement struct {
	Expression string `json:"expression" redact:"true"`
	// Failure is empty if the condition holds.
	Failure string `json:"failure,omitempty" redact:"true"`
}
