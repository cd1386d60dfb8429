package replay

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// player holds the state of one replay. It acts only while the cluster is at rest, so a slow machine changes no result.
type player struct {
	*Result
	Options
	session   *engine.Session
	scheduler Scheduler
	// origin is the cluster's time of the first submission, and now is the offset of the latest rest.
	origin time.Time
	now    time.Duration

	changes changeLog
	// next is the index of the next job to submit. lastStamp is the creation timestamp of the one before.
	next      int
	lastStamp time.Time
	// unmanaged has the namespaces in which the scheduler has ignored a Job.
	unmanaged map[string]bool
	// live has the submitted jobs that are not done, by their index. active leaves out those that only wait in a queue, of which there can be very many.
	live, active map[int]*job
	backlog      backlog
	pace         pace
	// lastAdvance is when a job was last submitted, has finished, or has saved work.
	lastAdvance time.Duration
	// blocker is the job that holds up all admissions, or nil. blockedFor is the total time for which there was one.
	blocker    *job
	blockedFor time.Duration
	usages     map[string]Usage
	progress   *meter
}

func newPlayer(session *engine.Session, assigned *Assignment, options Options) *player {
	p := &player{
		Result: assigned.newResult(), Options: options, session: session, scheduler: assigned.scheduler,
		unmanaged: map[string]bool{}, live: map[int]*job{}, active: map[int]*job{}, backlog: backlog{}, usages: map[string]Usage{}, pace: pace{Timing: assigned.scheduler.Timing()},
	}
	p.ignoresNodes, p.progress = options.QuotaOnly || options.InventedNodes, newMeter(options.Label, len(p.jobs), p.dateOf(0))
	return p
}

// changeLog buffers the watched changes until the next rest.
type changeLog struct {
	mu      sync.Mutex
	changes []kube.Change
}

func (l *changeLog) add(change kube.Change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changes = append(l.changes, change)
}

func (l *changeLog) isEmpty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.changes) == 0
}

func (l *changeLog) take() (changes []kube.Change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changes, l.changes = l.changes, nil
	return changes
}

// play runs until all jobs are done, or nothing more can start.
func (p *player) play(ctx context.Context) error {
	for isAtRest := false; ; {
		if !isAtRest {
			if err := p.session.Settle(ctx); err != nil {
				return err
			}
		}
		// Drain the signal before the changes are taken, so that only a later change interrupts the skip.
		select {
		case <-p.session.Objects().Changed():
		default:
		}
		now := p.session.Now().Sub(p.origin)
		if p.blocker != nil {
			p.blockedFor += now - p.now
		}
		p.now = now
		acted, err := p.act(ctx)
		if err != nil {
			return err
		}
		p.progress.update(p.dateOf(max(p.now, 0)), p.next, p.next-len(p.live))
		if isAtRest = false; acted {
			continue
		}
		until := p.nextMoment()
		if until == never {
			return nil
		}
		if err := p.session.Skip(ctx, p.origin.Add(until)); err != nil {
			return err
		}
		// A change that has interrupted the skip may be followed by others.
		isAtRest = p.changes.isEmpty()
	}
}

// act follows the changes since the last rest, and then does the next thing that is due. It reports whether it has written to the cluster.
// Jobs end before others are submitted, because a job that ends at that very moment no longer takes room.
// That includes one which has started a few milliseconds late, and would otherwise be preempted just before its end.
func (p *player) act(ctx context.Context) (acted bool, _ error) {
	changed, err := p.observe()
	if err != nil {
		return false, err
	}
	var writes []func(context.Context) error
	for _, j := range changed {
		if err := p.checkQuickLoop(j); err != nil && p.next < len(p.jobs) {
			return false, err
		}
		if write := p.update(j); write != nil {
			writes = append(writes, write)
		}
	}
	for _, j := range p.active {
		if j.isRunning() && j.endsAt() <= p.now+precision/2 {
			writes = append(writes, p.finish(j))
		}
	}
	if len(writes) > 0 {
		return true, engine.InParallel(ctx, len(writes), func(ctx context.Context, i int) error { return writes[i](ctx) })
	}
	if p.next < len(p.jobs) && p.submitted(p.next) <= p.now {
		return true, p.submit(ctx)
	}
	return false, nil
}

// objectPrefix and a job's index make the name of its object. The trace's own name may not be unique, or valid in Kubernetes.
const objectPrefix = "job-"

// jobOf returns the live job to which an object belongs, or nil.
func (p *player) jobOf(object *kube.Object) *job {
	name := object.GetName()
	if owner := kube.OwnerOf(object); owner != nil {
		name = owner.Name
	}
	index, err := strconv.Atoi(strings.TrimPrefix(name, objectPrefix))
	if err != nil {
		return nil
	}
	return p.live[index]
}

// checkOwner returns an error if an object belongs to a live job only through another one. The job would otherwise seem never to start.
func (p *player) checkOwner(object *kube.Object) error {
	var index int
	if owner := kube.OwnerOf(object); owner != nil {
		if _, err := fmt.Sscanf(owner.Name, objectPrefix+"%d-", &index); err == nil && p.live[index] != nil {
			return fmt.Errorf("the %s is owned by the %s %s, and a replay follows only what the objects in submit own directly", kube.Describe(object), owner.Kind, owner.Name)
		}
	}
	return nil
}

// maxLead limits how far a creation timestamp can be ahead of the clock. Past that, the scheduler picks its own order for jobs of the same second.
const maxLead = 10 * time.Minute

// submit submits the next job, and waits until the scheduler has seen it.
func (p *player) submit(ctx context.Context) error {
	index := p.next
	p.next++
	queue := p.outcomes[index].queue
	if p.outcomes[index].reason != "" {
		return nil
	}
	// Schedulers order jobs by their timestamp, and those of the same second at random. With a second for each job, every run has the trace's order.
	second := p.session.Now().Truncate(time.Second)
	lead := min(max(p.lastStamp.Sub(second)+time.Second, 0), maxLead)
	p.lastStamp = second.Add(lead)
	defer clock.StampAhead(ctx, lead)()
	submitted := Submission{Name: objectPrefix + strconv.Itoa(index), Namespace: p.jobs[index].Namespace, Queue: queue, Shape: p.jobs[index].Shape}
	created, err := p.create(ctx, submitted)
	if kube.IsRefusal(err) {
		p.outcomes[index].reason = "it was refused: " + withoutNames(err.Error())
		return p.session.Delete(ctx, created...)
	} else if err != nil {
		return fmt.Errorf("%s: submitting the job: %w", p.jobs[index].At, err)
	}
	j, namespace := p.track(index, submitted, created), created[0].GetNamespace()
	hasStatus := func(object *kube.Object) bool { return object.GroupVersionKind() == p.scheduler.StatusKind() }
	if slices.ContainsFunc(created, hasStatus) || p.unmanaged[namespace] {
		return nil
	}
	// The scheduler makes its own object for a Job, and that one needs the timestamp. It can take a moment, as when it first reads a kind.
	isMade, err := p.session.Wait(ctx, 5*time.Second, func() string { return "submitting a job" }, func() (bool, error) {
		return len(p.ownedBy(j, p.scheduler.StatusKind())) > 0, nil
	})
	p.unmanaged[namespace], p.lastStamp = !isMade, p.session.Now().Truncate(time.Second).Add(lead)
	return err
}

// create creates a job's objects in their order. After an error, it returns those that exist.
func (p *player) create(ctx context.Context, job Submission) (created []*kube.Object, _ error) {
	objects, err := p.scheduler.ObjectsOf(ctx, p.session, job)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if object, err = p.session.Create(ctx, object); err != nil {
			return created, err
		}
		created = append(created, object)
	}
	return created, nil
}

// nextMoment returns when the player must look at the cluster again. It returns never once nothing more can start.
func (p *player) nextMoment() time.Duration {
	next, jobs := never, needs{attempts: p.backlog.attempts()}
	// canAdvance is set if a job that has a next moment is not in an endless loop.
	canAdvance := p.next < len(p.jobs)
	if canAdvance {
		next = p.submitted(p.next)
	}
	for _, j := range p.active {
		jobs.betweenStates = jobs.betweenStates || j.isBetweenStates()
		jobs.unschedulable = jobs.unschedulable || j.unschedulable != ""
		jobs.queuedForNodes = jobs.queuedForNodes || j.status.WaitsForNodes
		own := never
		if j.isRunning() {
			own = j.endsAt()
		}
		if timer := j.status.Timer.Sub(p.origin) + margin; !j.status.Timer.IsZero() && timer > p.now {
			own = earlier(own, timer)
		}
		next, canAdvance = earlier(next, own), canAdvance || own != never && p.fruitless(j) < maxFruitless
	}
	if next != never && !canAdvance {
		return never
	}
	if next != never && jobs.attempts > 0 {
		next = earlier(next, p.pace.nextReorder(p.now))
	}
	return earlier(next, p.pace.next(p.now, jobs))
}
