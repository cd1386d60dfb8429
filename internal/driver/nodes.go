package driver

import (
	"context"
	"errors"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/driver/environment"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/driver/services"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/node"
)

// Nodes runs the containers of the pods on simulated nodes as processes. It works only inside an enclosed run.
type Nodes struct {
	Client       *kube.Client
	Workspace    *process.Workspace
	Environments environment.Set
	// OnRefusal is called for each pod that fails because it cannot run here.
	OnRefusal func(pod *kube.Object, reason error)

	admissions node.Admissions

	mu   sync.Mutex
	pods map[types.UID]*workload
	// lastAddress is the IP address of the newest pod. Addresses are never reused.
	lastAddress netip.Addr
}

// Start serves the pods, their logs and their Services until the context ends.
func (n *Nodes) Start(ctx context.Context) error {
	n.pods, n.lastAddress = map[types.UID]*workload{}, isolate.Gateway.Addr()
	err := errors.Join(
		services.ServeNames(ctx, n.Client, netip.AddrPortFrom(isolate.Gateway.Addr(), 53).String()),
		services.Proxy(ctx, n.Client),
		n.serveLogs(ctx),
	)
	if err != nil {
		return err
	}
	return kube.NewWatcher(ctx, n.Client, kube.OnChange(func(change kube.Change) { n.onPodChange(ctx, change) })).Sync(ctx, kube.Scope{Kind: kube.Pod})
}

func (n *Nodes) onPodChange(ctx context.Context, change kube.Change) {
	pod, err := kube.Typed[corev1.Pod](change.Object)
	if err != nil || pod.Spec.NodeName == "" || pod.Spec.NodeName == NodeName {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	w := n.pods[pod.UID]
	if w == nil {
		n.lastAddress = n.lastAddress.Next()
		w = newWorkload(ctx, n, pod, n.lastAddress)
		n.pods[pod.UID] = w
		defer func() { go w.run(ctx) }()
	}
	w.worker.Update(pod, change.Deleted)
	if change.Deleted {
		delete(n.pods, pod.UID)
	}
	if change.Deleted || capacity.Finished(pod) {
		// Release the resources now, because the scheduler may give them to another pod before this pod's processes are killed.
		n.admissions.Release(pod.UID)
	}
}

// find returns a container of a pod that exists, or nil.
func (n *Nodes) find(namespace, pod, name string) *workloadContainer {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, w := range n.pods {
		if w.pod.Namespace == namespace && w.pod.Name == pod {
			return w.container(name)
		}
	}
	return nil
}

// announce sets the node's address, which the API server uses to fetch logs, and returns the node.
func (n *Nodes) announce(ctx context.Context, name string) (*corev1.Node, error) {
	addresses := []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: isolate.Gateway.Addr().String()}}
	object, err := n.Client.Merge(ctx, kube.NewObject(kube.Node, "", name), map[string]any{"status": map[string]any{"addresses": addresses}}, "status")
	if err != nil {
		return nil, err
	}
	return kube.Typed[corev1.Node](object)
}
