package cluster

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// ServeReleases has a handler stand in for Kubernetes' downloads until the test ends.
func ServeReleases(t *testing.T, handler http.Handler) {
	server, original := httptest.NewServer(handler), releaseURL
	releaseURL = server.URL
	t.Cleanup(func() {
		server.Close()
		releaseURL = original
	})
}
