package capacity

import corev1 "k8s.io/api/core/v1"

// TotalFree sums what is free on all nodes that are not cordoned, whether or not a given pod may go there.
// That is all that a controller sees which knows the cluster as one number.
func TotalFree(rooms []Node) Amounts {
	total := Amounts{corev1.ResourceCPU: 0, corev1.ResourceMemory: 0}
	for _, room := range rooms {
		if !room.Spec.Unschedulable {
			total.Add(room.Free, 1)
		}
	}
	return total
}
