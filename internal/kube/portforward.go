package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// DialPod connects to a port of a pod through the API server, as kubectl port-forward does. It opens no port on this machine.
// The API server's proxy would be simpler, but it removes the Authorization header.
func (c *Client) DialPod(ctx context.Context, pod *Object, port int32) (net.Conn, error) {
	address := c.CoreV1().RESTClient().Post().Resource("pods").Namespace(pod.GetNamespace()).Name(pod.GetName()).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(c.Config)
	if err != nil {
		return nil, err
	}
	tunnel, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, c.Config)
	if err != nil {
		return nil, err
	}
	dialer := portforward.NewFallbackDialerForStreaming(tunnel, spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, address),
		func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) })
	// The dialer takes no context, so it runs in a goroutine that the caller can abandon.
	near, far := net.Pipe()
	forwarded := &forwardedConn{Conn: near}
	go func() {
		defer far.Close()
		if err := forward(dialer, port, far); err != nil {
			forwarded.failure.Store(&err)
		}
	}()
	context.AfterFunc(ctx, func() { _ = near.Close() })
	return forwarded, nil
}

// forward relays one connection, until either side closes it.
func forward(dialer httpstream.Dialer, port int32, local net.Conn) error {
	connection, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return err
	}
	defer connection.Close()
	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, fmt.Sprint(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return connection.CreateStream(headers)
	}
	failures, err := open(corev1.StreamTypeError)
	if err != nil {
		return err
	}
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(data, local)
		_ = connection.Close()
	}()
	if received, _ := io.Copy(local, data); received > 0 {
		return nil
	}
	if message, _ := io.ReadAll(failures); len(message) > 0 {
		return errors.New(string(message))
	}
	return nil
}

// forwardedConn returns the reason why the forwarding has failed, in place of the error of a closed connection.
type forwardedConn struct {
	net.Conn
	failure atomic.Pointer[error]
}

func (c *forwardedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	return n, c.explain(err)
}

func (c *forwardedConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	return n, c.explain(err)
}

func (c *forwardedConn) explain(err error) error {
	if failure := c.failure.Load(); err != nil && failure != nil {
		return *failure
	}
	return err
}
