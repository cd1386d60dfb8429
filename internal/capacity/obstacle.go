package capacity

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Obstacle is the first of a pod's needs that rules out all the remaining nodes. Exactly one of its fields is set.
type Obstacle struct {
	// Selector is the 1-based index of the selector that no remaining node matches.
	Selector int
	// Resource is set if no remaining node has enough of this resource free.
	Resource corev1.ResourceName
	// Taint is an untolerated taint of one remaining node. Each of the other remaining nodes has an untolerated taint too.
	Taint *corev1.Taint
}

// WhyNoNode filters nodes by each selector, then by each request, and then by their taints.
// If a filter would leave no node, it returns that obstacle and the nodes before that filter. Otherwise it returns nil and the nodes that suit the pod.
// There must be at least one node or one selector.
func WhyNoNode(nodes []Node, requests Amounts, tolerations []corev1.Toleration, selectors ...func(Node) bool) (*Obstacle, []Node) {
	filter := func(suits func(Node) bool) bool {
		kept := slices.DeleteFunc(slices.Clone(nodes), func(node Node) bool { return !suits(node) })
		if len(kept) > 0 {
			nodes = kept
		}
		return len(kept) > 0
	}
	for i, selector := range selectors {
		if !filter(selector) {
			return &Obstacle{Selector: i + 1}, nodes
		}
	}
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if requests[name] > 0 && !filter(func(node Node) bool { return node.Free[name] >= requests[name] }) {
			return &Obstacle{Resource: name}, nodes
		}
	}
	if !filter(func(node Node) bool { return Tolerates(tolerations, node.Spec.Taints) }) {
		for _, taint := range nodes[0].Spec.Taints {
			if !Tolerates(tolerations, []corev1.Taint{taint}) {
				return &Obstacle{Taint: &taint}, nodes
			}
		}
	}
	return nil, nodes
}
