package driver

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/driver/environment"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/node"
)

// workloadContainer is one container of a workload's pod, through all its restarts.
type workloadContainer struct {
	*workload
	spec        *corev1.Container
	environment environment.Installed

	// mu guards the starts, whose logs the API server may ask for at any time.
	mu     sync.Mutex
	starts []*workloadProcess
}

func (c *workloadContainer) checkSupported() (err error) {
	if c.environment, err = c.nodes.Environments.For(c.spec.Image); err != nil {
		return err
	}
	probes := []*corev1.Probe{c.spec.StartupProbe, c.spec.ReadinessProbe, c.spec.LivenessProbe}
	switch {
	case len(c.spec.Command)+len(c.environment.Command) == 0:
		return fmt.Errorf("it has no command, and neither has the environment of %s", c.spec.Image)
	case c.spec.SecurityContext != nil && ptr.Deref(c.spec.SecurityContext.Privileged, false):
		return needsCluster("it is privileged")
	case slices.ContainsFunc(probes, func(p *corev1.Probe) bool { return p != nil && p.GRPC != nil }):
		return needsCluster("gRPC probes are not supported")
	case node.RestartsAllContainers(c.spec):
		return needsCluster("the action RestartAllContainers is not supported")
	}
	return nil
}

// latestStart returns the container's most recent process, or nil. With previous, it returns the most recent one that has exited, as a kubelet does.
func (c *workloadContainer) latestStart(previous bool) *workloadProcess {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, start := range slices.Backward(c.starts) {
		if _, exited := start.Exit(nil); exited || !previous {
			return start
		}
	}
	return nil
}

// follow records a new process, and wakes the worker when it exits.
func (c *workloadContainer) follow(p *workloadProcess) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.starts = append(c.starts, p)
	var cancel context.CancelFunc
	p.running, cancel = context.WithCancel(c.life)
	go func() {
		<-p.process.Done
		cancel()
		c.worker.Wake()
	}()
}

// workloadProcess is the node.Process for one execution of a workload's container.
type workloadProcess struct {
	container *workloadContainer
	isolation isolate.Spec
	log       string
	process   *process.Process
	// running is canceled when the process exits, which stops its probes and hooks.
	running context.Context
}

func (p *workloadProcess) Exit(*node.Tick) (code int32, exited bool) {
	return exitOf(p.process, p.process.Done)
}

func (*workloadProcess) Ready(*node.Tick) bool { return true }

func (p *workloadProcess) Try(_ *node.Tick, action corev1.ProbeHandler, timeout time.Duration) node.Attempt {
	var outcome atomic.Pointer[node.Outcome]
	go func() {
		ctx := p.running
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		outcome.Store(&node.Outcome{Done: true, Passed: p.passes(ctx, action)})
		p.container.worker.Wake()
	}()
	return func(*node.Tick) node.Outcome { return ptr.Deref(outcome.Load(), node.Outcome{}) }
}

func (p *workloadProcess) passes(ctx context.Context, action corev1.ProbeHandler) bool {
	c := p.container
	if action.Exec != nil {
		spec := p.isolation
		spec.Args = action.Exec.Command
		command, err := isolate.Command(spec)
		if err != nil || c.network.Do(command.Start) != nil {
			return false
		}
		defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })()
		return command.Wait() == nil
	}
	prober := prober{spec: c.spec, dial: func(port int32) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(c.address, uint16(port)).String())
	}}
	return prober.passes(ctx, &corev1.Probe{ProbeHandler: action})
}

func (p *workloadProcess) Terminate(*node.Tick) { p.process.Terminate() }

func (p *workloadProcess) Kill() { p.process.Kill() }
