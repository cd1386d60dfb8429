package driver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/node"
	"github.com/seatrial-k8s/seatrial/internal/node/pretend"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// podRunner is the node.Runner of the pod of a controller or a job. It runs the main container's program, and only simulates the other containers.
type podRunner struct {
	// life is canceled when the cluster stops.
	life      context.Context
	host      *Host
	component *component.Component
	// index is the place of its program among the component's executables.
	index  int
	pod    *corev1.Pod
	worker *node.Worker
	// log is the file that its program writes to, and logStart is the size that the file had before this pod.
	log      string
	logStart int64
	// isReplica is set if its controller had another pod when it was created.
	isReplica   bool
	terminating atomic.Bool

	// ready is the running container once it has passed its readiness probe.
	ready atomic.Pointer[container]
	// crashed is set by crash, and cleared by backOff once the exit has been handled.
	crashed atomic.Bool

	mu sync.Mutex
	// latest is the program's most recent process. Once killed is set, the program is not started again.
	latest *controllerProcess
	killed bool
}

func (r *podRunner) isJob() bool { return r.index >= len(r.component.Controllers) }

// name returns the name of the pod's Deployment or Job.
func (r *podRunner) name() string {
	if r.isJob() {
		return r.component.Jobs[r.index-len(r.component.Controllers)].Name
	}
	return r.component.Controllers[r.index].Deployment
}

// withoutChecks returns the copy of a controller's pod to pass to package node. The init containers, hooks and probes would
// need the image, so they are left out, and the runner itself reports when the program is ready.
func withoutChecks(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.InitContainers, pod.Spec.ReadinessGates = nil, nil
	for i, c := range pod.Spec.Containers {
		pod.Spec.Containers[i] = corev1.Container{Name: c.Name, Image: c.Image}
	}
	return pod
}

// backOff returns the delay before a restart. It is far shorter than a kubelet's, because the next scenario waits for the controller.
func (r *podRunner) backOff(restarts int32) time.Duration {
	if r.crashed.Swap(false) {
		return 0
	}
	return time.Second << min(restarts, 3)
}

func (*podRunner) Prepare(*node.Tick) error { return nil }

func (*podRunner) Release() {}

func (r *podRunner) Start(_ *node.Tick, spec *corev1.Container, _ int32) (node.Process, error) {
	if spec.Name != install.MainContainer(install.TemplateOf(r.pod)).Name {
		return pretend.Idle(), nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.killed {
		return nil, errors.New("a step has killed the controller")
	}
	ctx, cancel := context.WithCancel(r.life)
	c, err := r.startContainer(ctx)
	if err != nil {
		cancel()
		// As under a kubelet, the pod waits for a Secret or a ConfigMap that an operator or a job may still create.
		if apierrors.IsNotFound(err) && (r.pod.Annotations[operandAnnotation] != "" || !r.isJob() && r.host.waitsForJob(r.component)) {
			return nil, err
		}
		r.reportExit(fmt.Errorf("it cannot start: %w", err))
		return pretend.Exited(startErrorCode), nil
	}
	p := &controllerProcess{container: c, runner: r, done: make(chan struct{})}
	r.latest = p
	go p.follow(ctx, cancel)
	if r.isReplica && r.host.Clock != nil {
		go limitJumps(ctx)
	}
	return p, nil
}

// limitJumps keeps each jump of a virtual clock below a second, until the context ends.
// After a longer one, a replica could find the leader's Lease expired before the leader has had the chance to renew it.
func limitJumps(ctx context.Context) {
	for ctx.Err() == nil {
		timer, stop := clock.At(ctx, clock.Now(ctx).Add(time.Second))
		select {
		case <-timer:
		case <-ctx.Done():
		}
		stop()
	}
}

// startErrorCode is the exit code that a container runtime reports for a program that it cannot start.
const startErrorCode = 128

func (r *podRunner) reportExit(reason error) {
	if r.life.Err() == nil {
		r.host.OnExit(&hook.ExitError{Name: r.component.Name, Reason: reason})
	}
}

// kill ends the program and prevents its restart, and returns when it has ended.
func (r *podRunner) kill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.killed = true
	if r.latest != nil {
		r.latest.Kill()
	}
}

// crash kills the program, which then starts again at once.
func (r *podRunner) crash() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest != nil {
		r.crashed.Store(true)
		r.latest.Kill()
	}
}

// controllerProcess is the node.Process for one execution of a controller's program.
type controllerProcess struct {
	*container
	runner *podRunner
	// signalled is set before the program gets a signal. Its exit is then not a failure.
	signalled atomic.Bool
	// done is closed when the program has ended and its watches and relays have been canceled.
	done chan struct{}
}

// follow tells the runner when the program is ready, and when it has ended.
func (p *controllerProcess) follow(ctx context.Context, cancel context.CancelFunc) {
	var probing sync.WaitGroup
	probing.Go(func() {
		if p.waitUntilReady(ctx) == nil {
			p.runner.ready.Store(p.container)
			p.runner.worker.Wake()
		}
	})
	<-p.process.Done
	cancel()
	probing.Wait()
	p.runner.ready.Store(nil)
	switch r := p.runner; {
	case p.signalled.Load():
	case !r.isJob() && r.host.excusesExit(r, p.process.ExitCode()):
		r.crashed.Store(true)
	case !r.isJob():
		r.reportExit(p.process.Exit())
	case p.process.ExitCode() == 0:
		r.host.recordSuccess(r)
	default:
		r.reportExit(fmt.Errorf("its Job %s: %w", r.name(), p.process.Exit()))
	}
	close(p.done)
	p.runner.worker.Wake()
}

func (p *controllerProcess) Exit(*node.Tick) (code int32, exited bool) {
	return exitOf(p.process, p.done)
}

func exitOf(p *process.Process, done <-chan struct{}) (code int32, exited bool) {
	select {
	case <-done:
		return int32(p.ExitCode()), true
	default:
		return 0, false
	}
}

func (p *controllerProcess) Ready(*node.Tick) bool { return p.runner.ready.Load() == p.container }

// Try is never called, because withoutChecks leaves no probe and no hook.
func (*controllerProcess) Try(*node.Tick, corev1.ProbeHandler, time.Duration) node.Attempt {
	return func(*node.Tick) node.Outcome { return node.Outcome{Done: true, Passed: true, Repeats: true} }
}

func (p *controllerProcess) Terminate(*node.Tick) {
	p.signalled.Store(true)
	// No timer is needed here, because package node calls Kill when the grace period ends.
	p.process.Terminate()
}

func (p *controllerProcess) Kill() {
	p.signalled.Store(true)
	p.process.Kill()
	<-p.done
}
