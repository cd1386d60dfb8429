package driver

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// proxy serves one HTTP CONNECT request of the API server for a Service's address. It does the work of kube-proxy for webhooks.
func (h *Host) proxy(ctx context.Context, client net.Conn) {
	request, err := http.ReadRequest(bufio.NewReader(client))
	if err != nil {
		return
	}
	server, err := h.dial(ctx, request.RequestURI)
	if err != nil {
		// The API server puts the status line into its own error.
		fmt.Fprintf(client, "HTTP/1.1 503 %s\r\n\r\n", strings.Join(strings.Fields(err.Error()), " "))
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	process.Relay(client, server)
}

func (h *Host) dial(ctx context.Context, address string) (net.Conn, error) {
	if h.RunsPods && address == kubeletAddress {
		return process.Dial("unix", kubeletSocket(h.Workspace))
	}
	if address == netip.AddrPortFrom(NodeAddress, kubeletPort).String() {
		return process.Dial("unix", h.kubeletSocket())
	}
	server, err := h.dialService(ctx, address)
	if err != nil && h.RunsPods {
		// Try the address directly, because it may belong to a pod or to a Service for pods. The isolated network has no other addresses.
		if direct, directErr := new(net.Dialer).DialContext(ctx, "tcp", address); directErr == nil {
			return direct, nil
		}
	}
	return server, err
}

func (h *Host) dialService(ctx context.Context, address string) (net.Conn, error) {
	services, err := h.Client.CoreV1().Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, service := range services.Items {
		for _, port := range service.Spec.Ports {
			if net.JoinHostPort(service.Spec.ClusterIP, fmt.Sprint(port.Port)) == address {
				return h.dialEndpoint(&service, port.TargetPort)
			}
		}
	}
	return nil, fmt.Errorf("no Service has the address %s", address)
}

// dialEndpoint connects to a ready pod of a Service. Like kube-proxy, it uses a terminating pod only if there is no other.
func (h *Host) dialEndpoint(service *corev1.Service, port intstr.IntOrString) (net.Conn, error) {
	var chosen *container
	for _, runner := range h.runners() {
		if c := runner.ready.Load(); c != nil && selects(service, c.pod.Namespace, c.pod.Labels) && (chosen == nil || !runner.terminating.Load()) {
			chosen = c
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("no endpoints available for service %q: no controller that it selects is running and ready", service.Name)
	}
	return chosen.dial(chosen.portNumber(port))
}

func selects(service *corev1.Service, namespace string, podLabels map[string]string) bool {
	selector := service.Spec.Selector
	return service.Namespace == namespace && len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(podLabels))
}
