// Package capacity computes the free resources of nodes, and the nodes on which a pod can run.
package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// Amounts holds CPU in millicores, and every other resource in its base unit.
type Amounts map[corev1.ResourceName]int64

// Of converts a resource list to Amounts.
func Of(list corev1.ResourceList) Amounts {
	amounts := make(Amounts, len(list))
	for name, quantity := range list {
		amounts[name] = Amount(name, quantity)
	}
	return amounts
}

// Amount converts a quantity to one entry of Amounts.
func Amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

// IsBytes reports whether a resource is counted in bytes.
func IsBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// Quantity converts one entry of Amounts back to a quantity.
func Quantity(name corev1.ResourceName, amount int64) resource.Quantity {
	switch name {
	case corev1.ResourceCPU:
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return *resource.NewQuantity(amount, resource.BinarySI)
	default:
		return *resource.NewQuantity(amount, resource.DecimalSI)
	}
}

// ResourceList converts the amounts back to a resource list.
func (a Amounts) ResourceList() corev1.ResourceList {
	list := make(corev1.ResourceList, len(a))
	for name, amount := range a {
		list[name] = Quantity(name, amount)
	}
	return list
}

// String lists the amounts as users write them.
func (a Amounts) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		quantity := Quantity(name, a[name])
		parts = append(parts, fmt.Sprintf("%s: %s", name, quantity.String()))
	}
	return strings.Join(parts, ", ")
}

// DescribePods lists the requests of some pods for a message.
func DescribePods(pods []Amounts) string {
	var described []string
	for _, pod := range pods {
		described = append(described, "{"+pod.String()+"}")
	}
	return strings.Join(described, ", ")
}

// Add adds other, multiplied by times. A negative times subtracts.
func (a Amounts) Add(other Amounts, times int64) {
	for name, amount := range other {
		a[name] += amount * times
	}
}

// Lacks returns the alphabetically first resource for which a holds less than wanted. It returns "" if a has enough of every resource.
func (a Amounts) Lacks(wanted Amounts) (lacking corev1.ResourceName) {
	for name, amount := range wanted {
		if amount > 0 && amount > a[name] && (lacking == "" || name < lacking) {
			lacking = name
		}
	}
	return lacking
}

// Requests returns the resources that a pod uses on its node, including 1 of the resource "pods".
func Requests(pod *corev1.Pod) Amounts {
	requests := Of(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	requests[corev1.ResourcePods] = 1
	return requests
}

// Finished reports whether a pod has ended. Such a pod takes no capacity.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Node is a node and its free capacity.
type Node struct {
	*corev1.Node
	Free Amounts
}

// Nodes returns each node's free capacity: its allocatable, less the requests of its unfinished pods.
func Nodes(nodes []*corev1.Node, pods []*corev1.Pod) []Node {
	result := make([]Node, len(nodes))
	free := map[string]Amounts{}
	for i, node := range nodes {
		result[i] = Node{node, Of(node.Status.Allocatable)}
		free[node.Name] = result[i].Free
	}
	for _, pod := range pods {
		if amounts, ok := free[pod.Spec.NodeName]; ok && !Finished(pod) {
			amounts.Add(Requests(pod), -1)
		}
	}
	return result
}

// Ready reports whether the node's Ready condition is true.
func Ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// Tolerates reports whether the tolerations cover every NoSchedule and NoExecute taint.
func Tolerates(tolerations []corev1.Toleration, taints []corev1.Taint) bool {
	_, blocked := schedulinghelper.FindMatchingUntoleratedTaint(klog.Background(), taints, tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	return !blocked
}

// Excludes returns why a pod may not run on a node regardless of free capacity, or "" if it may.
func Excludes(node *corev1.Node, pod *corev1.Pod) string {
	cordon := []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
	switch {
	case node.Spec.Unschedulable && !Tolerates(pod.Spec.Tolerations, cordon):
		return "node(s) were unschedulable"
	case !Tolerates(pod.Spec.Tolerations, node.Spec.Taints):
		return "node(s) had untolerated taint(s)"
	}
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches {
		return "node(s) didn't match Pod's node affinity/selector"
	}
	return ""
}

// Place returns the index of the node with the most free CPU among those that can run the pod.
// If there is none, it returns -1 and the number of nodes that were ruled out for each reason.
func Place(nodes []Node, pod *corev1.Pod) (best int, reasons map[string]int) {
	best, reasons = -1, map[string]int{}
	requests := Requests(pod)
	for i, node := range nodes {
		if best >= 0 && node.Free[corev1.ResourceCPU] <= nodes[best].Free[corev1.ResourceCPU] {
			continue
		}
		if reason := Excludes(node.Node, pod); reason != "" {
			reasons[reason]++
		} else if lacking := node.Free.Lacks(requests); lacking != "" {
			reasons["Insufficient "+string(lacking)]++
		} else {
			best = i
		}
	}
	return best, reasons
}

// Usable returns the nodes that are Ready, not cordoned, tolerated and selected. They are sorted by free CPU, in descending order.
func Usable(nodes []Node, selector map[string]string, tolerations []corev1.Toleration) []Node {
	usable := slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool {
		return !Ready(n.Node) || n.Spec.Unschedulable || n.DeletionTimestamp != nil || !Tolerates(tolerations, n.Spec.Taints) ||
			!labels.SelectorFromSet(selector).Matches(labels.Set(n.Labels))
	})
	slices.SortFunc(usable, func(a, b Node) int {
		return cmp.Or(cmp.Compare(b.Free[corev1.ResourceCPU], a.Free[corev1.ResourceCPU]), cmp.Compare(a.Name, b.Name))
	})
	return usable
}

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
