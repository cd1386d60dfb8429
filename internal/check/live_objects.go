package check

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/check/usercluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// liveKinds are read from the whole cluster. If listing an optional one is forbidden, the check warns and goes on.
var liveKinds = []struct {
	kind     kube.Kind
	optional bool
}{
	{kueue.ClusterQueue, false}, {kueue.LocalQueue, false}, {kueue.Cohort, false},
	{kueue.ResourceFlavor, false}, {kueue.Kind("Topology"), false}, {kueue.AdmissionCheck, false},
	{kueue.WorkloadPriorityClass, false}, {kueue.Kind("ProvisioningRequestConfig"), true},
	{kueue.Kind("MultiKueueConfig"), true}, {kueue.Kind("MultiKueueCluster"), true},
	{kube.KindOf("scheduling.k8s.io/v1", "PriorityClass"), true}, {kube.KindOf("resource.k8s.io/v1", "DeviceClass"), true},
}

// readObjects returns the cluster's objects that affect the queues. If queuesToo is false, it skips all of Kueue's kinds except ClusterQueue, and only warns
// about a list request that is forbidden.
func (l *Live) readObjects(ctx context.Context, files *configuration, queuesToo bool) (objects []*kube.Object, _ error) {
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
		if !queuesToo && each.kind.Group == kueue.Group && each.kind != kueue.ClusterQueue {
			continue
		}
		found, err := l.list(ctx, kube.Scope{Kind: each.kind}, each.optional || !queuesToo)
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			namespaces.Insert(object.GetNamespace())
			// Skip the built-in priority classes, which the local cluster has too.
			if each.kind.Kind != "PriorityClass" || !strings.HasPrefix(object.GetName(), "system-") {
				objects = append(objects, upgraded(object))
			}
		}
	}
	for _, name := range sets.List(namespaces.Delete("")) {
		for _, scope := range []kube.Scope{
			{Kind: kube.Namespace, Name: name}, {Kind: kube.KindOf("v1", "LimitRange"), Namespace: name}, {Kind: kube.KindOf("v1", "ResourceQuota"), Namespace: name},
		} {
			found, err := l.list(ctx, scope, !queuesToo)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

func (l *Live) list(ctx context.Context, scope kube.Scope, optional bool) ([]*kube.Object, error) {
	found, err := usercluster.List(ctx, l.client, scope)
	if optional && apierrors.IsForbidden(err) {
		l.warnf(findingID("kind-not-read", scope.Kind.Kind), wholeCluster, "the kubeconfig has no right to list the kind %s, so the check went on without such objects of the cluster", scope.Kind.Kind)
		return nil, nil
	}
	return found, err
}

// upgraded converts an object to a version that the local cluster serves.
func upgraded(object *kube.Object) *kube.Object {
	switch kind := object.GroupVersionKind(); {
	case kind.Kind == "DeviceClass":
		object.SetAPIVersion(kind.Group + "/v1")
	case kind.Group == kueue.Group && kind.Version == "v1alpha1":
		object.SetAPIVersion(kueue.Group + "/v1beta1")
		if parent := kube.Field[string](object, "spec", "parent"); parent != "" {
			unstructured.RemoveNestedField(object.Object, "spec", "parent")
			kube.Field[map[string]any](object, "spec")["parentName"] = parent
		}
	}
	return object
}

// identity identifies an object regardless of its API version.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

// identityOf returns an object's identity. It ignores the namespace of a cluster-scoped kind, because kustomize may have added one.
func identityOf(kind kube.Kind, namespace, name string) identity {
	if kueue.IsClusterScoped(kind) || slices.Contains([]string{"Namespace", "PriorityClass", "DeviceClass"}, kind.Kind) {
		namespace = ""
	}
	return identity{kind.GroupKind(), namespace, name}
}

// objectsByIdentity indexes documents. Objects with the same generateName get a suffix, in their order.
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
