package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// delete deletes an object or a collection. It deletes a collection one object at a time, so that only those which were checked are deleted.
func (r *restRequest) delete(ctx context.Context) (response *http.Response, _ error) {
	s, query, collection := r.session, r.URL.Query(), r.URL.Path
	options, err := r.deleteOptions()
	if err != nil {
		return nil, r.refuse(err)
	}
	var objects []*kube.Object
	if r.Name == "" {
		objects, err = s.Client().List(ctx, kube.Scope{Kind: r.kind, Namespace: r.Namespace, Labels: query.Get("labelSelector"), Fields: query.Get("fieldSelector")})
	} else {
		objects, collection = make([]*kube.Object, 1), path.Dir(path.Clean(collection))
		objects[0], err = s.Client().Get(ctx, r.kind, r.Namespace, r.Name)
	}
	if status, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus {
		return r.respond(status.ErrStatus)
	} else if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if err := cmp.Or(s.admitDelete(ctx, object), s.checkOrphans(object, options)); err != nil {
			return nil, r.refuse(err)
		}
	}
	body, _ := json.Marshal(options)
	for _, object := range objects {
		r.URL.Path, r.URL.RawQuery = path.Join(collection, object.GetName()), ""
		if len(options.DryRun) == 0 {
			err = s.deleteInstances(ctx, object)
		}
		if err == nil {
			response, err = r.sendBody(body, len(options.DryRun) > 0)
		}
		if err != nil || r.Name != "" || response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusNotFound {
			return response, err
		}
	}
	return r.respond(metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusOK})
}

// deleteOptions reads the options as the API server does: from the body if there is one, and otherwise from the query.
func (r *restRequest) deleteOptions() (options metav1.DeleteOptions, err error) {
	r.Header.Set("Content-Type", runtime.ContentTypeJSON)
	if len(r.body) == 0 {
		err = metascheme.ParameterCodec.DecodeParameters(r.URL.Query(), metav1.SchemeGroupVersion, &options)
	} else if utiljson.Unmarshal(r.body, &options) != nil {
		err = errNotJSON
	}
	return options, err
}

// checkOrphans refuses a delete that would leave dependents without an owner outside the session's namespaces. Teardown could not find those.
func (s *Session) checkOrphans(object *kube.Object, options metav1.DeleteOptions) error {
	kind := object.GroupVersionKind()
	orphans := kind == kube.Job || kind == kube.KindOf("v1", "ReplicationController") || slices.Contains(object.GetFinalizers(), metav1.FinalizerOrphanDependents)
	orphans = ptr.Deref(options.OrphanDependents, orphans) //nolint:staticcheck // The API server still obeys this field.
	if options.PropagationPolicy != nil {
		orphans = *options.PropagationPolicy == metav1.DeletePropagationOrphan
	}
	if orphans && len(options.DryRun) == 0 && !s.tracker.OwnsNamespace(object.GetNamespace()) {
		return fmt.Errorf("this delete would leave the dependents of %s behind; set its PropagationPolicy to Background or Foreground", kube.Describe(object))
	}
	return nil
}

// respond answers the client as the API server would.
func (r *restRequest) respond(status metav1.Status) (*http.Response, error) {
	status.APIVersion, status.Kind = "v1", "Status"
	body, err := json.Marshal(status)
	header := http.Header{"Content-Type": {runtime.ContentTypeJSON}}
	return &http.Response{StatusCode: int(status.Code), Header: header, Body: io.NopCloser(bytes.NewReader(body)), Request: r.Request}, err
}
