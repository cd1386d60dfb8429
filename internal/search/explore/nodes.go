package explore

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// poolLabel is the key of the label and the taint that keep a lane's own nodes to itself.
const poolLabel = "example.com/pool"

// RackLabel is a label of a lane's own nodes.
const RackLabel = "example.com/rack"

// OwnNodes selects the nodes from OwnNode.
func OwnNodes() Map { return Map{poolLabel: Lane{}.ID()} }

// OwnNodesToleration lets a pod run on the nodes from OwnNode.
func OwnNodesToleration() corev1.Toleration {
	return corev1.Toleration{Key: poolLabel, Operator: corev1.TolerationOpExists}
}

// OwnNode returns a simulated node that only the pods of one lane use. It can be cordoned, tainted, resized and moved to another rack.
func OwnNode(name, rack string) *Editable {
	name = Lane{}.Name(name)
	reserved := Map{"key": poolLabel, "effect": "NoSchedule"}
	sizes := lists.Map([]int{20, 30, 40}, func(millicores int) any { return Map{"cpu": Millicores(millicores), "memory": "1Gi", "pods": "20"} })
	return &Editable{
		Object: Named(kube.Node, name).Label(poolLabel, Lane{}.ID()).Label(corev1.LabelHostname, name).
			Status("conditions", []Map{{"type": "Ready", "status": "True", "reason": "KubeletReady"}}),
		Fields: []Field{
			AnyOf("status allocatable", sizes...), OneOf("spec unschedulable", nil, true),
			OneOf("spec taints", []Map{reserved}, []Map{reserved, {"key": "example.com/repair", "effect": "NoSchedule"}}),
			OneOf("metadata labels "+RackLabel, rack, "spare"),
		},
	}
}

// HasOrphans reports whether a pod is on one of the lane's own nodes, and that node has been deleted. Kubernetes removes such a pod after about a minute.
func HasOrphans(snapshot Snapshot) bool {
	return slices.ContainsFunc(snapshot.Of(kube.Pod), func(pod *kube.Object) bool {
		node := kube.Field[string](pod, "spec", "nodeName")
		return node != "" && kube.Field[string](pod, "spec", "nodeSelector", poolLabel) != "" && snapshot.Named(kube.Node, node) == nil
	})
}
