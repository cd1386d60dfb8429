package driver

import (
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The addresses are only names in a request. Each connection is a pipe in memory.
func TestProxy(t *testing.T) {
	service := func(name, namespace, ip string, selector map[string]string) *corev1.Service {
		return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace}, Spec: corev1.ServiceSpec{
			ClusterIP: ip, Selector: selector, Ports: []corev1.ServicePort{{Port: 443, TargetPort: intstr.FromString("webhook")}},
		}}
	}
	manager := map[string]string{"app": "manager"}
	client := fakeClient(
		service("hook", "system", "192.0.2.1", manager), service("elsewhere", "other", "192.0.2.2", manager), service("manual", "system", "192.0.2.3", nil),
	)
	c := newContainer(t, "containers: [{ports: [{name: webhook, containerPort: 9443}]}]")
	c.dial = func(port int32) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			fmt.Fprint(far, "this is port ", port)
		}()
		return near, nil
	}
	for name, tc := range map[string]struct {
		address  string
		notReady bool
		want     string
	}{
		"a ready controller":     {address: "192.0.2.1:443", want: "HTTP/1.1 200 OK\r\n\r\nthis is port 9443"},
		"one that is not ready":  {address: "192.0.2.1:443", notReady: true, want: `HTTP/1.1 503 no endpoints available for service "hook"`},
		"another namespace":      {address: "192.0.2.2:443", want: `HTTP/1.1 503 no endpoints available for service "elsewhere"`},
		"no selector":            {address: "192.0.2.3:443", want: `HTTP/1.1 503 no endpoints available for service "manual"`},
		"a port that is not one": {address: "192.0.2.1:80", want: "HTTP/1.1 503 no Service has the address 192.0.2.1:80"},
	} {
		t.Run(name, func(t *testing.T) {
			runner := &podRunner{}
			if !tc.notReady {
				runner.ready.Store(c)
			}
			host := &Host{Client: client, pods: map[types.UID]*podRunner{"1": runner}}
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				host.proxy(t.Context(), far)
			}()
			_, err := fmt.Fprintf(near, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", tc.address)
			require.NoError(t, err)
			answer, err := io.ReadAll(near)
			require.NoError(t, err)
			assert.Contains(t, string(answer), tc.want)
		})
	}
}
