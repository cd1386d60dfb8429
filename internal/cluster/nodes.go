package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/nodes"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// nodeChanges carries out one scenario's node steps, and undoes them.
type nodeChanges struct {
	client *kube.Client
	run    string
	// changed has an entry for each node that was changed. The value is true if the node is currently failed.
	changed map[string]bool
}

func (n *nodeChanges) ChangeNode(ctx context.Context, change scenario.NodeChange) error {
	if n.changed == nil {
		n.changed = map[string]bool{}
	}
	n.changed[change.Name] = ptr.Deref(change.Failed, n.changed[change.Name])
	err := undo.Change(ctx, n.client, n.run, kube.NewObject(kube.Node, "", change.Name), func(node *corev1.Node) { editNode(node, change) })
	if err != nil || change.Failed == nil {
		return err
	}
	return n.waitForReachability(ctx, change.Name, *change.Failed)
}

func (n *nodeChanges) RestoreNodes(ctx context.Context) error {
	var problems []error
	for name, failed := range n.changed {
		err := undo.Restore(ctx, n.client, kube.NewObject(kube.Node, "", name))
		if err == nil && failed {
			err = n.waitForReachability(ctx, name, false)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// waitForReachability waits until the controller manager has tainted a failed node, or untainted one that has recovered.
func (n *nodeChanges) waitForReachability(ctx context.Context, name string, failed bool) error {
	ctx, cancel := clock.WithTimeout(ctx, time.Minute)
	defer cancel()
	return n.client.WaitFor(ctx, kube.Scope{Kind: kube.Node, Name: name}, func(found []*kube.Object) (string, error) {
		if len(found) == 0 {
			return "", nil
		}
		node, err := kube.Typed[corev1.Node](found[0])
		if err != nil || failed == slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable }) {
			return "", err
		}
		return "the controller manager has not updated the taints of the node " + name, nil
	})
}

func editNode(node *corev1.Node, change scenario.NodeChange) {
	for key, value := range change.Labels {
		delete(node.Labels, key)
		if value != nil {
			kube.AddLabels(node, map[string]string{key: *value})
		}
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(old corev1.Taint) bool {
		replaced := slices.ContainsFunc(change.Taints, func(t scenario.Taint) bool { return t.Key == old.Key && t.Effect == string(old.Effect) })
		return replaced || slices.Contains(change.Untaint, old.Key)
	})
	for _, taint := range change.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	node.Spec.Unschedulable = ptr.Deref(change.Cordon, node.Spec.Unschedulable)
	switch {
	case change.Failed == nil:
	case *change.Failed:
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, nodes.FailedAnnotation, "true")
	default:
		delete(node.Annotations, nodes.FailedAnnotation)
	}
}

// ReadNodes returns the cluster's nodes with their free capacity. Pods in the leftOut namespaces do not count as using capacity.
func ReadNodes(ctx context.Context, client kubernetes.Interface, leftOut ...string) ([]capacity.Node, error) {
	all, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := client.CoreV1().Pods(corev1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return nil, err
	}
	pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return slices.Contains(leftOut, pod.Namespace) })
	return capacity.Nodes(pointers(all.Items), pointers(pods.Items)), nil
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}
