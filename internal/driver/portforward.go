package driver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// NodeAddress is the address of the host's node, and its pods have the ones after it. Nothing listens on any of them.
// The API server reaches them through the egress proxy, and Kubernetes needs them for the endpoints of Services.
var NodeAddress = netip.MustParseAddr("10.255.0.1")

func (h *Host) kubeletSocket() string { return filepath.Join(h.Workspace.Dir, "host-kubelet.sock") }

// servePortForward serves the /portForward endpoint of the kubelet API for the controllers' pods.
func (h *Host) servePortForward(ctx context.Context) error {
	routes := http.NewServeMux()
	routes.HandleFunc("/portForward/{namespace}/{pod}", h.forwardPorts)
	return serveKubelet(ctx, h.kubeletSocket(), routes)
}

// serveKubelet serves a part of the kubelet API on a Unix socket, until the context ends.
func serveKubelet(ctx context.Context, socket string, routes http.Handler) error {
	listener, err := process.ListenUnix(socket)
	if err != nil {
		return err
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: routes}}
	kube.StartTLS(server)
	context.AfterFunc(ctx, func() { _ = server.Config.Close() })
	return nil
}

// forwardPorts serves one client. For each connection, the client opens a stream for errors, and then one for data.
func (h *Host) forwardPorts(out http.ResponseWriter, in *http.Request) {
	runner := lists.Find(h.runners(), func(r *podRunner) bool {
		return r.pod.Namespace == in.PathValue("namespace") && r.pod.Name == in.PathValue("pod")
	})
	if runner == nil {
		http.Error(out, "the pod is only simulated, so it has no ports", http.StatusNotFound)
		return
	}
	if _, err := httpstream.Handshake(in, out, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return
	}
	var failures sync.Map
	connection := spdy.NewResponseUpgrader().UpgradeResponse(out, in, func(stream httpstream.Stream, replySent <-chan struct{}) error {
		id := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
			failures.Store(id, stream)
			return nil
		}
		failure, found := failures.LoadAndDelete(id)
		if !found {
			return errors.New("the stream for errors must come first")
		}
		go func() {
			<-replySent
			runner.forward(stream, failure.(httpstream.Stream))
		}()
		return nil
	})
	if connection != nil {
		defer connection.Close()
		<-connection.CloseChan()
	}
}

// forward relays a stream to the port that it names.
func (r *podRunner) forward(data, failure httpstream.Stream) {
	defer failure.Close()
	defer data.Close()
	port, _ := strconv.ParseUint(data.Headers().Get(corev1.PortHeader), 10, 16)
	r.mu.Lock()
	latest := r.latest
	r.mu.Unlock()
	if latest == nil {
		fmt.Fprint(failure, "the program has not started")
		return
	}
	server, err := latest.dial(int32(port))
	if err != nil {
		fmt.Fprint(failure, err)
		return
	}
	process.Relay(data, server)
}
