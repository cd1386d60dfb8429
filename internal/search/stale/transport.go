package stale

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// Transport passes each event of a watch through the current View.
type Transport struct {
	Next http.RoundTripper
	// View returns the view of the scenario that is running, or nil. A watch outlasts many scenarios.
	View func() *View
}

// RoundTrip implements http.RoundTripper. It leaves a watch over a WebSocket alone.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	target, isResource := kube.ParsePath(request.URL.Path)
	query, watched := request.URL.Query(), ""
	if isWatch, _ := strconv.ParseBool(query.Get("watch")); isWatch && isResource && request.Header.Get("Upgrade") == "" {
		watched = target.Resource.GroupResource().String()
	}
	if view := t.View(); view != nil {
		view.noteRequest(watched)
	}
	if watched == "" {
		return t.Next.RoundTrip(request)
	}
	response, err := t.Next.RoundTrip(askingForJSON(request))
	if err == nil && response.StatusCode == http.StatusOK {
		isListing, _ := strconv.ParseBool(query.Get("sendInitialEvents"))
		response.Body = &stream{
			Closer: response.Body, events: json.NewDecoder(response.Body), request: request.Context(), view: t.View, resource: watched, isListing: isListing,
		}
	}
	return response, err
}

// askingForJSON returns a copy of a request that accepts only uncompressed JSON. A client that prefers Protobuf reads JSON too.
func askingForJSON(request *http.Request) *http.Request {
	request = request.Clone(request.Context())
	accepted := lists.Filter(strings.Split(request.Header.Get("Accept"), ","), func(mediaType string) bool {
		return strings.Contains(mediaType, runtime.ContentTypeJSON)
	})
	request.Header.Set("Accept", strings.Join(append(accepted, runtime.ContentTypeJSON), ","))
	request.Header.Del("Accept-Encoding")
	return request
}

// expired is the event with which an API server ends a watch that has fallen too far behind.
const expired = `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure", "reason": "Expired", "code": 410, ` +
	`"message": "too old resource version"}}`

var verbs = map[watch.EventType]string{watch.Added: "create", watch.Modified: "update", watch.Deleted: "delete"}

// stream is the body of a watch.
type stream struct {
	io.Closer
	events   *json.Decoder
	request  context.Context
	view     func() *View
	resource string
	// isListing is set while the watch sends the existing objects. They are a list, and no changes.
	isListing bool

	unread     bytes.Buffer
	hasExpired bool
}

func (s *stream) Read(into []byte) (int, error) {
	if s.unread.Len() == 0 && !s.hasExpired {
		next, err := s.next()
		if err != nil {
			return 0, err
		}
		s.unread.Write(next)
		s.unread.WriteByte('\n')
	}
	return s.unread.Read(into)
}

// next returns the next event, once the view lets it pass.
func (s *stream) next() (raw json.RawMessage, _ error) {
	var decoded struct {
		Type   watch.EventType              `json:"type"`
		Object metav1.PartialObjectMetadata `json:"object"`
	}
	if err := s.events.Decode(&raw); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(raw, &decoded); err != nil {
		return nil, err
	}
	object, view := decoded.Object, s.view()
	switch {
	case s.isListing:
		s.isListing = object.Annotations[metav1.InitialEventsAnnotationKey] == ""
	case view != nil && !view.deliver(s.request, event{verbs[decoded.Type], s.resource, object.Name, object.ResourceVersion}):
		s.hasExpired = true
		return []byte(expired), nil
	}
	return raw, nil
}
