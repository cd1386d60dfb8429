package replay

import (
	"time"

	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// These are the timers of Kubernetes' own controllers.
const (
	// batchPeriod is how long the Job controller collects the changes of pods before it acts on them.
	batchPeriod = time.Second
	// podBackOff is how long the scheduler can hold back a pod after a node has got room.
	podBackOff = 11 * time.Second
	// longestBackOff covers the Job controller's longest delay, which is 10 minutes after a pod has failed.
	longestBackOff = 15 * time.Minute
)

// margin is added to a controller's timer, which was set a little later than the moment from which it is computed here.
const margin = 5 * time.Millisecond

// pace decides how far the clock may jump. The clock's own rule would take a hundred jumps from one event to the next, because it cannot know
// which of the controllers' timers matter. A replay does know: they matter only for a job that waits, and only shortly after something has changed.
type pace struct {
	Timing
	// cycles is how many more attempts the scheduler may need. Each takes a jump, because the scheduler pauses after a failed one.
	cycles int
	// nextCycle is when the pause after the latest attempt ends. A stop for another reason comes earlier, and brings no attempt.
	nextCycle time.Duration
	// retries are the moments at which the scheduler looks at all waiting work again. batches are those at which the Job controller acts. Both are sorted.
	retries, batches []time.Duration
	// lastChange is when a job last changed, and lastRoom is when a node last got room.
	lastChange, lastRoom, lastReorder time.Duration
	// lastEvent is the last change other than that of a job which goes on waiting. isRepeating is set once such changes no longer count.
	lastEvent   time.Duration
	isRepeating bool
}

// cyclesPerChange covers the attempt that a change sets off, and one that was already under way.
const cyclesPerChange = 2

// cyclesPerEvent is how many cycles a scheduler may need to take a job through its steps, such as enqueueing it and making room for it.
const cyclesPerEvent = 5

func (p *pace) jobChanged(now time.Duration, hasPods bool) {
	p.lastEvent, p.isRepeating = now, false
	p.waitingJobChanged(now, hasPods)
}

// waitingJobChanged is for a job that goes on waiting. A scheduler that tries nodes at random gives another reason after each attempt.
// If each of those earned more attempts, the clock would never jump.
func (p *pace) waitingJobChanged(now time.Duration, hasPods bool) {
	if p.isRepeating = p.TriesNodesAtRandom && now-p.lastEvent > cyclesPerEvent*p.Cycle; p.isRepeating {
		return
	}
	p.cycles, p.lastChange = p.cycles+cyclesPerChange, now
	if hasPods {
		p.batches = appendMoment(p.batches, now+batchPeriod+margin)
	}
}

func (p *pace) quotaFreed(now time.Duration) {
	p.cycles, p.lastChange, p.lastRoom = p.cycles+cyclesPerChange, now, now
	p.retries = appendMoment(p.retries, now+p.Retry+margin)
}

func (p *pace) podsEnded(now time.Duration) { p.lastChange, p.lastRoom = now, now }

// appendMoment adds a moment to a sorted list. It replaces the last one if the two are too close to be worth two jumps.
func appendMoment(moments []time.Duration, moment time.Duration) []time.Duration {
	if last := len(moments) - 1; last >= 0 && moment-moments[last] < margin {
		moments = moments[:last]
	}
	return append(moments, moment)
}

// dropPassed removes the moments up to now, and reports whether there were any.
func dropPassed(moments *[]time.Duration, now time.Duration) (dropped bool) {
	for len(*moments) > 0 && (*moments)[0] <= now {
		*moments, dropped = (*moments)[1:], true
	}
	return dropped
}

// needs is what the jobs need of the controllers.
type needs struct {
	// attempts is how many cycles it takes to try all queued jobs. It is zero if there is none.
	attempts int
	// betweenStates and unschedulable are set if a job is in that state.
	betweenStates, unschedulable bool
	// queuedForNodes is set if a job that is not admitted lacks only room on the nodes.
	queuedForNodes bool
}

// next returns the next moment at which a controller's timer can matter, or never.
func (p *pace) next(now time.Duration, jobs needs) time.Duration {
	dropPassed(&p.batches, now)
	if dropPassed(&p.retries, now) {
		p.cycles = jobs.attempts + cyclesPerChange
	}
	if p.cycles = min(p.cycles, jobs.attempts+cyclesPerChange); jobs.attempts == 0 {
		p.cycles, p.nextCycle = 0, never
	} else if p.cycles > 0 && p.nextCycle <= now {
		p.cycles, p.nextCycle = p.cycles-1, now+p.Cycle
	}
	next := never
	if p.nextCycle > now {
		next = p.nextCycle
	} else if jobs.attempts > 0 && len(p.retries) > 0 {
		next = p.retries[0]
	}
	if reaction := p.lastChange + p.React; now < reaction && p.React > 0 {
		next = earlier(next, reaction)
	}
	if len(p.batches) > 0 {
		next = earlier(next, p.batches[0])
	}
	if idle := now - p.lastChange; jobs.betweenStates && idle < longestBackOff {
		next = earlier(next, now+max(batchPeriod+margin, idle/4))
	}
	if idle := now - p.lastChange; (jobs.queuedForNodes && p.TriesNodesAtRandom || p.isRepeating) && idle < longestBackOff {
		next = earlier(next, now+max(p.Cycle, idle/2))
	}
	if idle := now - p.lastRoom; jobs.unschedulable && idle < podBackOff {
		next = earlier(next, now+max(batchPeriod+margin, idle/2))
	}
	return next
}

// nextReorder returns when the order of waiting jobs can next change by itself, or never. After each such moment, the scheduler gets to try the new first job.
func (p *pace) nextReorder(now time.Duration) time.Duration {
	if p.Reorder == 0 {
		return never
	}
	if now >= p.lastReorder+p.Reorder {
		p.cycles, p.lastReorder = p.cycles+cyclesPerChange, now
	}
	return p.lastReorder + p.Reorder
}

func earlier(a, b time.Duration) time.Duration {
	if a == never || b != never && b < a {
		return b
	}
	return a
}

// backlog counts the queued jobs of each pool.
type backlog map[*Pool]*poolBacklog

type poolBacklog struct {
	jobs   int
	shapes map[*trace.Shape]int
}

func (b backlog) count(pool *Pool, shape *trace.Shape, isQueued bool) {
	if b[pool] == nil {
		b[pool] = &poolBacklog{shapes: map[*trace.Shape]int{}}
	}
	counts, change := b[pool], -1
	if isQueued {
		change = 1
	}
	if counts.shapes[shape] += change; counts.shapes[shape] == 0 {
		delete(counts.shapes, shape)
	}
	if counts.jobs += change; counts.jobs == 0 {
		delete(b, pool)
	}
}

// attempts returns the largest number for any pool, because each cycle tries one job of every pool.
func (b backlog) attempts() (most int) {
	for pool, counts := range b {
		most = max(most, pool.Attempts(counts.jobs, len(counts.shapes)))
	}
	return most
}
