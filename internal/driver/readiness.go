package driver

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
)

// waitUntilReady returns once the container passes its readiness probe and its webhooks listen.
// It polls far more often than the probe's period, and skips the probe's initial delay.
func (c *container) waitUntilReady(ctx context.Context) error {
	const interval = 100 * time.Millisecond
	for !c.isReady(ctx) {
		if err := clock.Sleep(ctx, interval); err != nil {
			return err
		}
	}
	return nil
}

func (c *container) isReady(ctx context.Context) bool {
	for _, port := range strings.Fields(c.pod.Annotations[webhookPortsAnnotation]) {
		if !c.listens(intstr.Parse(port)) {
			return false
		}
	}
	ctx, cancel := clock.WithTimeout(ctx, time.Second)
	defer cancel()
	return c.passes(ctx, c.spec.ReadinessProbe)
}

// prober runs HTTP and TCP probes against one container.
type prober struct {
	spec *corev1.Container
	// dial returns errPortNotMoved if the port cannot be reached at all.
	dial func(port int32) (net.Conn, error)
}

// passes reports whether a probe succeeds. A probe that cannot run here counts as passed: exec, gRPC, or one on a port that was not remapped.
func (c prober) passes(ctx context.Context, probe *corev1.Probe) bool {
	switch {
	case probe == nil:
	case probe.TCPSocket != nil:
		return c.listens(probe.TCPSocket.Port)
	case probe.HTTPGet != nil:
		return c.answers(ctx, probe.HTTPGet)
	}
	return true
}

func (c prober) listens(port intstr.IntOrString) bool {
	connection, err := c.dial(c.portNumber(port))
	if err != nil {
		return errors.Is(err, errPortNotMoved)
	}
	return connection.Close() == nil
}

func (c prober) answers(ctx context.Context, get *corev1.HTTPGetAction) bool {
	client := &http.Client{Transport: &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return c.dial(c.portNumber(get.Port)) },
		DisableKeepAlives: true,
		// A kubelet does not verify the certificate either.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
	address := strings.ToLower(string(get.Scheme)) + "://localhost/" + strings.TrimPrefix(get.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false
	}
	for _, header := range get.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	response, err := client.Do(request)
	if err != nil {
		return errors.Is(err, errPortNotMoved)
	}
	defer response.Body.Close()
	return response.StatusCode < http.StatusBadRequest
}

// portNumber returns the number of a port. It looks up a named port in the container's ports.
func (c prober) portNumber(port intstr.IntOrString) int32 {
	for _, declared := range c.spec.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			return declared.ContainerPort
		}
	}
	return port.IntVal
}
