package checker

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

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
func (l *liveReader) readObjects(ctx context.Context, files *configuration, queuesToo bool) (objects []*kube.Object, _ error) {
	namespaces := sets.New[string]()
	for _, queue := range files.localQueues {
		if !queue.standIn {
			namespaces.Insert(queue.Namespace)
		}
	}
	for _, d := range files.Documents {
		if getsVerdict(d) {
			namespaces.Insert(d.Namespace)
		}
	}
	for _, each := range liveKinds {
		if !queuesToo && each.kind.Group == kueue.Group && each.kind != kueue.ClusterQueue {
			continue
		}
		found, err := l.List(ctx, l.client, kube.Scope{Kind: each.kind}, each.optional || !queuesToo)
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			namespaces.Insert(object.GetNamespace())
			objects = append(objects, upgraded(object))
		}
	}
	for _, name := range sets.List(namespaces.Delete("")) {
		for _, scope := range []kube.Scope{
			{Kind: kube.Namespace, Name: name}, {Kind: kube.KindOf("v1", "LimitRange"), Namespace: name}, {Kind: kube.KindOf("v1", "ResourceQuota"), Namespace: name},
		} {
			found, err := l.List(ctx, l.client, scope, !queuesToo)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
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
