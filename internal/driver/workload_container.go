package driver

import (
	"context"
	"errors"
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

const podHome = "/home/pod"

// identity is the user and group that a container sees. Outside the container, they map to the user who started the run.
type identity struct {
	user, group int64
	// isKnown is set for root and for the image's own user. Any other user has no name and no home, and owns none of the image's files.
	isKnown bool
}

// identity returns the container's user and group. Like a kubelet, it returns an error if runAsNonRoot is set and the user is root.
func (c *workloadContainer) identity() (identity, error) {
	user, group, nonRoot := node.SecurityOf(c.pod, c.spec)
	id := identity{user: ptr.Deref(user, c.environment.User), group: ptr.Deref(group, 0)}
	id.isKnown = id.user == 0 || id.user == c.environment.User
	if nonRoot && id.user == 0 {
		return id, errors.New("container has runAsNonRoot and image will run as root; if the image has another user, set user in its environment")
	}
	return id, nil
}

func (i identity) home() string {
	if i.isKnown {
		return podHome
	}
	return "/"
}

// passwd is the content of /etc/passwd.
func (i identity) passwd() []byte {
	entries := fmt.Appendf(nil, "root:x:0:0::%s:/bin/sh\n", podHome)
	if i.isKnown && i.user != 0 {
		entries = fmt.Appendf(entries, "pod:x:%d:%d::%s:/bin/sh\n", i.user, i.group, podHome)
	}
	return entries
}
