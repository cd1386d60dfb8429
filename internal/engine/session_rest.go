package engine

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// RESTConfig returns a configuration for the user's own clients, whose requests go through the session.
// Their writes are guarded and cleaned up like the session's own writes. Once they read an object, the session watches its kind.
// If the session refuses a request, it also aborts, so that the caller cannot mistake the refusal for an error from the API server.
func (s *Session) RESTConfig() *rest.Config {
	config := rest.CopyConfig(s.Client().Config)
	config.Wrap(func(direct http.RoundTripper) http.RoundTripper { return &restTransport{session: s, direct: direct} })
	return config
}

// restClients is the state that a session shares with the clients made from its RESTConfig.
type restClients struct {
	used atomic.Bool
	// writing is held during a write. Writes are serialized, because the checks for each write must see the effects of the previous write.
	writing sync.Mutex
	closed  bool
}

// close waits for the write in progress, and refuses later ones. Teardown would miss an object that was created after it began.
func (c *restClients) close() {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.closed = true
}

type restTransport struct {
	session *Session
	// direct is the client's own transport. It is needed for a request that upgrades its connection, such as exec.
	direct http.RoundTripper
}

// restRequest is a request for a resource.
type restRequest struct {
	*http.Request
	kube.Path
	session *Session
	kind    kube.Kind
	send    func(*http.Request) (*http.Response, error)
	body    []byte
}

// reviewGroups are the API groups whose kinds, such as TokenReview, only ask a question and are never stored.
var reviewGroups = []string{"authentication.k8s.io", "authorization.k8s.io"}

func (t *restTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	s := t.session
	r := &restRequest{Request: request.Clone(request.Context()), session: s, send: s.Client().RoundTrip}
	if request.Header.Get("Upgrade") != "" {
		r.send = t.direct.RoundTrip
	}
	// The API server derives the field manager from this header, and a sweep finds the run's objects by their manager.
	r.Header.Set("User-Agent", kube.Manager)
	var isResource bool
	if r.Path, isResource = kube.ParsePath(request.URL.Path); isResource {
		s.rest.used.Store(true)
	} else if request.Method == http.MethodGet {
		return r.send(r.Request)
	}
	var err error
	if r.kind, err = s.Client().Mapper.KindFor(r.Resource); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	if isResource && (err != nil || slices.Contains(reviewGroups, r.Resource.Group)) {
		// Pass reviews and unknown resources through. The API server has the best error message for an unknown resource.
		return r.send(r.Request)
	}
	if err := s.checkNeeded(r.kind); err != nil {
		return nil, r.refuse(err)
	}
	if r.isRead() {
		return r.read()
	}
	return r.write()
}

// isRead reports whether the request only reads. exec and attach never count, even with GET, because they could act in another user's container.
func (r *restRequest) isRead() bool {
	return r.Subresource == "portforward" || r.Method == http.MethodGet && r.Subresource != "exec" && r.Subresource != "attach"
}

// refuse ends the session, and returns the error for the client. It does nothing for a nil error.
func (r *restRequest) refuse(err error) error {
	if err != nil && r.Context().Err() == nil {
		r.session.abort(err)
	}
	return err
}

func (r *restRequest) read() (*http.Response, error) {
	s, ctx := r.session, r.Context()
	lookup := hook.Lookup{Kind: r.kind, Pattern: kube.NewObject(r.kind, "", r.Name).Object, Written: s.appliedOf(r.kind)}
	err := s.sandbox.CheckLookup(lookup)
	if _, isRefusal := errors.AsType[*hook.Unmodelled](err); !isRefusal {
		err = errors.Join(s.watches.AddNamespace(ctx, r.Namespace, false), s.watches.Add(ctx, r.kind, r.Namespace))
	}
	// Any other error is ignored, because a kind that cannot be watched can still be read.
	if _, isRefusal := errors.AsType[*hook.Unmodelled](err); isRefusal {
		return nil, r.refuse(err)
	}
	return r.send(r.Request)
}

// appliedOf returns the manifests of a kind that the session has applied.
func (s *Session) appliedOf(kind kube.Kind) (manifests []map[string]any) {
	for _, object := range s.tracker.Manifests() {
		if object.GroupVersionKind() == kind {
			manifests = append(manifests, object.Object)
		}
	}
	return manifests
}
