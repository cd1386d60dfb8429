package engine

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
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
	// Only a client whose wrapper was removed ever dials, because the wrapper sends requests through the session's own connections.
	config.Dial = func(context.Context, string, string) (net.Conn, error) {
		s.abort(errUnguardedClient)
		return nil, errUnguardedClient
	}
	return config
}

var errUnguardedClient = errors.New("a client has replaced the transport, host or credentials of t.Config(); " +
	"use the config's Wrap to add a transport, and its Impersonate to act as another user")

// restClients is the state that a session shares with the clients made from its RESTConfig.
type restClients struct {
	// used is set by a request for a resource, and watched by a watch.
	used, watched atomic.Bool
	// waiting is held during Eventually and Consistently.
	waiting sync.Mutex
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
	if !r.hasSessionsIdentity() {
		return nil, r.refuse(errUnguardedClient)
	}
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

// hasSessionsIdentity reports whether the client has kept the server and the token of the session.
// The request is sent with the session's client certificate, if it has one, and the API server would then ignore another token.
func (r *restRequest) hasSessionsIdentity() bool {
	config := r.session.Client().Config
	if server, _, err := rest.DefaultServerUrlFor(config); err != nil || server.Host != r.URL.Host {
		return false
	}
	if config.ExecProvider != nil || config.AuthProvider != nil || config.BearerTokenFile != "" || config.Username != "" {
		// The token is not known here.
		return true
	}
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") == config.BearerToken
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
	if watch := r.URL.Query().Get("watch"); watch != "" && watch != "false" {
		if s.cluster.Info().IsSimulation() {
			return nil, r.refuse(&hook.Unmodelled{Fake: "clock", What: "the time that a watch or an informer takes to deliver a change", Real: "all"})
		}
		s.rest.watched.Store(true)
	}
	pattern := kube.NewObject(r.kind, "", r.Name)
	if selector, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector")); err == nil && r.kind == kube.Event {
		// The fakes record only some events, and must know which are looked for.
		for _, field := range []string{"reason", "involvedObject.kind"} {
			if value, isGiven := selector.RequiresExactMatch(field); isGiven {
				_ = unstructured.SetNestedField(pattern.Object, value, strings.Split(field, ".")...)
			}
		}
	}
	err := s.sandbox.CheckLookup(hook.Lookup{Kind: r.kind, Pattern: pattern.Object, Written: s.appliedOf(r.kind)})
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
