package node

import (
	"cmp"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

type role int

const (
	mainContainer role = iota
	initContainer
	sidecar
)

// container is one container of a pod, through all its restarts.
type container struct {
	pod  *Pod
	spec *corev1.Container
	role role
	// resources are those in effect. They differ from the pod's spec while a resize is pending.
	resources corev1.ResourceRequirements

	// run is nil unless the container is running.
	run    *run
	starts int32
	// configError says why the container cannot start at present.
	configError string
	// hasStarted is set once any run has passed its startup probe.
	hasStarted bool

	// last and beforeLast are the final states of the two latest runs. failed is set if the latest one did not succeed.
	last, beforeLast *corev1.ContainerStateTerminated
	failed           bool
	// justExited is set during the Sync in which the container exits, so that the status shows the exit before a restart.
	justExited bool
	// restartPending is set from the first Sync after the exit until the restart.
	restartPending bool
	// crashes counts the exits since the back-off was last reset.
	crashes   int32
	restartAt time.Time
}

// run is one execution of a container.
type run struct {
	process   Process
	startedAt time.Time
	// postStart and preStop are nil unless the hook is running.
	postStart, preStop           Attempt
	startup, readiness, liveness prober
	started, passesReadiness     bool
	ready                        bool
	// unhealthy is set if the run is being stopped for a restart: a probe or a hook has failed, or a resize requires it.
	unhealthy bool
	// killAt is zero until the run begins to stop.
	killAt     time.Time
	terminated bool
}

// backOffReset is how long a container must run for its back-off to be reset.
const backOffReset = 10 * time.Minute

// crashLoopBackOff returns a kubelet's delay before a restart. It is 0 at first, and then doubles from 10 seconds up to 5 minutes.
func crashLoopBackOff(restarts int32) time.Duration {
	if restarts == 0 {
		return 0
	}
	return min(10*time.Second<<min(restarts-1, 5), 5*time.Minute)
}

func (c *container) startIfDue(t *Tick) {
	if c.run != nil || c.hasEnded(t) {
		return
	}
	c.restartPending = !c.justExited && c.last != nil
	if !c.justExited && t.Reached(c.restartAt) {
		c.start(t)
	}
	if c.justExited && !c.hasEnded(t) {
		t.syncAt(t.Now)
	}
}

func (c *container) start(t *Tick) {
	var process Process
	err := checkUser(t.Pod, c.spec)
	if err == nil {
		process, err = c.pod.runner.Start(t, c.spec, c.starts)
	}
	if !c.pod.check(t, err, "Failed", &c.configError) {
		return
	}
	c.starts++
	c.run = &run{process: process, startedAt: t.Now}
	c.run.postStart = c.run.beginHook(t, ptr.Deref(c.spec.Lifecycle, corev1.Lifecycle{}).PostStart)
	c.observe(t)
}

// SecurityOf returns the user, the group and runAsNonRoot of a container, with the pod's values as their defaults.
func SecurityOf(pod *corev1.Pod, container *corev1.Container) (user, group *int64, nonRoot bool) {
	own, shared := ptr.Deref(container.SecurityContext, corev1.SecurityContext{}), ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
	return cmp.Or(own.RunAsUser, shared.RunAsUser), cmp.Or(own.RunAsGroup, shared.RunAsGroup), ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false)
}

func checkUser(pod *corev1.Pod, container *corev1.Container) error {
	if user, _, nonRoot := SecurityOf(pod, container); nonRoot && user != nil && *user == 0 {
		return errors.New("container's runAsUser breaks non-root policy")
	}
	return nil
}

// blocksLaterContainers reports whether the containers after this one must wait for it.
func (c *container) blocksLaterContainers() bool {
	switch c.role {
	case initContainer:
		return !c.hasSucceeded()
	case sidecar:
		return !c.hasStarted
	}
	return c.run != nil && c.run.postStart != nil
}

func (c *container) hasSucceeded() bool { return c.run == nil && c.last != nil && !c.failed }

// hasEnded reports whether the container has exited, and its restart policy will not start it again.
func (c *container) hasEnded(t *Tick) bool {
	if c.run != nil || c.last == nil || slices.ContainsFunc(c.spec.RestartPolicyRules, c.restartsByRule) {
		return false
	}
	switch policy := cmp.Or(corev1.RestartPolicy(ptr.Deref(c.spec.RestartPolicy, "")), t.Pod.Spec.RestartPolicy); {
	case policy == corev1.RestartPolicyNever:
		return true
	case policy == corev1.RestartPolicyOnFailure, c.role == initContainer:
		return !c.failed
	}
	return false
}

// RestartsAllContainers reports whether a container has a restart rule with the action RestartAllContainers, which this package does not implement.
func RestartsAllContainers(container *corev1.Container) bool {
	return slices.ContainsFunc(container.RestartPolicyRules, func(rule corev1.ContainerRestartRule) bool {
		return rule.Action != corev1.ContainerRestartRuleActionRestart
	})
}

func (c *container) restartsByRule(rule corev1.ContainerRestartRule) bool {
	if rule.Action != corev1.ContainerRestartRuleActionRestart || rule.ExitCodes == nil {
		return false
	}
	return slices.Contains(rule.ExitCodes.Values, c.last.ExitCode) == (rule.ExitCodes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn)
}

// observe checks whether a running container has exited. If it has not, observe runs its postStart hook and its probes.
func (c *container) observe(t *Tick) {
	if c.run == nil || c.reap(t) {
		return
	}
	if c.run.killAt.IsZero() {
		if healthy, grace := c.checkHealth(t); !healthy {
			c.run.unhealthy = true
			c.stop(t, after(t.Now, ptr.Deref(grace, gracePeriod(t.Pod))), true)
		}
	} else if c.run.unhealthy {
		c.stop(t, c.run.killAt, true)
	}
	if c.run != nil && c.run.started {
		c.checkReadiness(t)
	}
}

// reap reports whether the process has exited, and records its final state.
func (c *container) reap(t *Tick) bool {
	code, exited := c.run.process.Exit(t)
	if !exited {
		return false
	}
	ended := &corev1.ContainerStateTerminated{ExitCode: code, Reason: "Error", StartedAt: stamp(c.run.startedAt), FinishedAt: stamp(t.Now)}
	if code == 0 {
		ended.Reason = "Completed"
	}
	if t.Now.Sub(c.run.startedAt) >= backOffReset {
		c.crashes = 0
	}
	c.last, c.beforeLast, c.failed = ended, c.last, code != 0 || c.run.unhealthy
	c.run, c.justExited, c.restartPending = nil, true, false
	c.restartAt = t.Now.Add(c.pod.options.BackOff(c.crashes))
	c.crashes++
	if c.restartAt.After(t.Now) && !c.hasEnded(t) && !c.pod.isStopping() {
		t.warn("BackOff", "Back-off restarting failed container "+c.spec.Name)
	}
	return true
}

// stop runs the preStop hook, and then sends SIGTERM if mayTerminate is set. It sends SIGKILL at the deadline.
func (c *container) stop(t *Tick, deadline time.Time, mayTerminate bool) {
	r := c.run
	if r == nil {
		return
	}
	if r.killAt.IsZero() && deadline.After(t.Now) {
		r.preStop = r.beginHook(t, ptr.Deref(c.spec.Lifecycle, corev1.Lifecycle{}).PreStop)
	}
	if r.killAt.IsZero() || deadline.Before(r.killAt) {
		r.killAt = deadline
	}
	if r.preStop != nil {
		if outcome := r.preStop(t); outcome.Done {
			r.preStop = nil
			if !outcome.Passed {
				t.warn("FailedPreStopHook", "PreStopHook failed in the container "+c.spec.Name)
			}
		}
	}
	if mayTerminate && r.preStop == nil && !r.terminated && t.Now.Before(r.killAt) {
		r.terminated = true
		r.process.Terminate(t)
	}
	if !c.reap(t) && t.Reached(r.killAt) {
		r.process.Kill()
		c.reap(t)
	}
}
