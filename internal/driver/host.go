// Package driver runs the pods of real controllers as processes of this machine, and on request the other pods too.
// It implements the runners that start those processes. Package node implements the pods' life cycle.
package driver

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/node"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// NodeName is the node that the controllers' pods are bound to. It takes no other pod, and has no capacity.
const NodeName = "seatrial-control-plane"

// Host runs the program of each controller's pod for as long as the pod exists.
type Host struct {
	Client    *kube.Client
	Workspace *process.Workspace
	// Clock is the clock that the programs join. It is nil for the wall clock.
	Clock      *clock.Virtual
	Profile    profile.Profile
	Components []*component.Component
	Hooks      hook.Registry
	// OnExit is called for each program that cannot start, or that ends without being stopped. The program is started again.
	OnExit func(*hook.ExitError)
	// OnRefusal is called if a hook's fake service cannot tell how the real service would treat an object.
	OnRefusal func(object *kube.Object, reason error)
	// RunsPods is set if Nodes runs the programs of the other pods. The API server can then reach those pods too.
	RunsPods bool
	// Env has variables for every program, as NAME=VALUE. They replace those of its container.
	Env []string
	// Tapped names the component, or the one controller as NAME/DEPLOYMENT, whose API requests go through a proxy. See Intercept. It may be empty.
	Tapped string

	// tapped is the API server address for the Tapped component, and direct is the address for all other components.
	direct, tapped apiServer
	tap            atomic.Pointer[crash.Tap]
	view           atomic.Pointer[stale.View]

	mu   sync.Mutex
	pods map[types.UID]*podRunner
	// lastAddress is the IP address of the newest pod.
	lastAddress netip.Addr
	// modes has each component's Mode, by its name.
	modes map[string]Mode
	// logFiles has the logs of each component, by its name.
	logFiles map[string]sets.Set[string]
	// succeeded has the IDs of the jobs that have succeeded.
	succeeded sets.Set[string]
	// coverage has an entry for each start of a program that measures its coverage.
	coverage []Coverage
}

// Mode says how the host starts a component's programs from now on.
type Mode struct {
	// Release is the name of the release. It is empty for the current one.
	Release string
	// Unchanged runs the controllers without their optional local.
	Unchanged bool
}

// SetMode changes a component's mode. Programs that run already are not affected.
func (h *Host) SetMode(name string, change func(*Mode)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	mode := h.modes[name]
	change(&mode)
	h.modes[name] = mode
}

func (h *Host) modeOf(c *component.Component) Mode {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.modes[c.Name]
}

// Start serves the controllers' pods until the context ends. The API server reaches their webhooks through the egress socket.
func (h *Host) Start(ctx context.Context, egressSocket string) error {
	h.pods, h.lastAddress = map[types.UID]*podRunner{}, NodeAddress
	h.modes, h.logFiles, h.succeeded = map[string]Mode{}, map[string]sets.Set[string]{}, sets.New[string]()
	var err error
	if h.direct, err = h.openAPIServer(ctx, h.Client.Config, "api.sock"); err != nil {
		return err
	}
	if h.Tapped != "" {
		if h.tapped, err = h.openTappedServer(ctx); err != nil {
			return err
		}
	}
	if err := process.ServeUnix(ctx, egressSocket, func(connection net.Conn) { h.proxy(ctx, connection) }); err != nil {
		return err
	}
	if err := h.servePortForward(ctx); err != nil {
		return err
	}
	watcher := kube.NewWatcher(ctx, h.Client, kube.OnChange(func(change kube.Change) { h.onPodChange(ctx, change) }))
	return watcher.Sync(ctx, kube.Scope{Kind: kube.Pod, Labels: kube.ControllerLabel})
}

func (h *Host) serverOf(r *podRunner) apiServer {
	if h.isTapped(r) {
		return h.tapped
	}
	return h.direct
}

func (h *Host) isTapped(r *podRunner) bool {
	name, only, _ := strings.Cut(h.Tapped, "/")
	return r.component.Name == name && slices.Contains(r.component.ControllersNamed(only), r.index)
}

func (h *Host) onPodChange(ctx context.Context, change kube.Change) {
	pod, err := kube.Typed[corev1.Pod](change.Object)
	if err != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	runner := h.pods[pod.UID]
	if runner == nil {
		runner = h.newRunner(ctx, pod)
		if runner == nil {
			return
		}
		h.pods[pod.UID] = runner
		defer func() { go runner.worker.Run(ctx) }()
	}
	runner.terminating.Store(pod.DeletionTimestamp != nil)
	runner.worker.Update(withoutChecks(pod), change.Deleted)
	if change.Deleted {
		delete(h.pods, pod.UID)
	}
}

// newRunner returns nil for a pod that belongs to none of the host's controllers and jobs. The caller holds the lock.
func (h *Host) newRunner(ctx context.Context, pod *corev1.Pod) *podRunner {
	for _, c := range h.Components {
		for index := range c.Executables() {
			if pod.Labels[kube.ControllerLabel] != controllerID(c, index) {
				continue
			}
			replicas := lists.Filter(slices.Collect(maps.Values(h.pods)), func(r *podRunner) bool { return r.component == c && r.index == index })
			h.lastAddress = h.lastAddress.Next()
			r := &podRunner{life: ctx, host: h, component: c, index: index, pod: pod, isReplica: len(replicas) > 0, log: h.chooseLog(c, index, replicas)}
			if info, err := os.Stat(r.log); err == nil {
				r.logStart = info.Size()
			}
			r.worker = node.NewWorker(h.Client, withoutChecks(pod), r, node.Options{PodIP: h.lastAddress.String(), BackOff: r.backOff})
			return r
		}
	}
	return nil
}

// waitsForJob reports whether one of a component's jobs has yet to succeed.
func (h *Host) waitsForJob(c *component.Component) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range c.Jobs {
		if !h.succeeded.Has(controllerID(c, len(c.Controllers)+i)) {
			return true
		}
	}
	return false
}

// ExpectJobs records that a component's jobs among some objects are about to run again. Its controllers may then wait for them as they did at first.
func (h *Host) ExpectJobs(objects []*kube.Object) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, object := range objects {
		h.succeeded.Delete(object.GetLabels()[kube.ControllerLabel])
	}
}

func (h *Host) recordSuccess(r *podRunner) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.succeeded.Insert(controllerID(r.component, r.index))
}

func controllerID(c *component.Component, index int) string {
	return fmt.Sprintf("%s.%d", c.Name, index)
}

func (h *Host) runners() []*podRunner {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.pods))
}

// Kill sends SIGKILL to the program of a controller's pod, and returns when it has ended. The program is not restarted.
func (h *Host) Kill(pod types.UID) {
	if runner := h.runnerOf(pod); runner != nil {
		runner.kill()
	}
}

// runnerOf returns nil for a pod that is not a controller's.
func (h *Host) runnerOf(pod types.UID) *podRunner {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pods[pod]
}
