package services

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// Proxy listens on the address of each Service, and relays its TCP connections to ready pods until the context ends.
func Proxy(ctx context.Context, client *kube.Client) error {
	listeners := map[types.UID][]net.Listener{}
	// listeners needs no lock, because a watcher reports the changes of one scope sequentially.
	onChange := func(change kube.Change) {
		for _, listener := range listeners[change.Object.GetUID()] {
			_ = listener.Close()
		}
		delete(listeners, change.Object.GetUID())
		if service, err := kube.Typed[corev1.Service](change.Object); err == nil && !change.Deleted && hasAddress(service) {
			listeners[service.UID] = listen(ctx, client, service)
		}
	}
	return kube.NewWatcher(ctx, client, kube.OnChange(onChange)).Sync(ctx, kube.Scope{Kind: kube.KindOf("v1", "Service")})
}

func listen(ctx context.Context, client kubernetes.Interface, service *corev1.Service) (listeners []net.Listener) {
	for _, port := range service.Spec.Ports {
		if port.Protocol != corev1.ProtocolTCP {
			continue
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(service.Spec.ClusterIP, fmt.Sprint(port.Port)))
		if err != nil {
			progress.Say("the Service %s/%s cannot be reached: %v", service.Namespace, service.Name, err)
			continue
		}
		listeners = append(listeners, listener)
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		go process.Serve(listener, func(connection net.Conn) {
			if targets := targetsOf(ctx, client, service, port.Name); len(targets) > 0 {
				process.ForwardTo("tcp", targets[rand.IntN(len(targets))])(connection)
			}
		})
	}
	return listeners
}

func targetsOf(ctx context.Context, client kubernetes.Interface, service *corev1.Service, portName string) (targets []string) {
	// After an error there is no target, and the connection is closed.
	endpoints, _ := readyEndpoints(ctx, client, service)
	for _, endpoint := range endpoints {
		for _, port := range endpoint.ports {
			if ptr.Deref(port.Name, "") == portName && port.Port != nil {
				targets = append(targets, net.JoinHostPort(endpoint.Addresses[0], fmt.Sprint(*port.Port)))
			}
		}
	}
	return targets
}
