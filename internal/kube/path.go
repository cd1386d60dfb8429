package kube

import (
	"path"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Path is the parsed URL path of a request to the API server. Name and Subresource may be empty.
type Path struct {
	Resource                     schema.GroupVersionResource
	Namespace, Name, Subresource string
}

// resourcePath is not anchored at the start, because a proxy may put a prefix before the API's paths.
var resourcePath = regexp.MustCompile(`/(?:api|apis/([^/]+))/(v[^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/([^/]+))?`)

// ParsePath parses the URL path of an API request. It returns false for a path that addresses no resource, such as /version.
func ParsePath(urlPath string) (Path, bool) {
	parts := resourcePath.FindStringSubmatch(path.Clean(urlPath))
	if parts == nil {
		return Path{}, false
	}
	p := Path{schema.GroupVersionResource{Group: parts[1], Version: parts[2], Resource: parts[4]}, parts[3], parts[5], parts[6]}
	// A Namespace's subresource, such as /namespaces/NAME/status, looks like a resource in that namespace, so correct the result.
	if resource := p.Resource.Resource; p.Namespace != "" && (resource == "status" || resource == "finalize") {
		p.Resource.Resource, p.Namespace, p.Name, p.Subresource = "namespaces", "", p.Namespace, resource
	}
	return p, true
}
