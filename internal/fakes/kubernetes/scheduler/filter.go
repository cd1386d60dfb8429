package scheduler

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// rejections counts the nodes that cannot run a pod, by reason. The reasons are worded as in the real scheduler.
type rejections struct {
	filters map[string]int
	// preemption counts the reasons why preempting pods would not help.
	preemption map[string]int
}

// filter returns the nodes that can run a pod.
func filter(nodes []*node, pod *corev1.Pod) (fitting []*node, rejected rejections) {
	const (
		hopeless  = "Preemption is not helpful for scheduling"
		noVictims = "No preemption victims found for incoming pod"
	)
	rejected = rejections{filters: map[string]int{}, preemption: map[string]int{}}
	requests := capacity.Requests(pod)
	for _, n := range nodes {
		if reason := capacity.Excludes(n.Node.Node, pod); reason != "" {
			rejected.filters[reason]++
			rejected.preemption[hopeless]++
			continue
		}
		if n.Free.Lacks(requests) == "" {
			fitting = append(fitting, n)
			continue
		}
		for name, amount := range requests {
			if amount > 0 && amount > n.Free[name] {
				rejected.filters[shortage(name)]++
			}
		}
		if n.size.Lacks(requests) != "" {
			rejected.preemption[hopeless]++
		} else {
			rejected.preemption[noVictims]++
		}
	}
	return fitting, rejected
}

func shortage(name corev1.ResourceName) string {
	if name == corev1.ResourcePods {
		return "Too many pods"
	}
	return "Insufficient " + string(name)
}

// explain returns the message for a pod that fits on none of the nodes.
func (r rejections) explain(nodes int, pod *corev1.Pod) string {
	preemption := summarise(nodes, r.preemption)
	if neverPreempts(pod) {
		preemption = "not eligible due to preemptionPolicy=Never."
	}
	return summarise(nodes, r.filters) + " no new claims to deallocate, preemption: " + preemption
}

func summarise(nodes int, counts map[string]int) string {
	var reasons []string
	for reason, count := range counts {
		reasons = append(reasons, fmt.Sprintf("%d %s", count, reason))
	}
	slices.Sort(reasons)
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, strings.Join(reasons, ", "))
}
