// Package usercluster lists objects of the user's cluster, which may be large, and may run older releases than the local one.
package usercluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// List lists a scope in its API version, or in the newest older one that the cluster serves. It returns nothing if the cluster does not have the kind.
func List(ctx context.Context, client *kube.Client, scope kube.Scope) ([]*kube.Object, error) {
	for _, scope.Kind.Version = range []string{scope.Kind.Version, "v1beta2", "v1beta1", "v1alpha1"} {
		if found, err := client.List(ctx, scope); !meta.IsNoMatchError(err) {
			return found, err
		}
	}
	return nil, nil
}

// EachPod calls visit for each pod that has not finished. It lists them in pages.
// belongsToNode is set for the pods of DaemonSets and for static pods.
func EachPod(ctx context.Context, client kubernetes.Interface, visit func(pod *corev1.Pod, belongsToNode bool)) error {
	pods := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, options)
	})
	return pods.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if pod := item.(*corev1.Pod); !capacity.Finished(pod) {
			owner := metav1.GetControllerOf(pod)
			visit(pod, owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node"))
		}
		return nil
	})
}
