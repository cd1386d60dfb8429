package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

const tenantAnnotation = "seatrial.test/tenant"

// IsTenant reports whether a pod represents other users' work that was on its node before the run. Such a pod counts as already admitted.
func IsTenant(pod *corev1.Pod) bool { return pod.Annotations[tenantAnnotation] != "" }

// AddNodes creates the world's nodes, and the tenant pods on them. A node's name is the prefix and a number.
// If mayName accepts the node's hostname label, that label is used as the name, as on real clusters. Kueue's topology-aware scheduling relies on this.
func (l *Loop) AddNodes(ctx context.Context, prefix string, groups []profile.NodeGroup, mayName func(hostname string) bool) error {
	w := l.World
	number, taken := 0, sets.New[string]()
	for _, group := range groups {
		for range max(group.Count, 1) {
			number++
			name := group.Labels[corev1.LabelHostname]
			if mayName == nil || !mayName(name) || taken.Has(name) || len(validation.IsDNS1123Subdomain(name)) > 0 {
				name = fmt.Sprintf("%s-node-%d", prefix, number)
			}
			taken.Insert(name)
			node := NewNode(name, group)
			kube.AddLabels(node, w.runLabel(node))
			if _, err := w.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
				return fmt.Errorf("simulation.nodes: %w", err)
			}
			if len(group.Used) == 0 {
				continue
			}
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: node.Name + "-tenant", Labels: w.runLabel(node), Annotations: map[string]string{tenantAnnotation: "true"}},
				Spec: corev1.PodSpec{
					NodeName: node.Name, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					Containers: []corev1.Container{{Name: "tenant", Image: "registry.k8s.io/pause", Resources: corev1.ResourceRequirements{Limits: group.Used}}},
				},
			}
			if _, err := w.client.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
				return fmt.Errorf("simulation.nodes: %w", err)
			}
		}
	}
	return nil
}

// NewNode returns the Node object for a simulated node of a group.
func NewNode(name string, group profile.NodeGroup) *corev1.Node {
	size := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	maps.Copy(size, group.Allocatable)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}},
		Spec:       corev1.NodeSpec{Taints: slices.Clone(group.Taints), Unschedulable: group.Cordoned},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	maps.Copy(node.Labels, group.Labels)
	if group.NotReady {
		node.Status.Conditions[0].Status = corev1.ConditionFalse
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
	}
	return node
}
