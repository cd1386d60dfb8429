// Package driver runs the pods of real controllers as processes of this machine, and on request the other pods too.
// It implements the runners that start those processes. Package node implements the pods' life cycle.
package driver

import (
	"context"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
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
	// Tapped names the component, or the one controller as NAME/DEPLOYMENT, whose API requests go through a proxy, which reports its writes to the tap from SetTap. It may be empty.
	Tapped string

	// tapped is the API server address for the Tapped component, and direct is the address for all other components.
	direct, tapped apiServer
	tap            atomic.Pointer[crash.Tap]

	mu   sync.Mutex
	pods map[types.UID]*podRunner
}

// Start serves the controllers' pods until the context ends. The API server reaches their webhooks through the egress socket.
func (h *Host) Start(ctx context.Context, egressSocket string) error {
	h.pods = map[types.UID]*podRunner{}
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
	runner.worker.Update(withoutChecks(pod), change.Deleted)
	if change.Deleted {
		delete(h.pods, pod.UID)
	}
}

// newRunner returns nil for a pod that belongs to none of the host's controllers.
func (h *Host) newRunner(ctx context.Context, pod *corev1.Pod) *podRunner {
	for _, c := range h.Components {
		for index := range c.Controllers {
			if pod.Labels[kube.ControllerLabel] == controllerID(c, index) {
				return newPodRunner(ctx, h, c, index, pod)
			}
		}
	}
	return nil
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

// LogFile returns the path of a controller's log. Each new process of the controller appends to the same file.
func (h *Host) LogFile(c *component.Component, index int) string {
	if index == 0 {
		return filepath.Join(h.Workspace.Dir, c.Name+".log")
	}
	return filepath.Join(h.Workspace.Dir, c.Name+"-"+c.Controllers[index].Deployment+".log")
}

// PodLog returns what the program of a controller's pod has printed so far, without the output of earlier pods.
// It returns false for any other pod.
func (h *Host) PodLog(pod *kube.Object) ([]byte, bool) {
	runner := h.runnerOf(pod.GetUID())
	if runner == nil {
		return nil, pod.GetLabels()[kube.ControllerLabel] != ""
	}
	return process.ReadFrom(h.LogFile(runner.component, runner.index), runner.logStart), true
}
