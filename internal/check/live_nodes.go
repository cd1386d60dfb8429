package check

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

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
