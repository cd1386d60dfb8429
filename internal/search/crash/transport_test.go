package crash

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTransport(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("refuse") {
			w.WriteHeader(http.StatusConflict)
		}
	}))
	defer server.Close()
	const workload = "/apis/kueue.x-k8s.io/v1beta2/namespaces/n/workloads/w/status"
	for name, tc := range map[string]struct {
		method, path, at string
		status           int
		killed           bool
		hit              string
	}{
		"a kill":        {"PATCH", workload, "patch:workloads/status:1", 504, true, "c was killed just after its patch number 1 of workloads/status (w)"},
		"a lost answer": {"POST", "/api/v1/namespaces/n/pods", "create:pods:1:lost", 504, false, "c got no answer to its create number 1 of pods"},
		"a namespace":   {"DELETE", "/api/v1/namespaces/n", "delete:namespaces:1:lost", 504, false, "c got no answer to its delete number 1 of namespaces (n)"},
		"a later point": {"PATCH", workload, "patch:workloads/status:2", 200, false, ""},
		"a read":        {"GET", workload, "patch:workloads/status:1", 200, false, ""},
		"a dry run":     {"PATCH", workload + "?dryRun=All", "patch:workloads/status:1", 200, false, ""},
		"a refusal":     {"PATCH", workload + "?refuse", "patch:workloads/status:1", 409, false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			at, err := ParsePoint(tc.at)
			require.NoError(t, err)
			tap, killed := NewTap("c", at), false
			transport := Transport{Next: http.DefaultTransport, Listener: func(*http.Request) (*Tap, func()) { return tap, func() { killed = true } }}
			request, err := http.NewRequestWithContext(t.Context(), tc.method, server.URL+tc.path, nil)
			require.NoError(t, err)
			response, err := transport.RoundTrip(request)
			require.NoError(t, err)
			defer response.Body.Close()
			hit, _ := tap.Hit()
			assert.Equal(t, []any{tc.status, tc.killed, tc.hit}, []any{response.StatusCode, killed, hit})
		})
	}
}
