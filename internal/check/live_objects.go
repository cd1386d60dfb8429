package check

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// liveKinds are read from the whole cluster. Without the right to list an optional one, the check goes on and says so.
var liveKinds = []struct {
	group, kind string
	optional    bool
}{
	{kueueGroup, "ClusterQueue", false}, {kueueGroup, "LocalQueue", false}, {kueueGroup, "Cohort", false},
	{kueueGroup, "ResourceFlavor", false}, {kueueGroup, "Topology", false}, {kueueGroup, "AdmissionCheck", false},
	{kueueGroup, "WorkloadPriorityClass", false}, {kueueGroup, "ProvisioningRequestConfig", true},
	{kueueGroup, "MultiKueueConfig", true}, {kueueGroup, "MultiKueueCluster", true},
	{"scheduling.k8s.io", "PriorityClass", true}, {"resource.k8s.io", "DeviceClass", true},
}

// liveReader lists the objects of the user's cluster.
type liveReader struct {
	*findings
	client *kube.Client
}

// read returns the objects that bear on the queues. Without queuesToo, it reads only the ClusterQueues of Kueue's kinds, and needs no right.
func (r *liveReader) read(ctx context.Context, files *configuration, queuesToo bool) (objects []*kube.Object, _ error) {
	namespaces := sets.New[string]()
	for _, queue := range files.localQueues {
		if !queue.standIn {
			namespaces.Insert(queue.namespace)
		}
	}
	for _, d := range files.documents {
		if d.getsVerdict() {
			namespaces.Insert(d.namespace)
		}
	}
	for _, each := range liveKinds {
		if !queuesToo && each.group == kueueGroup && each.kind != "ClusterQueue" {
			continue
		}
		found, err := r.listServed(ctx, schema.GroupKind{Group: each.group, Kind: each.kind}, each.optional || !queuesToo)
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			namespaces.Insert(object.GetNamespace())
			// Each cluster has Kubernetes' own priority classes.
			if each.kind != "PriorityClass" || !strings.HasPrefix(object.GetName(), "system-") {
				objects = append(objects, upgraded(object))
			}
		}
	}
	for _, name := range sets.List(namespaces.Delete("")) {
		for _, scope := range []kube.Scope{
			{Kind: kube.Namespace, Name: name}, {Kind: kube.KindOf("v1", "LimitRange"), Namespace: name}, {Kind: kube.KindOf("v1", "ResourceQuota"), Namespace: name},
		} {
			found, err := r.list(ctx, scope, !queuesToo)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

// listServed lists a kind in the newest version that both the cluster and the check know. It returns nothing if there is none.
func (r *liveReader) listServed(ctx context.Context, kind schema.GroupKind, optional bool) ([]*kube.Object, error) {
	versions := []string{"v1", "v1beta2", "v1beta1"}
	if kind.Group == kueueGroup {
		versions = []string{"v1beta2", "v1beta1", "v1alpha1"}
	}
	for _, version := range versions {
		if found, err := r.list(ctx, kube.Scope{Kind: kind.WithVersion(version)}, optional); !meta.IsNoMatchError(err) {
			return found, err
		}
	}
	return nil, nil
}

func (r *liveReader) list(ctx context.Context, scope kube.Scope, optional bool) ([]*kube.Object, error) {
	found, err := r.client.List(ctx, scope)
	if optional && apierrors.IsForbidden(err) {
		r.warnf(findingID("kind-not-read", scope.Kind.Kind), wholeCluster, "the kubeconfig has no right to list the kind %s, so the check went on without such objects of the cluster", scope.Kind.Kind)
		return nil, nil
	}
	return found, err
}

// upgraded changes an object of a version that the local cluster does not serve.
func upgraded(object *kube.Object) *kube.Object {
	switch kind := object.GroupVersionKind(); {
	case kind.Kind == "DeviceClass":
		object.SetAPIVersion(kind.Group + "/v1")
	case kind.Group == kueueGroup && kind.Version == "v1alpha1":
		object.SetAPIVersion(kueueGroup + "/v1beta1")
		if parent := kube.Field[string](object, "spec", "parent"); parent != "" {
			unstructured.RemoveNestedField(object.Object, "spec", "parent")
			kube.Field[map[string]any](object, "spec")["parentName"] = parent
		}
	}
	return object
}

// identity tells objects apart, whichever version they are written in.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

// identityOf ignores the namespace of a kind that has none, because a kustomization may have given it one.
func identityOf(kind kube.Kind, namespace, name string) identity {
	if kind.Group == kueueGroup && kind.Kind != "LocalQueue" && kind.Kind != "Workload" || slices.Contains([]string{"Namespace", "PriorityClass", "DeviceClass"}, kind.Kind) {
		namespace = ""
	}
	return identity{kind.GroupKind(), namespace, name}
}

// objectsByIdentity numbers the objects that have no name, such as Jobs with generateName.
func objectsByIdentity(documents []*document) map[identity]*document {
	objects := map[identity]*document{}
	for _, d := range documents {
		id := identityOf(d.kind, d.namespace, d.name+d.Get("metadata", "generateName").Text())
		for objects[id] != nil {
			id.name += "+"
		}
		objects[id] = d
	}
	return objects
}
