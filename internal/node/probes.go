package node

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// checkHealth runs the postStart hook, the startup probe and the liveness probe, each after the previous one has passed.
// If the container must be stopped, it also returns the failed probe's grace period, which may be nil.
func (c *container) checkHealth(t *Tick) (healthy bool, grace *int64) {
	r := c.run
	if r.postStart != nil {
		outcome := r.postStart(t)
		if !outcome.Done {
			return true, nil
		}
		r.postStart = nil
		if !outcome.Passed {
			t.warn("FailedPostStartHook", "PostStartHook failed in the container "+c.spec.Name)
			return false, nil
		}
	}
	if probe := c.spec.StartupProbe; probe != nil && !r.started {
		switch r.startup.poll(t, r, probe, "Startup") {
		case undecided:
			return true, nil
		case failed:
			return false, probe.TerminationGracePeriodSeconds
		}
	}
	r.started, c.hasStarted = true, true
	if probe := c.spec.LivenessProbe; probe != nil && r.liveness.poll(t, r, probe, "Liveness") == failed {
		return false, probe.TerminationGracePeriodSeconds
	}
	return true, nil
}

// checkReadiness runs the readiness probe. As on a kubelet, it keeps running while the container stops.
func (c *container) checkReadiness(t *Tick) {
	r := c.run
	if probe := c.spec.ReadinessProbe; probe == nil {
		r.passesReadiness = true
	} else if verdict := r.readiness.poll(t, r, probe, "Readiness"); verdict != undecided {
		r.passesReadiness = verdict == passed
	}
	r.ready = c.role != initContainer && r.process.Ready(t) && r.passesReadiness
}

// beginHook returns nil if there is no hook.
func (r *run) beginHook(t *Tick, hook *corev1.LifecycleHandler) Attempt {
	switch {
	case hook == nil:
		return nil
	case hook.Sleep != nil:
		end := after(t.Now, hook.Sleep.Seconds)
		return func(t *Tick) Outcome { return Outcome{Done: t.Reached(end), Passed: true} }
	case hook.TCPSocket != nil:
		// The hook fails, because a kubelet cannot run a tcpSocket hook, although the API accepts one.
		return func(*Tick) Outcome { return Outcome{Done: true} }
	}
	return r.process.Try(t, corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet}, 0)
}

type verdict int

const (
	undecided verdict = iota
	passed
	failed
)

// prober runs one probe periodically, for one execution of a container.
type prober struct {
	next time.Time
	// attempt is nil between two attempts.
	attempt Attempt
	// inARow is the number of consecutive attempts with the latest result.
	inARow     int32
	lastPassed bool
	// settled is set once no further attempt could change the verdict.
	settled bool
}

// poll returns passed or failed when the consecutive results reach their threshold, and undecided at all other times.
func (p *prober) poll(t *Tick, r *run, probe *corev1.Probe, name string) verdict {
	if p.next.IsZero() {
		p.next = after(r.startedAt, probe.InitialDelaySeconds)
	}
	if p.attempt == nil {
		if p.settled || !t.Reached(p.next) {
			return undecided
		}
		p.next = after(t.Now, max(probe.PeriodSeconds, 1))
		p.attempt = r.process.Try(t, probe.ProbeHandler, time.Duration(max(probe.TimeoutSeconds, 1))*time.Second)
	}
	outcome := p.attempt(t)
	if !outcome.Done {
		return undecided
	}
	if outcome.Passed != p.lastPassed {
		p.inARow = 0
	}
	p.attempt, p.lastPassed = nil, outcome.Passed
	p.inARow++
	result, threshold := passed, max(probe.SuccessThreshold, 1)
	if !outcome.Passed {
		result, threshold = failed, max(probe.FailureThreshold, 1)
		if p.inARow == 1 {
			t.warn("Unhealthy", name+" probe failed")
		}
	}
	if p.settled = outcome.Repeats && p.inARow >= threshold; !p.settled {
		t.syncAt(p.next)
	}
	if p.inARow != threshold {
		return undecided
	}
	return result
}
