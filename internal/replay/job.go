package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// job is the state of a job that was submitted and is not done. Its times are offsets, or never.
type job struct {
	*outcome
	Submission
	index    int
	duration time.Duration
	// objects name the submitted objects. statusObject is the one that has the status, and is nil until the scheduler has made it.
	objects      []*kube.Object
	statusObject *kube.Object
	status       Status
	// waitingSince begins the current wait to run, and accountedUntil is how far that wait has been added to forNodes.
	waitingSince, accountedUntil time.Duration
	// blockedBefore is the player's blockedFor at accountedUntil.
	blockedBefore            time.Duration
	admittedAt, runningSince time.Duration
	// saved is the running time that has outlasted all interruptions.
	saved time.Duration
	// unschedulable is why the pods that do not run have no node. It is empty if the job has no such pods, or if some are still on their way.
	unschedulable string
	// lackedRoom is set if a pod has had no room since the last admission.
	lackedRoom bool
	// podPreempted is set if a scheduler has evicted a pod since the job last started. lostPod is set if that has been counted as an eviction.
	podPreempted, lostPod bool
	// isAhead is set while it counts as admitted because its pods run, and its status does not say so yet.
	isAhead bool
	// recentEvictions counts the evictions since countedFrom, which was the player's lastAdvance.
	recentEvictions int
	countedFrom     time.Duration
	// isSeen is set once the scheduler has reported on it.
	isQueued, isSeen bool
}

func (j *job) isAdmitted() bool { return j.status.Usage != nil }

func (j *job) isRunning() bool { return j.runningSince != never }

func (j *job) endsAt() time.Duration { return j.runningSince + j.duration - j.saved }

// isBetweenStates reports whether a controller still has work to do for the job, and may be waiting for a timer of its own.
func (j *job) isBetweenStates() bool {
	return j.statusObject == nil || j.status.Evicted || j.isAdmitted() && !j.isRunning() && j.unschedulable == ""
}

// track starts to follow a submitted job.
func (p *player) track(index int, submitted Submission, created []*kube.Object) *job {
	j := &job{
		outcome: &p.outcomes[index], Submission: submitted, index: index, duration: p.jobs[index].Duration,
		waitingSince: p.submitted(index), accountedUntil: p.now, blockedBefore: p.blockedFor, admittedAt: never, runningSince: never,
	}
	for _, object := range created {
		named := kube.NewObject(object.GroupVersionKind(), object.GetNamespace(), object.GetName())
		named.SetUID(object.GetUID())
		j.objects = append(j.objects, named)
	}
	p.live[index], p.lastAdvance = j, p.now
	p.file(j)
	return j
}

// ownedBy returns the watched objects that a job's objects own, of some kinds or of all.
func (p *player) ownedBy(j *job, kinds ...kube.Kind) []*kube.Object {
	return lists.FlatMap(j.objects, func(object *kube.Object) []*kube.Object { return p.session.Objects().Dependents(object, kinds...) })
}

// file puts a job into the sets that fit its state.
func (p *player) file(j *job) {
	isLive := p.live[j.index] != nil
	if isLive && (j.isAdmitted() || j.isBetweenStates() || !j.status.Timer.IsZero() || j.status.WaitsForNodes && p.pace.TriesNodesAtRandom) {
		p.active[j.index] = j
	} else {
		delete(p.active, j.index)
	}
	if isQueued := isLive && !j.isAdmitted() && j.finished == never; isQueued != j.isQueued {
		j.isQueued = isQueued
		p.backlog.count(j.queue.Pool, j.Shape, isQueued)
	}
}

// observe passes each status since the last rest to its job, so that no eviction is missed. It returns the jobs that have changed.
func (p *player) observe() ([]*job, error) {
	changed, changes := map[int]*job{}, p.changes.take()
	// Watches of different kinds are not ordered. The pods come first, because they can show why a status has changed.
	isPod := func(change kube.Change) bool { return change.Object.GroupVersionKind() == kube.Pod }
	for _, change := range append(lists.Filter(changes, isPod), slices.DeleteFunc(changes, isPod)...) {
		j := p.jobOf(change.Object)
		if j == nil {
			if err := p.checkOwner(change.Object); err != nil {
				return nil, err
			}
			continue
		}
		if changed[j.index] == nil {
			p.accountWait(j)
		}
		changed[j.index] = j
		if isPod(change) {
			j.podPreempted = j.podPreempted || quote.IsPreempted(change.Object)
			continue
		}
		status, err := p.scheduler.Status(change.Object, j.Submission)
		if err != nil {
			return nil, err
		}
		if change.Deleted {
			status = Status{Reason: status.Reason}
		}
		if j.statusObject = change.Object; j.isAhead && status.Requested != nil && !j.podPreempted {
			continue
		}
		j.isAhead = false
		p.setStatus(j, status)
	}
	return slices.Collect(maps.Values(changed)), nil
}

// accountWait adds the time since the job's last change to its wait for nodes, if that is what it has waited for.
func (p *player) accountWait(j *job) {
	switch {
	case j.started != never:
	case j.status.WaitsForNodes, j.lackedRoom && (j.isAdmitted() || j.status.BacksOff):
		j.forNodes += p.now - j.accountedUntil
	case !j.isAdmitted():
		j.forNodes += p.blockedFor - j.blockedBefore
	}
	j.accountedUntil, j.blockedBefore = p.now, p.blockedFor
}

func (p *player) setStatus(j *job, status Status) {
	old := j.status
	if j.status = status; status.BlocksAll {
		p.blocker = j
	} else if p.blocker == j {
		p.blocker = nil
	}
	switch {
	case old.Usage == nil && j.isAdmitted():
		j.admittedAt, j.reason, j.lackedRoom, j.lostPod = p.now, "", false, false
	case old.Usage != nil && !j.isAdmitted():
		j.unschedulable = ""
		p.addUsage(j, old.Usage)
		// A scheduler that evicts single pods may notice only later that the job no longer runs.
		if j.finished == never && (status.Evicted || !j.lostPod) {
			p.interrupt(j, status.Preempted || j.podPreempted && !j.lostPod)
		}
	}
	if (old.Usage != nil || old.Evicted) && !j.isAdmitted() {
		p.pace.quotaFreed(p.now)
	}
}

// addUsage ends the span in which a job has held quota. Jobs with the same usage share one map.
func (p *player) addUsage(j *job, usage Usage) {
	key := fmt.Sprint(usage)
	if p.usages[key] == nil {
		p.usages[key] = usage
	}
	p.spans = append(p.spans, span{job: j.index, from: j.admittedAt, to: p.now, usage: p.usages[key]})
}

// interrupt records an eviction, or the loss of a pod. The job keeps its work up to the last checkpoint.
func (p *player) interrupt(j *job, preempted bool) {
	j.evictions, j.podPreempted, j.isAhead = j.evictions+1, false, false
	if preempted {
		j.preemptions++
	}
	if j.isRunning() {
		done, kept := min(j.saved+p.now-j.runningSince, j.duration), time.Duration(0)
		if p.Checkpoint > 0 {
			kept = done.Truncate(p.Checkpoint)
		}
		if kept > j.saved {
			p.lastAdvance = p.now
		}
		if preempted {
			j.lost += done - kept
		}
		j.saved, j.runningSince, j.waitingSince = kept, never, p.now
	}
	j.recentEvictions, j.countedFrom = p.fruitless(j)+1, p.lastAdvance
}

// update brings a changed job up to date with the cluster at rest. It returns the write that the job needs next, or nil.
func (p *player) update(j *job) func(context.Context) error {
	defer p.file(j)
	if hasWaited := j.isQueued && j.isSeen; hasWaited && !j.isAdmitted() && !j.isBetweenStates() {
		p.pace.waitingJobChanged(p.now, !p.QuotaOnly)
	} else {
		p.pace.jobChanged(p.now, !p.QuotaOnly)
	}
	j.isSeen = true
	if j.status.Requested != nil && j.finished == never && p.runningPods(j) >= j.Pods {
		j.isAhead = true
		p.setStatus(j, Status{Usage: j.status.Requested})
	}
	switch {
	case j.finished != never && !j.isAdmitted():
		return p.remove(j)
	case j.finished != never:
	case j.status.Evicted && p.QuotaOnly:
		return func(ctx context.Context) error { return p.scheduler.Release(ctx, p.session, j.statusObject) }
	case j.isAdmitted():
		switch runs := p.QuotaOnly || p.allPodsRun(j); {
		case runs && !j.isRunning():
			p.start(j)
		case !runs && j.isRunning():
			// Only a scheduler removes a pod of an admitted job here, to make room for another.
			p.interrupt(j, true)
			j.lostPod = true
		}
	}
	return nil
}

func (p *player) start(j *job) {
	p.spans = append(p.spans, span{job: j.index, from: j.waitingSince, to: p.now})
	j.podPreempted, j.lostPod = false, false
	if j.runningSince = p.now; j.started == never {
		j.started = p.now
	}
}

// podsOf returns the job's pods that have neither ended nor been deleted.
func (p *player) podsOf(j *job) []*kube.Object {
	return slices.DeleteFunc(p.ownedBy(j, kube.Pod), func(pod *kube.Object) bool {
		return pod.GetDeletionTimestamp() != nil || phaseOf(pod) == corev1.PodSucceeded || phaseOf(pod) == corev1.PodFailed
	})
}

func phaseOf(pod *kube.Object) corev1.PodPhase {
	return corev1.PodPhase(kube.Field[string](pod, "status", "phase"))
}

func (p *player) runningPods(j *job) int64 {
	return int64(len(lists.Filter(p.podsOf(j), func(pod *kube.Object) bool { return phaseOf(pod) == corev1.PodRunning })))
}

// allPodsRun also updates j.unschedulable.
func (p *player) allPodsRun(j *job) bool {
	running, refused := p.runningPods(j), int64(0)
	for _, pod := range p.podsOf(j) {
		if reason := quote.Unschedulable(pod); reason != "" {
			refused, j.unschedulable = refused+1, reason
		}
	}
	if refused == 0 || running+refused < j.Pods {
		j.unschedulable = ""
	} else {
		j.reason, j.lackedRoom = "its pods have no room: "+j.unschedulable, true
	}
	return running >= j.Pods
}

// finish returns the write that ends a job which has run for its duration. A Job keeps its quota until its controller has seen the pods succeed.
func (p *player) finish(j *job) func(context.Context) error {
	j.finished, j.runningSince, p.lastAdvance = p.now, never, p.now
	if p.QuotaOnly {
		p.setStatus(j, Status{})
		return p.remove(j)
	}
	pods := p.podsOf(j)
	j.isAhead = false
	p.pace.podsEnded(p.now)
	return func(ctx context.Context) error {
		return engine.InParallel(ctx, len(pods), func(ctx context.Context, i int) error {
			return ctrlclient.IgnoreNotFound(p.session.Patch(ctx, pods[i], map[string]any{"status": map[string]any{"phase": string(corev1.PodSucceeded)}}))
		})
	}
}

// remove forgets a finished job, and returns the write that deletes its objects. So the cluster does not grow with the trace.
func (p *player) remove(j *job) func(context.Context) error {
	delete(p.live, j.index)
	p.file(j)
	// The cluster has no garbage collector. The submitted objects go first, so that no controller replaces what they own.
	owned := p.ownedBy(j)
	return func(ctx context.Context) error {
		if err := p.session.Delete(ctx, j.objects...); err != nil {
			return err
		}
		return p.session.Delete(ctx, owned...)
	}
}
