package kube

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Recording returns a client that calls record with the result of each write, before the write returns.
// For a deletion, the object may have only its UID.
func (c *Client) Recording(record func(Change)) (*Client, error) {
	return c.withTransport(recorder{c.transport, record})
}

type recorder struct {
	base   http.RoundTripper
	record func(Change)
}

func (r recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	// Read the pod before an eviction, because the eviction may delete it at once and the response does not name it.
	var evicted *Object
	if request.Method == http.MethodPost && path.Base(request.URL.Path) == "eviction" {
		evicted, _ = r.getParent(request)
	}
	response, err := r.base.RoundTrip(request)
	if err != nil || request.Method == http.MethodGet || response.StatusCode >= http.StatusMultipleChoices || request.URL.Query().Has("dryRun") {
		return response, err
	}
	object, err := ReadObject(response)
	if err != nil {
		return nil, err
	}
	deleting := request.Method == http.MethodDelete
	switch kind := object.GetKind(); {
	case kind == "Scale", evicted != nil, kind == "Status" && !deleting && path.Base(request.URL.Path) == "binding":
		// Read the parent object, because the write to its subresource changed it and the response does not contain it.
		switch parent, err := r.getParent(request); {
		case err != nil:
			return nil, err
		case parent != nil:
			r.record(Change{Object: parent})
		case evicted != nil:
			r.record(Change{Object: evicted, Deleted: true})
		}
	case kind == "Status" && deleting:
		// The object was deleted at once, and the response has only its UID.
		gone := &Object{}
		gone.SetUID(types.UID(Field[string](object, "details", "uid")))
		r.record(Change{Object: gone, Deleted: true})
	case object.GroupVersionKind() == CRD && slices.Equal(object.GetFinalizers(), []string{crdCleanup}):
		// The CRD is terminating, and the API server will remove the last finalizer itself.
		r.record(Change{Object: object, Deleted: r.waitUntilGone(request)})
	case object.GetResourceVersion() != "" && object.GetUID() != "":
		// The response is the object. It is gone if it is terminating and nothing blocks its removal, or if a delete set no deletion timestamp.
		terminating := object.GetDeletionTimestamp() != nil
		r.record(Change{Object: object, Deleted: terminating && !removalIsBlocked(object) || deleting && !terminating})
	}
	return response, nil
}

// getParent reads the object whose subresource is written. It returns nil if there is none.
func (r recorder) getParent(write *http.Request) (*Object, error) {
	response, err := r.base.RoundTrip(asGet(write, path.Dir(write.URL.Path)))
	if err != nil {
		return nil, err
	}
	object, err := ReadObject(response)
	if response.StatusCode != http.StatusOK {
		return nil, err
	}
	return object, err
}

// crdCleanup is a finalizer that the API server removes itself, so no recorded write shows that the CRD is gone.
const crdCleanup = "customresourcecleanup.apiextensions.k8s.io"

// waitUntilGone reports whether the written object disappears within 30 seconds.
func (r recorder) waitUntilGone(write *http.Request) bool {
	err := wait.PollUntilContextTimeout(write.Context(), 20*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		response, err := r.base.RoundTrip(asGet(write, write.URL.Path))
		if err != nil {
			return false, err
		}
		return response.StatusCode == http.StatusNotFound, response.Body.Close()
	})
	return err == nil
}

func asGet(write *http.Request, urlPath string) *http.Request {
	read := write.Clone(write.Context())
	read.Method = http.MethodGet
	read.Body, read.GetBody, read.ContentLength = nil, nil, 0
	read.URL.Path, read.URL.RawQuery = urlPath, ""
	return read
}

// removalIsBlocked reports whether a finalizer or a grace period keeps a terminating object in the API server.
func removalIsBlocked(object *Object) bool {
	return len(object.GetFinalizers()) > 0 || Field[int64](object, "metadata", "deletionGracePeriodSeconds") > 0 ||
		object.GroupVersionKind() == Namespace && len(Field[[]any](object, "spec", "finalizers")) > 0
}

// ReadObject decodes the body, and leaves it to be read again.
func ReadObject(response *http.Response) (*Object, error) {
	body, err := io.ReadAll(response.Body)
	response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	object := &Object{}
	return object, utiljson.Unmarshal(body, &object.Object)
}
