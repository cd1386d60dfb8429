package node

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// Options configure the pods of one runner.
type Options struct {
	// PodIP and HostIP go into the status, unless they are empty.
	PodIP, HostIP string
	// Resize reserves a pod's new resources on its node, as Admissions.Resize does. If it is nil, the status has no resources, and pods cannot be resized.
	Resize func(pod *corev1.Pod) *Rejection
	// BackOff returns the delay before a restart, given the number of earlier restarts. The default is the kubelet's.
	BackOff func(restarts int32) time.Duration
}

// Pod drives one pod from its binding to its terminal phase. It is level-triggered: Sync may be called at any time, and never blocks.
type Pod struct {
	runner  Runner
	options Options
	// containers has the init containers, followed by the main ones. inits and mains are those two parts of it.
	containers, inits, mains []*container

	startTime time.Time
	prepared  bool
	// mountError is the last error of Prepare. It is kept so that the same error is not recorded twice.
	mountError string
	// killAt is the end of the grace period. It is zero until the pod begins to stop.
	killAt    time.Time
	rejection *Rejection
	// pendingResize says why the resources in the spec are not in effect, or is nil.
	pendingResize *Rejection
	finished      bool
}

// NewPod returns the life cycle of a pod that has just been bound to its node.
func NewPod(pod *corev1.Pod, runner Runner, options Options) *Pod {
	if options.BackOff == nil {
		options.BackOff = crashLoopBackOff
	}
	p := &Pod{runner: runner, options: options}
	for i := range pod.Spec.InitContainers {
		spec, role := &pod.Spec.InitContainers[i], initContainer
		if IsSidecar(spec) {
			role = sidecar
		}
		p.containers = append(p.containers, &container{pod: p, spec: spec, role: role, resources: spec.Resources})
	}
	for i := range pod.Spec.Containers {
		p.containers = append(p.containers, &container{pod: p, spec: &pod.Spec.Containers[i], role: mainContainer, resources: pod.Spec.Containers[i].Resources})
	}
	p.inits, p.mains = p.containers[:len(pod.Spec.InitContainers)], p.containers[len(pod.Spec.InitContainers):]
	return p
}

// IsSidecar reports whether an init container keeps running alongside the pod's other containers.
func IsSidecar(initContainer *corev1.Container) bool {
	return ptr.Deref(initContainer.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

// NeedsRemoval reports whether a terminating pod has reached a terminal phase, so that its kubelet must complete the deletion.
func NeedsRemoval(pod *corev1.Pod) bool {
	return capacity.Finished(pod) && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0
}

// Sync does all the work that is due now, given the pod's latest state. The caller then writes the status.
func (p *Pod) Sync(pod *corev1.Pod, now time.Time) Result {
	if capacity.Finished(pod) {
		// Another controller may have set the terminal phase.
		p.Abort()
	}
	if p.finished {
		return Result{}
	}
	t := &Tick{Now: now, Pod: pod}
	if p.startTime.IsZero() {
		p.startTime = now
	}
	for _, c := range p.containers {
		c.justExited = false
		c.observe(t)
	}
	if pod.DeletionTimestamp != nil {
		p.beginStop(t, ptr.Deref(pod.DeletionGracePeriodSeconds, 0))
	}
	if seconds := pod.Spec.ActiveDeadlineSeconds; seconds != nil && !p.isStopping() && !p.isDone(t) && t.Reached(after(p.startTime, *seconds)) {
		p.reject(t, corev1.EventTypeNormal, &Rejection{"DeadlineExceeded", "Pod was active on the node longer than the specified deadline"})
	}
	if !p.isStopping() && p.prepare(t) {
		p.resize(t)
		p.startContainers(t)
	}
	if p.isDone(t) {
		p.beginStop(t, gracePeriod(pod))
	}
	if p.isStopping() {
		p.stopContainers(t)
	}
	if p.finished {
		return Result{Events: t.result.Events}
	}
	return t.result
}

// Abort kills all containers at once. It is for a pod that is gone, and for a node that shuts down.
func (p *Pod) Abort() {
	if p.finished {
		return
	}
	for _, c := range p.containers {
		if c.run != nil {
			c.run.process.Kill()
		}
	}
	p.finished = true
	p.runner.Release()
}

func (p *Pod) prepare(t *Tick) bool {
	if !p.prepared {
		p.prepared = p.check(t, p.runner.Prepare(t), "FailedMount", &p.mountError)
	}
	return p.prepared
}

// check reports whether a call of the runner succeeded. It records an error as an event, unless the error is the same as *last.
func (p *Pod) check(t *Tick, err error, reason string, last *string) bool {
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		p.reject(t, corev1.EventTypeWarning, rejection)
		return false
	}
	if err == nil {
		*last = ""
		return true
	}
	if err.Error() != *last {
		*last = err.Error()
		t.warn(reason, *last)
	}
	t.result.Blocked = true
	return false
}

func (p *Pod) reject(t *Tick, eventType string, rejection *Rejection) {
	p.rejection = rejection
	t.record(eventType, rejection.Reason, rejection.Message)
	p.beginStop(t, gracePeriod(t.Pod))
}

// startContainers starts, in their order, the containers that are due. Each waits for the init containers before it.
func (p *Pod) startContainers(t *Tick) {
	for _, c := range p.containers {
		c.startIfDue(t)
		if p.isStopping() || c.blocksLaterContainers() {
			return
		}
	}
}

// isDone reports whether an init container has failed, or all main containers have exited, with no restart to come.
func (p *Pod) isDone(t *Tick) bool {
	hasFailed := func(c *container) bool { return c.hasEnded(t) && c.failed }
	willRun := func(c *container) bool { return !c.hasEnded(t) }
	return slices.ContainsFunc(p.inits, hasFailed) || !slices.ContainsFunc(p.mains, willRun)
}

func (p *Pod) isStopping() bool { return !p.killAt.IsZero() }

// beginStop starts a grace period. A later call can only shorten it.
func (p *Pod) beginStop(t *Tick, seconds int64) {
	if end := after(t.Now, seconds); !p.isStopping() || end.Before(p.killAt) {
		p.killAt = end
	}
}

// stopContainers runs all preStop hooks in parallel. A sidecar gets SIGTERM only when all containers after it have ended.
func (p *Pod) stopContainers(t *Tick) {
	laterOneRuns := false
	for _, c := range slices.Backward(p.containers) {
		c.stop(t, p.killAt, c.role != sidecar || !laterOneRuns)
		laterOneRuns = laterOneRuns || c.run != nil
	}
	if !laterOneRuns {
		p.finished = true
		p.runner.Release()
	}
}

func gracePeriod(pod *corev1.Pod) int64 {
	return ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
}
