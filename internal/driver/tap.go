package driver

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
)

// apiServer describes how a program connects to the API server.
type apiServer struct {
	config *rest.Config
	// address is the server's host and port. socket is a Unix socket that forwards to that address, for use from another network namespace.
	address, socket string
}

// Address returns the host and port of an API server on this machine.
func Address(config *rest.Config) string {
	return strings.Trim(strings.TrimPrefix(config.Host, "https://"), "/")
}

// openAPIServer makes a server reachable through a socket of this name too, until the context ends.
func (h *Host) openAPIServer(ctx context.Context, config *rest.Config, name string) (apiServer, error) {
	server := apiServer{config: config, address: Address(config), socket: filepath.Join(h.Workspace.Dir, name)}
	return server, process.ServeUnix(ctx, server.socket, process.ForwardTo("tcp", server.address))
}

// openTappedServer starts a proxy of the API server on loopback, which reports each write to the current tap, and each event to the current view.
// It has no credentials of its own, so a program keeps the rights of its ServiceAccount.
func (h *Host) openTappedServer(ctx context.Context) (apiServer, error) {
	upstream, err := url.Parse(h.Client.Config.Host)
	if err != nil {
		return apiServer{}, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(h.Client.Config))
	if err != nil {
		return apiServer{}, err
	}
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(upstream) },
		Transport: crash.Transport{Next: stale.Transport{Next: transport, View: h.view.Load}, Listener: func(*http.Request) (*crash.Tap, func()) {
			return h.tap.Load(), h.crashTapped
		}},
		// The events of a watch must be forwarded at once.
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	})
	proxy.EnableHTTP2 = true
	authority := kube.StartTLS(proxy)
	context.AfterFunc(ctx, func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return h.openAPIServer(ctx, &rest.Config{Host: proxy.URL, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}, "tapped.sock")
}

// Intercept reports the writes of the Tapped component to a tap from now on, and the events of its watches to a view. Either may be nil.
func (h *Host) Intercept(tap *crash.Tap, view *stale.View) {
	h.tap.Store(tap)
	h.view.Store(view)
}

// crashTapped sends SIGKILL to the Tapped component's programs. The programs are restarted immediately.
func (h *Host) crashTapped() {
	for _, runner := range h.runners() {
		if h.isTapped(runner) {
			runner.crash()
		}
	}
}

// panicCode is the exit code of a Go program that panics.
const panicCode = 2

// excusesExit reports whether a controller has exited because it got no answer to a write. Giving up and starting again is a valid way to handle that.
func (h *Host) excusesExit(r *podRunner, code int) bool {
	return h.isTapped(r) && code != panicCode && h.tap.Load().ExcuseExit()
}
