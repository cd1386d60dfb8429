package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestParsePath(t *testing.T) {
	core := func(resource string) schema.GroupVersionResource {
		return schema.GroupVersionResource{Version: "v1", Resource: resource}
	}
	jobs := schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
	for path, want := range map[string]Path{
		"/api/v1/nodes":                                            {Resource: core("nodes")},
		"/api/v1/namespaces":                                       {Resource: core("namespaces")},
		"/api/v1/namespaces/a":                                     {Resource: core("namespaces"), Name: "a"},
		"/api/v1/namespaces/a/finalize":                            {Resource: core("namespaces"), Name: "a", Subresource: "finalize"},
		"/api/v1/namespaces/a/pods/p/proxy/metrics":                {core("pods"), "a", "p", "proxy"},
		"/apis/batch/v1/namespaces/a/jobs/":                        {Resource: jobs, Namespace: "a"},
		"/k8s/clusters/c/apis/batch/v1/namespaces/a/jobs/j/status": {jobs, "a", "j", "status"},
		"/version": {}, "/apis/batch/v1": {}, "/api/v1": {}, "/openapi/v3/apis/batch/v1": {},
	} {
		got, isResource := ParsePath(path)
		assert.Equal(t, want, got, path)
		assert.Equal(t, want != Path{}, isResource, path)
	}
}
