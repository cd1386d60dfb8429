package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// write checks a write of the user's client, sends it, and lets a simulation's controllers react to it.
func (r *restRequest) write() (response *http.Response, err error) {
	s := r.session
	if r.Body != nil {
		defer r.Body.Close()
		if r.body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	s.rest.writing.Lock()
	defer s.rest.writing.Unlock()
	if s.rest.closed {
		return nil, errors.New("the feature has ended, so its client can no longer write")
	}
	// Keep the request alive for a grace period if the caller cancels it, because a write that was sent must be recorded.
	ctx, cancel := kube.WithGracePeriod(r.Context())
	defer cancel()
	if r.Subresource != "proxy" && r.Header.Get("Upgrade") == "" {
		r.Request = r.WithContext(ctx)
		r.Header.Set("Accept", runtime.ContentTypeJSON)
	}
	switch {
	case r.kind.Empty():
		return nil, r.refuse(fmt.Errorf("%s %s is not a request for a resource, so it could harm the cluster", r.Method, r.URL.Path))
	case r.Method == http.MethodDelete && r.Subresource == "":
		response, err = r.delete(ctx)
	case r.Subresource == "" && r.URL.Query().Has("dryRun"):
		return r.sendBody(r.body, true)
	case r.kind.Kind == "Binding" && r.kind.Group == "":
		response, err = r.bind(ctx)
	case r.Name == "":
		response, err = r.create(ctx)
	default:
		response, err = r.change(ctx)
	}
	// Let the fakes react. Otherwise a check that nothing happens would pass in simulation only because no fake has run yet.
	if err == nil {
		_ = r.refuse(s.Settle(ctx))
	}
	return response, err
}

func (r *restRequest) sendBody(body []byte, dryRun bool) (*http.Response, error) {
	request := r.Clone(r.Context())
	request.Body, request.GetBody, request.ContentLength = nil, nil, int64(len(body))
	if len(body) > 0 {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, _ = request.GetBody()
	}
	if query := request.URL.Query(); dryRun {
		query.Set("dryRun", metav1.DryRunAll)
		request.URL.RawQuery = query.Encode()
	}
	return r.send(request)
}

var errNotJSON = errors.New("a client sent a request that is not JSON; leave the ContentType of t.Config() as it is")

// manifest decodes the body, which must be a whole object.
func (r *restRequest) manifest() (*kube.Object, error) {
	object := &kube.Object{}
	if err := utilyaml.Unmarshal(r.body, &object.Object); err != nil || object.Object == nil {
		return nil, errNotJSON
	}
	object.SetGroupVersionKind(r.kind)
	if r.Namespace != "" {
		object.SetNamespace(cmp.Or(object.GetNamespace(), r.Namespace))
	} else {
		object.SetNamespace("")
	}
	r.session.options.Secrets.AddObject(object.Object)
	return object, nil
}

func (r *restRequest) isApply() bool {
	return r.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType)
}

// errRejected means that the API server responded with an error. That response must reach the client unchanged.
var errRejected = errors.New("the API server rejected the write")

func (r *restRequest) create(ctx context.Context) (response *http.Response, _ error) {
	s := r.session
	object, err := r.manifest()
	if err == nil {
		err = s.checkNameIsPrivate(object)
	}
	if err != nil {
		return nil, r.refuse(err)
	}
	if object.GetName() == "" && object.GetGenerateName() != "" {
		generateName(object)
	}
	s.adapt(object)
	if err = s.neighbors.Check(ctx, object); err == nil {
		err = s.admit(ctx, object)
	}
	if err != nil {
		return nil, r.refuse(fmt.Errorf("%s: %w", kube.Describe(object), err))
	}
	if query := r.URL.Query(); !r.isApply() {
		query.Del("fieldManager")
		r.URL.RawQuery = query.Encode()
	}
	_, err = s.create(ctx, object, func() (*kube.Object, error) {
		body, err := object.MarshalJSON()
		if err == nil {
			response, err = r.sendBody(body, false) //nolint:bodyclose // The response goes to the client.
		}
		if err != nil || response.StatusCode >= http.StatusMultipleChoices {
			return nil, cmp.Or(err, errRejected)
		}
		return kube.ReadObject(response)
	})
	if err == nil && r.isApply() && s.cluster.Info().Existing {
		err = s.applyLabels(ctx, object)
	}
	if err != nil && !errors.Is(err, errRejected) {
		return nil, err
	}
	return response, nil
}

// checkNameIsPrivate returns an error if another scenario could use the same object, unless the session runs alone.
// A YAML scenario can wait until its names are free, because they are known before it starts. The names that Go code uses are not known in advance.
func (s *Session) checkNameIsPrivate(object *kube.Object) error {
	switch namespace := object.GetNamespace(); {
	case s.exclusive, s.tracker.OwnsNamespace(namespace):
	case namespace != "":
		return fmt.Errorf("%s is in a namespace that the feature has not created, and other tests run in parallel; use t.Namespace(), or set Exclusive", kube.Describe(object))
	case object.GetName() != "" && !strings.Contains(object.GetName(), s.id):
		return fmt.Errorf("%s has no namespace, and other tests run in parallel; put t.ID() into its name, or set Exclusive", kube.Describe(object))
	}
	return nil
}

// applyLabels makes Seatrial a manager of the session's labels, after a server-side apply has written them under the user's field manager.
func (s *Session) applyLabels(ctx context.Context, object *kube.Object) error {
	labelled := kube.NewObject(object.GroupVersionKind(), object.GetNamespace(), object.GetName())
	labelled.SetLabels(s.labels())
	resource, err := s.Client().ResourceOf(object)
	if err == nil {
		_, err = resource.Apply(ctx, object.GetName(), labelled, metav1.ApplyOptions{FieldManager: kube.Manager})
	}
	return err
}

// bind sends a Binding to the subresource of its pod, because creating one changes that pod.
func (r *restRequest) bind(ctx context.Context) (*http.Response, error) {
	binding, err := r.manifest()
	if err != nil {
		return nil, r.refuse(err)
	}
	r.kind, r.Name, r.Subresource = kube.Pod, binding.GetName(), "binding"
	r.URL.Path = path.Join(path.Dir(path.Clean(r.URL.Path)), "pods", r.Name, r.Subresource)
	return r.change(ctx)
}

// change handles any write to an object that has a name, or to one of its subresources.
func (r *restRequest) change(ctx context.Context) (*http.Response, error) {
	s := r.session
	isWholeObject := r.Subresource == "" && (r.Method == http.MethodPut || r.isApply())
	current, err := s.Client().Get(ctx, r.kind, r.Namespace, r.Name)
	switch {
	case apierrors.IsNotFound(err) && isWholeObject:
		// A server-side apply creates a missing object, and for some kinds so does an update.
		return r.create(ctx)
	case apierrors.IsNotFound(err):
		return r.sendBody(r.body, false)
	case err != nil:
		return nil, r.refuse(fmt.Errorf("cannot tell whether the %s %s is this feature's: %w", r.kind.Kind, r.Name, err))
	}
	isUpdate := (r.Method == http.MethodPut || r.Method == http.MethodPatch) && r.Subresource != "proxy"
	check := s.checkOwned
	if isUpdate {
		check = s.checkMayChange
	} else if r.Subresource == "eviction" {
		check = s.admitDelete
	}
	if err := r.refuse(check(ctx, current)); err != nil {
		return nil, err
	}
	if !isUpdate {
		return r.sendBody(r.body, false)
	}
	if isWholeObject && s.tracker.Created(current.GetUID()) != nil {
		// Add the session's labels and settings again, because the client's copy may lack what the session added on creation.
		object, err := r.manifest()
		if err != nil {
			return nil, r.refuse(err)
		}
		s.adapt(object)
		s.label(object)
		r.body, _ = object.MarshalJSON()
	}
	return r.update(ctx, current)
}

// update sends a change as a dry run first, and sends it for real only if the result harms no other user's objects.
func (r *restRequest) update(ctx context.Context, current *kube.Object) (*http.Response, error) {
	s := r.session
	response, err := r.sendBody(r.body, true)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	after, err := kube.ReadObject(response)
	if err == nil && r.Subresource == "scale" {
		after, err = s.afterScaling(ctx, current, after)
	}
	if err != nil {
		return nil, err
	}
	s.options.Secrets.AddObject(after.Object)
	if err := s.admitChange(ctx, current, after); err != nil {
		return nil, r.refuse(fmt.Errorf("%s: %w", kube.Describe(current), err))
	}
	mayDetach := !maps.Equal(current.GetLabels(), after.GetLabels()) || !reflect.DeepEqual(current.GetOwnerReferences(), after.GetOwnerReferences())
	needsLabels := (s.losesLabels(current, after) || mayDetach && s.needsLabels(current)) && !r.URL.Query().Has("dryRun")
	if response, err = r.sendBody(r.body, false); err == nil && needsLabels {
		// Add the labels after the client's request, because adding them changes the resource version, which that request may depend on.
		err = s.addLabels(ctx, current)
	}
	return response, err
}
