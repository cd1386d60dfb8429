package driver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/node"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// podAPIAddress is the API server's address inside a pod. It is a loopback address, because the server's certificate is valid only for loopback.
const podAPIAddress = "127.0.0.1:6443"

// workload is the node.Runner of a pod on a simulated node. It runs each container as a process.
type workload struct {
	nodes  *Nodes
	worker *node.Worker
	// pod is the pod as the downward API shows it, and host is its node.
	pod        *corev1.Pod
	host       *corev1.Node
	address    netip.Addr
	containers []*workloadContainer

	// dir holds the pod's volumes, logs and container root file systems. memoryDir holds the volumes that are in memory.
	dir, memoryDir string
	// network is nil until the pod is admitted.
	network *isolate.Network
	// life is canceled when all containers have exited for good.
	life context.Context
	end  context.CancelFunc
}

func newWorkload(ctx context.Context, nodes *Nodes, pod *corev1.Pod, address netip.Addr) *workload {
	name := "pod-" + string(pod.UID)
	w := &workload{nodes: nodes, pod: pod.DeepCopy(), address: address, dir: filepath.Join(nodes.Workspace.Dir, name), memoryDir: filepath.Join("/dev/shm", name)}
	w.life, w.end = context.WithCancel(ctx)
	w.pod.Status.PodIP, w.pod.Status.HostIP = address.String(), isolate.Gateway.Addr().String()
	w.worker = node.NewWorker(nodes.Client, pod, w, node.Options{
		PodIP: w.pod.Status.PodIP, HostIP: w.pod.Status.HostIP, Resize: func(pod *corev1.Pod) *node.Rejection { return nodes.admissions.Resize(w.host, pod) },
	})
	w.containers = lists.Map(install.Containers(&w.pod.Spec), func(spec *corev1.Container) *workloadContainer { return &workloadContainer{workload: w, spec: spec} })
	return w
}

// run returns when the pod is gone. Its logs can be read until then.
func (w *workload) run(ctx context.Context) {
	var err error
	if w.host, err = w.nodes.announce(ctx, w.pod.Spec.NodeName); err != nil {
		// As on a cluster, a pod stays pending on a node that does not exist.
		w.end()
		return
	}
	w.worker.Run(ctx)
	// Ignore errors, because anything that remains is removed with the workspace.
	_ = errors.Join(os.RemoveAll(w.dir), os.RemoveAll(w.memoryDir))
}

func (w *workload) Prepare(t *node.Tick) error {
	if w.network == nil {
		if sim.IsTenant(t.Pod) {
			w.nodes.admissions.Assume(t.Pod)
		}
		if err := w.nodes.admissions.Admit(w.host, t.Pod); err != nil {
			return err
		}
		defaultLimits(w.pod, w.host)
		if err := w.setUp(); err != nil {
			return w.refuse(err)
		}
	}
	return w.writeVolumes(w.life)
}

func (w *workload) setUp() (err error) {
	if err := w.checkSupported(); err != nil {
		return err
	}
	if w.network, err = isolate.NewNetwork(install.HostnameOf(w.pod), w.address); err != nil {
		return err
	}
	return errors.Join(w.relayAPIServer(w.life), w.writeEtc())
}

// checkSupported finds each container's environment, and refuses fields that would not work as they do on a cluster.
func (w *workload) checkSupported() error {
	spec := w.pod.Spec
	if spec.HostNetwork || spec.HostPID || spec.HostIPC || ptr.Deref(spec.ShareProcessNamespace, false) {
		return needsCluster("hostNetwork, hostPID, hostIPC and shareProcessNamespace are not supported")
	}
	for _, volume := range spec.Volumes {
		if volume.EmptyDir == nil && node.ProjectionsOf(volume) == nil {
			return needsCluster(fmt.Sprintf("the volume %s is not of the type emptyDir, configMap, secret, downwardAPI or projected", volume.Name))
		}
	}
	for _, c := range w.containers {
		if err := c.checkSupported(); err != nil {
			return fmt.Errorf("the container %s: %w", c.spec.Name, err)
		}
	}
	return nil
}

func needsCluster(reason string) error { return errors.New(reason + "; use a cluster") }

// refuse fails the pod and its scenario.
func (w *workload) refuse(reason error) error {
	if object, err := kube.Untyped(kube.Pod, w.pod); err == nil {
		w.nodes.OnRefusal(object, fmt.Errorf("%s cannot run under --run-pods: %w", kube.Describe(object), reason))
	}
	return &node.Rejection{Reason: "CannotRunHere", Message: reason.Error()}
}

func (w *workload) Start(t *node.Tick, spec *corev1.Container, restarts int32) (node.Process, error) {
	c := w.container(spec.Name)
	id, err := c.identity()
	if err != nil {
		return nil, err
	}
	current := *w.pod
	current.ObjectMeta = t.Pod.ObjectMeta
	env, err := readEnv(w.life, w.nodes.Client, &current, c.spec)
	if err != nil {
		return nil, err
	}
	started, err := c.start(id, env, restarts)
	if err != nil {
		return nil, w.refuse(err)
	}
	return started, nil
}

func (w *workload) Release() {
	w.end()
	if w.network != nil {
		w.network.Close()
	}
	w.nodes.admissions.Release(w.pod.UID)
}

// container returns nil for a name that the pod does not have.
func (w *workload) container(name string) *workloadContainer {
	return lists.Find(w.containers, func(c *workloadContainer) bool { return c.spec.Name == name })
}

func (w *workload) relayAPIServer(ctx context.Context) error {
	return w.network.Do(func() error {
		listener, err := net.Listen("tcp", podAPIAddress)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = listener.Close() })
			go process.Serve(listener, process.ForwardTo("tcp", Address(w.nodes.Client.Config)))
		}
		return err
	})
}

// writeEtc writes the files that resolve the pod's own name and those of others.
func (w *workload) writeEtc() error {
	names := install.HostnameOf(w.pod)
	if subdomain := w.pod.Spec.Subdomain; subdomain != "" {
		names = fmt.Sprintf("%s.%s.%s.svc.cluster.local %[1]s", names, subdomain, w.pod.Namespace)
	}
	hosts := fmt.Appendf(nil, "127.0.0.1 localhost\n%s %s\n", w.address, names)
	for _, alias := range w.pod.Spec.HostAliases {
		hosts = fmt.Appendf(hosts, "%s %s\n", alias.IP, strings.Join(alias.Hostnames, " "))
	}
	files := podFiles{root: w.dir}
	return errors.Join(
		files.writeFile("etc/hosts", hosts),
		files.writeFile("etc/hostname", []byte(install.HostnameOf(w.pod)+"\n")),
		files.writeFile("etc/resolv.conf", isolate.Resolver(w.pod.Namespace+".svc.cluster.local")),
		files.writeFile("etc/nsswitch.conf", []byte("hosts: files dns\n")),
	)
}

// writeVolumes fills a folder for each volume, and keeps it current until the context ends.
func (w *workload) writeVolumes(ctx context.Context) error {
	for _, volume := range w.pod.Spec.Volumes {
		files := podFiles{client: w.nodes.Client, pod: w.pod, root: w.volumeDir(volume.Name)}
		if err := files.mountVolume(ctx, corev1.VolumeMount{MountPath: "/"}, volume); err != nil {
			return fmt.Errorf("the volume %s: %w", volume.Name, err)
		}
	}
	return nil
}

func (w *workload) volume(name string) corev1.Volume {
	return lists.Find(w.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
}

func (w *workload) volumeDir(name string) string {
	if empty := w.volume(name).EmptyDir; empty != nil && empty.Medium == corev1.StorageMediumMemory {
		return filepath.Join(w.memoryDir, name)
	}
	return filepath.Join(w.dir, "volumes", name)
}
