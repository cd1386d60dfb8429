package check

import (
	"bytes"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// ReadLiveQueues reads a cluster's configuration. It writes nothing.
func ReadLiveQueues(ctx context.Context, client *kube.Client, kueueNamespace string) ([]*yamlfile.Node, error) {
	var objects []*kube.Object
	namespaces := sets.New[string]()
	for _, name := range []string{"Topology", "ResourceFlavor", "AdmissionCheck", "WorkloadPriorityClass", "Cohort", "ClusterQueue", "LocalQueue"} {
		found, err := client.List(ctx, kube.Scope{Kind: kueueKind(name)})
		if meta.IsNoMatchError(err) {
			found, err = client.List(ctx, kube.Scope{Kind: kube.KindOf(kueueGroup+"/v1beta1", name)})
		}
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		for _, object := range found {
			namespaces.Insert(object.GetNamespace())
		}
		objects = append(objects, found...)
	}
	for _, name := range sets.List(namespaces.Delete("")) {
		for _, scope := range []kube.Scope{
			{Kind: kube.Namespace, Name: name}, {Kind: kube.KindOf("v1", "LimitRange"), Namespace: name}, {Kind: kube.KindOf("v1", "ResourceQuota"), Namespace: name},
		} {
			found, err := client.List(ctx, scope)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	configMaps, err := client.List(ctx, kube.Scope{Kind: kube.ConfigMap, Namespace: kueueNamespace})
	if err != nil {
		progress.Say("Kueue's Configuration cannot be read, so its defaults are used: %v", err)
	}
	objects = append(objects, slices.DeleteFunc(configMaps, func(o *kube.Object) bool { return kube.Field[string](o, "data", kueueConfigKey) == "" })...)

	var documents []*yamlfile.Node
	for _, object := range objects {
		object.SetManagedFields(nil)
		data, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		document, err := yamlfile.ReadOne("the cluster", bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		manifests.Place(document, yamlfile.Pos{File: "the cluster's " + kube.Describe(object)})
		documents = append(documents, document)
	}
	return manifests.InOrder(documents), nil
}

// ReadLiveNodes reads a cluster's nodes, less what the pods that belong to each node take. It writes nothing.
func ReadLiveNodes(ctx context.Context, client kubernetes.Interface) ([]profile.NodeGroup, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	taken := map[string]capacity.Amounts{}
	pods := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Pods("").List(ctx, options)
	})
	err = pods.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		pod := item.(*corev1.Pod)
		if owner := metav1.GetControllerOf(pod); owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node") && !capacity.Finished(pod) {
			taken[pod.Spec.NodeName] = sum(taken[pod.Spec.NodeName], capacity.Requests(pod))
		}
		return nil
	})
	if apierrors.IsForbidden(err) {
		progress.Say("the pods cannot be read, so DaemonSets are taken to need no room: %v", err)
	} else if err != nil {
		return nil, err
	}
	groups := []profile.NodeGroup{}
	for _, node := range nodes.Items {
		free := capacity.Of(node.Status.Allocatable)
		free.Add(taken[node.Name], -1)
		groups = append(groups, groupOf(&node, free))
	}
	return groups, nil
}
