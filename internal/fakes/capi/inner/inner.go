// Package inner serves simulated workload clusters, without starting a control plane for each of them.
//
// A workload cluster is a set of namespaces on the simulation's own API server, whose names share a prefix. A proxy
// on loopback identifies the cluster by the token in its kubeconfig, and shows those namespaces without the prefix.
package inner

import (
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// clusters holds the open clusters by token. It is global so that, like real clusters, they outlive a restart of their manager.
var clusters sync.Map

type cluster struct {
	prefix string
	proxy  *httputil.ReverseProxy
}

// server starts the shared proxy server on the first call. It returns the server, and the certificate that its clients must trust.
var server = sync.OnceValues(func() (*httptest.Server, []byte) {
	s := httptest.NewUnstartedServer(http.HandlerFunc(serve))
	return s, kube.StartTLS(s)
})

// Address returns the address that serves all workload clusters.
func Address() string {
	s, _ := server()
	return s.Listener.Addr().String()
}

// NodeLabels returns the labels that assign a Node on the simulation's API server to the workload cluster with this prefix.
func NodeLabels(prefix string) map[string]string {
	return map[string]string{"seatrial.test/workload-cluster": strings.TrimSuffix(prefix, "-")}
}

// Open returns the kubeconfig of a new cluster. Its requests go through the client's transport, so the simulation sees their writes.
func Open(client *kube.Client, prefix string) ([]byte, error) {
	outer, isREST := client.Discovery().RESTClient().(*rest.RESTClient)
	target, err := url.Parse(client.Config.Host)
	if err != nil || !isREST {
		return nil, errors.Join(errors.New("a workload cluster needs a real API server"), err)
	}
	token := rand.Text()
	c := &cluster{prefix: prefix}
	c.proxy = &httputil.ReverseProxy{
		Transport: outer.Client.Transport, ErrorLog: log.New(io.Discard, "", 0), ModifyResponse: c.translateResponse, FlushInterval: -1,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(target)
			request.Out.Header.Del("Authorization")
			request.Out.Header.Del("Accept-Encoding")
		},
	}
	clusters.Store(token, c)
	s, caBundle := server()
	return kube.Kubeconfig(s.URL, caBundle, "", token)
}

// Close removes a cluster, so that its kubeconfig is no longer accepted.
func Close(prefix string) {
	clusters.Range(func(token, c any) bool {
		if c.(*cluster).prefix == prefix {
			clusters.Delete(token)
		}
		return true
	})
}

func serve(out http.ResponseWriter, in *http.Request) {
	found, ok := clusters.Load(strings.TrimPrefix(in.Header.Get("Authorization"), "Bearer "))
	if !ok {
		http.Error(out, "no simulated cluster has this token", http.StatusUnauthorized)
		return
	}
	c := found.(*cluster)
	if err := c.translateRequest(in); err != nil {
		http.Error(out, "a simulated workload cluster does not model this: "+err.Error(), http.StatusForbidden)
		return
	}
	c.proxy.ServeHTTP(out, in)
}
