package capacity

import corev1 "k8s.io/api/core/v1"

// TotalFree sums the free resources of all nodes that are not cordoned, and ignores taints and selectors.
// This is the view of a controller, such as MCAD, that treats the cluster as a single pool.
func TotalFree(nodes []Node) Amounts {
	total := Amounts{corev1.ResourceCPU: 0, corev1.ResourceMemory: 0}
	for _, node := range nodes {
		if !node.Spec.Unschedulable {
			total.Add(node.Free, 1)
		}
	}
	return total
}
