package driver

import (
	"context"
	"iter"
	"net"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// watchHealth runs a container's postStart hook and probes until the context ends. It returns false if the container must be killed.
func (c *workloadContainer) watchHealth(ctx context.Context, start *containerStart) (healthy bool) {
	if c.isInit && !c.isSidecar() {
		return true
	}
	if c.spec.Lifecycle != nil && !c.runHook(ctx, start, c.spec.Lifecycle.PostStart) {
		return ctx.Err() != nil
	}
	for passes := range c.verdicts(ctx, start, c.spec.StartupProbe) {
		if !passes {
			c.warn(ctx, "Unhealthy", "Startup probe failed")
			return false
		}
		break
	}
	if ctx.Err() != nil {
		return true
	}
	c.report(ctx, func() { c.status.Started = new(true) })
	c.markStarted()

	ctx, cancel := context.WithCancel(ctx)
	var readiness sync.WaitGroup
	defer readiness.Wait()
	defer cancel()
	readiness.Go(func() {
		for passes := range c.verdicts(ctx, start, c.spec.ReadinessProbe) {
			c.report(ctx, func() { c.status.Ready = passes })
		}
	})
	for passes := range c.verdicts(ctx, start, c.spec.LivenessProbe) {
		if !passes {
			c.warn(ctx, "Unhealthy", "Liveness probe failed")
			return false
		}
	}
	return true
}

// verdicts yields each result that has reached its threshold, until the context ends. A probe that is nil passes once.
func (c *workloadContainer) verdicts(ctx context.Context, start *containerStart, probe *corev1.Probe) iter.Seq[bool] {
	return func(yield func(bool) bool) {
		if probe == nil {
			if yield(true) {
				<-ctx.Done()
			}
			return
		}
		thresholds := map[bool]int32{true: probe.SuccessThreshold, false: probe.FailureThreshold}
		var last bool
		var inARow int32
		for pause := probe.InitialDelaySeconds; sleep(ctx, int64(pause)); pause = probe.PeriodSeconds {
			trying, cancel := context.WithTimeout(ctx, time.Duration(probe.TimeoutSeconds)*time.Second)
			passes := c.try(trying, start, probe.ProbeHandler)
			cancel()
			if passes != last {
				last, inARow = passes, 0
			}
			inARow++
			if ctx.Err() != nil || inARow == thresholds[passes] && !yield(passes) {
				return
			}
		}
	}
}

// sleep returns false if the context ends first.
func sleep(ctx context.Context, seconds int64) bool {
	select {
	case <-time.After(time.Duration(seconds) * time.Second):
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *workloadContainer) try(ctx context.Context, start *containerStart, handler corev1.ProbeHandler) bool {
	if handler.Exec != nil {
		command := start.command(ctx, handler.Exec.Command)
		return c.network.Do(command.Start) == nil && command.Wait() == nil
	}
	prober := prober{spec: c.spec, dial: func(port int32) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(c.address, uint16(port)).String())
	}}
	return prober.passes(ctx, &corev1.Probe{ProbeHandler: handler})
}

func (c *workloadContainer) runHook(ctx context.Context, start *containerStart, hook *corev1.LifecycleHandler) (succeeded bool) {
	switch {
	case hook == nil:
		return true
	case hook.Sleep != nil:
		return sleep(ctx, hook.Sleep.Seconds)
	}
	return c.try(ctx, start, corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet})
}
