package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
)

// The kinds that exist only as subresources of other objects.
var (
	Eviction = KindOf("policy/v1", "Eviction")
	Scale    = KindOf("autoscaling/v1", "Scale")
)

// Patch is a change to an object: either fields to merge, or the operations of a JSON patch.
type Patch struct {
	Fields     map[string]any
	Operations []any
	// Subresource may be empty.
	Subresource string
	DryRun      bool
}

// Patch sends a patch, and returns the API server's response.
func (c *Client) Patch(ctx context.Context, object *Object, patch Patch) (*Object, error) {
	content, patchType := any(patch.Fields), mergeTypeOf(object)
	if patch.Operations != nil {
		content, patchType = patch.Operations, types.JSONPatchType
	}
	data, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	resource, err := c.ResourceOf(object)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict, DryRun: dryRunOption(patch.DryRun)}
	return resource.Patch(ctx, object.GetName(), patchType, data, options, strings.Fields(patch.Subresource)...)
}

func dryRunOption(dryRun bool) []string {
	if dryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}

// Evict asks the API server to evict the pod that an Eviction names.
func (c *Client) Evict(ctx context.Context, eviction *Object) error {
	pods, err := c.Resource(Pod, eviction.GetNamespace())
	if err == nil {
		_, err = pods.Create(ctx, eviction, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}, "eviction")
	}
	return err
}

// HasSubresource reports whether the objects of a kind have a subresource.
func (c *Client) HasSubresource(kind Kind, subresource string) (bool, error) {
	served, err := c.Discovery().ServerResourcesForGroupVersion(kind.GroupVersion().String())
	return err == nil && slices.Contains(kindsWith(served, subresource), kind), err
}

// ScalableKinds returns the kinds that have the subresource scale, each in its preferred version. It leaves out the groups whose server is down.
func (c *Client) ScalableKinds() (kinds []Kind, _ error) {
	groups, served, err := c.Discovery().ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	for _, resources := range served {
		for _, kind := range kindsWith(resources, "scale") {
			isPreferred := slices.ContainsFunc(groups, func(g *metav1.APIGroup) bool { return g.PreferredVersion.GroupVersion == resources.GroupVersion })
			switch i := slices.IndexFunc(kinds, func(other Kind) bool { return other.GroupKind() == kind.GroupKind() }); {
			case i < 0:
				kinds = append(kinds, kind)
			case isPreferred:
				kinds[i] = kind
			}
		}
	}
	return kinds, nil
}

// ReplicasPath returns the path of the field that the subresource scale writes. A CRD can choose any.
func (c *Client) ReplicasPath(ctx context.Context, kind Kind) ([]string, error) {
	path := ".spec.replicas"
	if !scheme.Scheme.Recognizes(kind) {
		mapping, err := c.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return nil, err
		}
		crd, err := c.Get(ctx, CRD, "", mapping.Resource.GroupResource().String())
		if err != nil {
			return nil, err
		}
		for _, version := range Entries(crd, "spec", "versions") {
			if Field[string](version, "name") == kind.Version {
				path = Field[string](version, "subresources", "scale", "specReplicasPath")
			}
		}
	}
	return strings.Split(path, ".")[1:], nil
}

func kindsWith(served *metav1.APIResourceList, subresource string) (kinds []Kind) {
	for _, parent := range served.APIResources {
		if slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == parent.Name+"/"+subresource }) {
			kinds = append(kinds, KindOf(served.GroupVersion, parent.Kind))
		}
	}
	return kinds
}
