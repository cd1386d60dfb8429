package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/driver/environment"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/kubelet"
)

// workloadContainer starts one container of a workload's pod, as often as the restart policy says.
type workloadContainer struct {
	*workload
	spec        *corev1.Container
	status      *corev1.ContainerStatus
	isInit      bool
	environment environment.Installed

	starts []*containerStart
	// started ends when the container has first passed its startup probe, or will not run any more.
	started     context.Context
	markStarted context.CancelFunc
	succeeded   bool
}

func newWorkloadContainer(w *workload, spec *corev1.Container, status *corev1.ContainerStatus, isInit bool) *workloadContainer {
	c := &workloadContainer{workload: w, spec: spec, status: status, isInit: isInit}
	c.started, c.markStarted = context.WithCancel(context.Background())
	return c
}

func (c *workloadContainer) admit() (err error) {
	if c.environment, err = c.nodes.Environments.For(c.spec.Image); err != nil {
		return err
	}
	probes := []*corev1.Probe{c.spec.StartupProbe, c.spec.ReadinessProbe, c.spec.LivenessProbe}
	switch {
	case len(c.spec.Command)+len(c.environment.Command) == 0:
		return fmt.Errorf("it has no command, and neither has the environment of %s", c.spec.Image)
	case c.spec.SecurityContext != nil && ptr.Deref(c.spec.SecurityContext.Privileged, false):
		return errors.New("it is privileged")
	case slices.ContainsFunc(probes, func(p *corev1.Probe) bool { return p != nil && p.GRPC != nil }):
		return errors.New("gRPC probes are not supported")
	case c.spec.RestartPolicy != nil && !c.isSidecar():
		return errors.New("a restartPolicy of its own is supported only for a sidecar")
	}
	return nil
}

func (c *workloadContainer) isSidecar() bool {
	return c.isInit && ptr.Deref(c.spec.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

// restartsAfter reports whether the container starts again after an exit code.
func (c *workloadContainer) restartsAfter(code int) bool {
	policy := c.pod.Spec.RestartPolicy
	return c.isSidecar() || policy == corev1.RestartPolicyAlways && !c.isInit || policy != corev1.RestartPolicyNever && code != 0
}

// latestStart returns the latest start or the one before it, or nil.
func (c *workloadContainer) latestStart(previous bool) *containerStart {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := len(c.starts) - 1
	if previous && c.status.State.Waiting == nil {
		i--
	}
	if i < 0 {
		return nil
	}
	return c.starts[i]
}

// run returns when the container has ended for good.
func (c *workloadContainer) run(ctx context.Context) error {
	defer c.markStarted()
	for restarts := int32(0); c.stopping.Err() == nil; restarts++ {
		var env map[string]string
		if !c.retry(ctx, "Failed", func() (err error) {
			env, err = readEnv(ctx, c.nodes.Client, c.pod, c.spec)
			return err
		}) {
			return nil
		}
		code, err := c.runOnce(ctx, env, restarts)
		if err != nil {
			c.stopContainers(nil)
			return err
		}
		if c.succeeded = code == 0; !c.restartsAfter(code) || c.stopping.Err() != nil {
			return nil
		}
		c.backOff(ctx, kubelet.CrashDelay(restarts))
	}
	return nil
}

func (c *workloadContainer) backOff(ctx context.Context, delay time.Duration) {
	c.report(ctx, func() {
		c.status.LastTerminationState = c.status.State
		c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	})
	select {
	case <-time.After(delay):
	case <-c.stopping.Done():
	}
}

func (c *workloadContainer) runOnce(ctx context.Context, env map[string]string, restarts int32) (code int, _ error) {
	start, err := c.start(env, restarts)
	if err != nil {
		return 0, err
	}
	began := metav1.Now()
	c.report(ctx, func() {
		c.starts = append(c.starts, start)
		c.status.RestartCount, c.status.State = restarts, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: began}}
	})
	probing, stopProbing := context.WithCancel(ctx)
	unhealthy := make(chan struct{})
	var probes sync.WaitGroup
	probes.Go(func() {
		if !c.watchHealth(probing, start) {
			close(unhealthy)
		}
	})
	select {
	case <-start.process.Done:
	case <-c.stopping.Done():
		c.shutDown(c.killing, start)
	case <-unhealthy:
		grace, cancel := context.WithTimeout(c.killing, time.Duration(ptr.Deref(c.pod.Spec.TerminationGracePeriodSeconds, 0))*time.Second)
		c.shutDown(grace, start)
		cancel()
	}
	stopProbing()
	probes.Wait()
	code = start.process.ExitCode()
	ended := &corev1.ContainerStateTerminated{ExitCode: int32(code), Reason: "Error", StartedAt: began, FinishedAt: metav1.Now()}
	if code == 0 {
		ended.Reason = "Completed"
	}
	c.report(ctx, func() {
		c.status.State, c.status.Started = corev1.ContainerState{Terminated: ended}, new(false)
		c.status.Ready = c.isInit && !c.isSidecar() && code == 0
	})
	return code, nil
}

// shutDown runs the preStop hook and sends SIGTERM. It kills the container when the context ends.
func (c *workloadContainer) shutDown(grace context.Context, start *containerStart) {
	if c.spec.Lifecycle != nil {
		c.runHook(grace, start, c.spec.Lifecycle.PreStop)
	}
	if start.program != nil {
		_ = start.program.Signal(syscall.SIGTERM)
	}
	select {
	case <-start.process.Done:
	case <-grace.Done():
		start.process.Stop(0)
	}
}
