package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// podAPIAddress is where a pod finds the API server, whose certificate is for loopback only.
const podAPIAddress = "127.0.0.1:6443"

// workload takes one pod of a simulated node from its binding to its removal.
type workload struct {
	nodes        *Nodes
	pod          *corev1.Pod
	address      netip.Addr
	inits, mains []*workloadContainer

	// dir holds the pod's volumes, logs and roots, and memoryDir the volumes that are in memory.
	dir, memoryDir string
	network        *isolate.Network

	// stopping ends when the containers must stop, and deleting when the pod is being deleted. killing ends with the grace period.
	stopping, deleting, killing context.Context
	stop                        context.CancelCauseFunc
	delete, kill                context.CancelFunc

	// mu guards the status and the containers' starts.
	mu     sync.Mutex
	status corev1.PodStatus
}

var errDeadline = errors.New("Pod was active on the node longer than the specified deadline") //nolint:staticcheck // These are a kubelet's words.

func newWorkload(ctx context.Context, nodes *Nodes, pod *corev1.Pod, address netip.Addr) *workload {
	name := "pod-" + string(pod.UID)
	w := &workload{nodes: nodes, pod: pod, address: address, dir: filepath.Join(nodes.Workspace.Dir, name), memoryDir: filepath.Join("/dev/shm", name)}
	w.killing, w.kill = context.WithCancel(ctx)
	w.deleting, w.delete = context.WithCancel(ctx)
	w.stopping, w.stop = context.WithCancelCause(w.deleting)
	w.status = firstStatus(pod, address)
	// The downward API reads these.
	pod.Status.PodIP, pod.Status.HostIP = w.status.PodIP, w.status.HostIP
	for i := range pod.Spec.InitContainers {
		w.inits = append(w.inits, newWorkloadContainer(w, &pod.Spec.InitContainers[i], &w.status.InitContainerStatuses[i], true))
	}
	for i := range pod.Spec.Containers {
		w.mains = append(w.mains, newWorkloadContainer(w, &pod.Spec.Containers[i], &w.status.ContainerStatuses[i], false))
	}
	return w
}

// terminate gives the containers a grace period to end in, and then removes the pod. A later call can shorten the period.
func (w *workload) terminate(grace time.Duration) {
	time.AfterFunc(grace, w.kill)
	w.delete()
}

// stopContainers gives them the pod's own grace period.
func (w *workload) stopContainers(cause error) {
	time.AfterFunc(time.Duration(ptr.Deref(w.pod.Spec.TerminationGracePeriodSeconds, 0))*time.Second, w.kill)
	w.stop(cause)
}

func (w *workload) run(ctx context.Context) {
	if err := w.nodes.announce(ctx, w.pod.Spec.NodeName); err != nil {
		// As on a cluster, a pod stays pending on a node that does not exist.
		return
	}
	succeeded, err := w.runToEnd(ctx)
	w.report(ctx, func() {
		w.status.Phase = corev1.PodFailed
		switch {
		case err != nil:
			w.status.Reason, w.status.Message = "CannotRunHere", err.Error()
		case errors.Is(context.Cause(w.stopping), errDeadline):
			w.status.Reason, w.status.Message = "DeadlineExceeded", errDeadline.Error()
		case succeeded:
			w.status.Phase = corev1.PodSucceeded
		}
	})
	if object, conversionErr := kube.Untyped(kube.Pod, w.pod); err != nil && conversionErr == nil && w.deleting.Err() == nil {
		w.nodes.OnRefusal(object, fmt.Errorf("%s cannot run under --run-pods: %w", kube.Describe(object), err))
	}
	<-w.deleting.Done()
	removePod(ctx, w.nodes.Client, w.pod)
	// What cannot be removed now goes with the workspace.
	_ = errors.Join(os.RemoveAll(w.dir), os.RemoveAll(w.memoryDir))
}

// runToEnd returns when no container runs any more. An error says why the pod cannot run here.
func (w *workload) runToEnd(ctx context.Context) (succeeded bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := w.admit(); err != nil {
		return false, err
	}
	if w.network, err = isolate.NewNetwork(w.hostname(), w.address); err != nil {
		return false, err
	}
	defer w.network.Close()
	if err := errors.Join(w.relayAPIServer(ctx), w.writeEtc()); err != nil {
		return false, err
	}
	w.report(ctx, func() {})
	if seconds := w.pod.Spec.ActiveDeadlineSeconds; seconds != nil {
		defer time.AfterFunc(time.Duration(*seconds)*time.Second, func() { w.stopContainers(errDeadline) }).Stop()
	}
	if !w.retry(ctx, "FailedMount", func() error { return w.writeVolumes(ctx) }) {
		return false, nil
	}
	return w.runContainers(ctx)
}

// admit finds each container's environment, and refuses what would mean something else here than on a cluster.
func (w *workload) admit() (err error) {
	spec := w.pod.Spec
	if spec.HostNetwork || spec.HostPID || spec.HostIPC || ptr.Deref(spec.ShareProcessNamespace, false) || len(spec.ReadinessGates) > 0 {
		return errors.New("hostNetwork, hostPID, hostIPC, shareProcessNamespace and readinessGates are not supported")
	}
	for _, volume := range spec.Volumes {
		if volume.EmptyDir == nil && projectionsOf(volume) == nil {
			return fmt.Errorf("the volume %s is no emptyDir, configMap, secret, downwardAPI or projected one", volume.Name)
		}
	}
	for _, c := range slices.Concat(w.inits, w.mains) {
		if err := c.admit(); err != nil {
			return fmt.Errorf("the container %s: %w", c.spec.Name, err)
		}
	}
	return nil
}

// runContainers runs the init containers in their order, and then the others side by side.
func (w *workload) runContainers(ctx context.Context) (succeeded bool, err error) {
	var sidecars, mains errgroup.Group
	defer func() {
		w.stopContainers(nil)
		err = errors.Join(err, sidecars.Wait())
	}()
	for _, c := range w.inits {
		if c.isSidecar() {
			sidecars.Go(func() error { return c.run(ctx) })
			select {
			case <-c.started.Done():
			case <-w.stopping.Done():
			}
		} else if err := c.run(ctx); err != nil || !c.succeeded {
			return false, err
		}
	}
	for _, c := range w.mains {
		mains.Go(func() error { return c.run(ctx) })
	}
	err = mains.Wait()
	return !slices.ContainsFunc(w.mains, func(c *workloadContainer) bool { return !c.succeeded }), err
}

// retry repeats what fails while a ConfigMap or a Secret is missing, as a kubelet does. It returns false if the pod stops first.
func (w *workload) retry(ctx context.Context, reason string, work func() error) bool {
	said := ""
	return nil == wait.PollUntilContextCancel(w.stopping, time.Second, true, func(context.Context) (bool, error) {
		err := work()
		if err != nil && err.Error() != said {
			said = err.Error()
			w.warn(ctx, reason, said)
		}
		return err == nil, nil
	})
}

func (w *workload) hostname() string {
	name := cmp.Or(w.pod.Spec.Hostname, w.pod.Name)
	return strings.TrimRight(name[:min(len(name), validation.DNS1123LabelMaxLength)], "-.")
}

func (w *workload) relayAPIServer(ctx context.Context) error {
	server, err := url.Parse(w.nodes.Client.Config.Host)
	if err != nil {
		return err
	}
	return w.network.Do(func() error {
		listener, err := net.Listen("tcp", podAPIAddress)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = listener.Close() })
			go process.Forward(listener, "tcp", server.Host)
		}
		return err
	})
}
