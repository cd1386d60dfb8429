package capacity

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Fit reports whether pods with these requests can all be placed on nodes with these capacities.
// It places the pods in descending order of memory, each on the first node that has room. It modifies both slices.
func Fit(nodes, pods []Amounts) bool {
	slices.SortStableFunc(pods, func(a, b Amounts) int { return cmp.Compare(b[corev1.ResourceMemory], a[corev1.ResourceMemory]) })
	for _, pod := range pods {
		i := slices.IndexFunc(nodes, func(node Amounts) bool { return node.Lacks(pod) == "" })
		if i < 0 {
			return false
		}
		nodes[i].Add(pod, -1)
	}
	return true
}

// FitInAnyOrder reports whether each pod finds a node, wherever the scheduler has put the others.
// That is guaranteed if the pods would still fit with each request raised to the largest one among them.
func FitInAnyOrder(nodes, pods []Amounts) bool {
	largest := Amounts{}
	for _, pod := range pods {
		for name, amount := range pod {
			largest[name] = max(largest[name], amount)
		}
	}
	var slots int64
	for _, node := range nodes {
		onNode := int64(len(pods))
		for name, amount := range largest {
			if amount > 0 {
				onNode = min(onNode, max(node[name], 0)/amount)
			}
		}
		slots += onNode
	}
	return slots >= int64(len(pods))
}

// OnHosts returns an affinity that keeps a pod on the nodes with some host names. It returns nil if there is none.
func OnHosts(hostnames []string) *corev1.Affinity {
	if len(hostnames) == 0 {
		return nil
	}
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: hostnames}}}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}}
}
