package kube

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
)

// Readable is a resource or a subresource that can be read, but not watched. Aggregated APIs have such resources.
type Readable struct {
	Resource    schema.GroupVersionResource
	Subresource string
	Namespaced  bool
	CanList     bool
}

// Unwatchable returns the resources that serve a kind, the namespaced ones first. It returns none if the kind can be watched, or is not served.
func (c *Client) Unwatchable(kind Kind) (found []Readable, _ error) {
	if c.watchable == nil || scheme.Scheme.IsGroupRegistered(kind.Group) {
		return nil, nil
	}
	if _, known := c.watchable.Load(kind); known {
		return nil, nil
	}
	served, err := c.Discovery().ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if err != nil {
		return nil, ctrlclient.IgnoreNotFound(err)
	}
	for _, resource := range served.APIResources {
		name, subresource, _ := strings.Cut(resource.Name, "/")
		readable := Readable{kind.GroupVersion().WithResource(name), subresource, resource.Namespaced, slices.Contains(resource.Verbs, "list")}
		switch {
		case resource.Kind != kind.Kind || !slices.Contains(resource.Verbs, "get") && !readable.CanList:
		case slices.Contains(resource.Verbs, "watch"):
			c.watchable.Store(kind, true)
			return nil, nil
		case readable.Namespaced:
			found = slices.Insert(found, 0, readable)
		default:
			found = append(found, readable)
		}
	}
	return found, nil
}

// Read returns the object with a name, or all objects if the name is empty. A missing object is not an error.
func (c *Client) Read(ctx context.Context, from Readable, namespace, name string, query url.Values) (objects []*Object, _ error) {
	// The dynamic client cannot send a query.
	request := c.Discovery().RESTClient().Get().SetHeader("Accept", runtime.ContentTypeJSON).AbsPath("apis", from.Resource.Group, from.Resource.Version).
		NamespaceIfScoped(namespace, from.Namespaced).Resource(from.Resource.Resource)
	for key := range query {
		request.Param(key, query.Get(key))
	}
	if name != "" {
		data, err := request.Name(name).SubResource(strings.Fields(from.Subresource)...).Do(ctx).Raw()
		if err != nil {
			return nil, ctrlclient.IgnoreNotFound(err)
		}
		object := &Object{}
		return []*Object{object}, object.UnmarshalJSON(data)
	}
	data, err := request.Do(ctx).Raw()
	if err != nil {
		return nil, err
	}
	var list unstructured.UnstructuredList
	err = list.UnmarshalJSON(data)
	for i := range list.Items {
		objects = append(objects, &list.Items[i])
	}
	return objects, err
}
