package scheduler

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// node is a node with what the scheduler knows of its pods.
type node struct {
	capacity.Node
	size capacity.Amounts
	// load is the total that the node's pods request. A container that requests nothing counts with a small default amount.
	load capacity.Amounts
	// replicas counts its pods by their ReplicaSet.
	replicas map[types.UID]int
}

func newNodes(all []*corev1.Node, pods []*corev1.Pod) []*node {
	var nodes []*node
	byName := map[string]*node{}
	for _, each := range capacity.Nodes(all, nil) {
		byName[each.Name] = &node{Node: each, size: capacity.Of(each.Status.Allocatable), load: capacity.Amounts{}, replicas: map[types.UID]int{}}
		nodes = append(nodes, byName[each.Name])
	}
	for _, pod := range pods {
		if n := byName[pod.Spec.NodeName]; n != nil && !capacity.Finished(pod) {
			n.add(pod)
		}
	}
	return nodes
}

func (n *node) add(pod *corev1.Pod) {
	n.Free.Add(capacity.Requests(pod), -1)
	n.load.Add(loadOf(pod), 1)
	if set := replicaSetOf(pod); set != "" && pod.DeletionTimestamp == nil {
		n.replicas[set]++
	}
}

var assumedRequests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("200Mi")}

func loadOf(pod *corev1.Pod) capacity.Amounts {
	return capacity.Of(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{NonMissingContainerRequests: assumedRequests}))
}

func replicaSetOf(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "ReplicaSet" {
		return owner.UID
	}
	return ""
}

// best chooses among the nodes that can run a pod, by the default scheduler's scores and weights. On a tie it takes the first.
func best(nodes []*node, pod *corev1.Pod) *node {
	requests, load, set := capacity.Requests(pod), loadOf(pod), replicaSetOf(pod)
	taints, crowding := make([]float64, len(nodes)), make([]float64, len(nodes))
	for i, n := range nodes {
		taints[i] = float64(n.untoleratedSoftTaints(pod))
		// A ReplicaSet's pods are spread over nodes with a maxSkew of 3, and over zones with a maxSkew of 5. The fake has no zones.
		crowding[i] = math.Round(float64(n.replicas[set])*math.Log(float64(len(nodes)+2))) + 2
	}
	mostTaints, leastCrowding, mostCrowding := max(slices.Max(taints), 1), slices.Min(crowding), slices.Max(crowding)
	scores := make([]float64, len(nodes))
	for i, n := range nodes {
		scores[i] = n.spare(load) + n.balance(requests) + 3*(1-taints[i]/mostTaints) + 2*(mostCrowding+leastCrowding-crowding[i])/mostCrowding
	}
	return nodes[slices.Index(scores, slices.Max(scores))]
}

func (n *node) untoleratedSoftTaints(pod *corev1.Pod) (count int) {
	for _, taint := range n.Spec.Taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && !schedulinghelper.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, &taint, false) {
			count++
		}
	}
	return count
}

// spare returns the share of CPU and memory that would stay free, from 0 to 1.
func (n *node) spare(load capacity.Amounts) float64 {
	used := func(name corev1.ResourceName) float64 { return n.share(name, n.load[name]+load[name]) }
	return 1 - (used(corev1.ResourceCPU)+used(corev1.ResourceMemory))/2
}

// balance returns a score that is 1 if CPU and memory would be equally used. It returns 0 for a pod that requests neither.
func (n *node) balance(requests capacity.Amounts) float64 {
	if requests[corev1.ResourceCPU] == 0 && requests[corev1.ResourceMemory] == 0 {
		return 0
	}
	used := func(name corev1.ResourceName) float64 { return n.share(name, n.size[name]-n.Free[name]+requests[name]) }
	return 1 - math.Abs(used(corev1.ResourceCPU)-used(corev1.ResourceMemory))/2
}

func (n *node) share(name corev1.ResourceName, amount int64) float64 {
	return min(float64(amount)/float64(max(n.size[name], 1)), 1)
}
