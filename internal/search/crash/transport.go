package crash

import (
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Transport reports each successful write to a Tap, and carries out the Action that the Tap returns.
type Transport struct {
	Next http.RoundTripper
	// Listener returns the tap for a request, or nil, and a function that kills the request's sender.
	Listener func(*http.Request) (tap *Tap, kill func())
}

var verbs = map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}

// lostAnswer is the response that the API server sends when it times out on a request that may still succeed.
const lostAnswer = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Timeout", "code": 504, "message": "the answer was lost"}`

// RoundTrip implements http.RoundTripper. For Kill, it kills the sender before returning, so that the sender never sees that the write succeeded.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Next.RoundTrip(request)
	verb := verbs[request.Method]
	target, isResource := kube.ParsePath(request.URL.Path)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices || verb == "" || !isResource || request.URL.Query().Has("dryRun") {
		return response, err
	}
	tap, kill := t.Listener(request)
	switch tap.Wrote(verb, path.Join(target.Resource.Resource, target.Subresource), target.Name) {
	case Proceed:
		return response, nil
	case Kill:
		kill()
	case LoseAnswer:
	}
	response.Body.Close()
	return &http.Response{
		StatusCode: http.StatusGatewayTimeout, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader(lostAnswer)), ContentLength: int64(len(lostAnswer)), Request: request,
	}, nil
}
