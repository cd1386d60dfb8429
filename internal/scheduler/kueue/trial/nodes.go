package trial

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// asPod converts a pod or a pod template. It ignores errors, because the API server has validated the object.
func asPod(object *kube.Object) *corev1.Pod {
	pod, _ := kube.Typed[corev1.Pod](object)
	return pod
}

// explainUnplaced returns the outcome of an admitted workload with a pod that the scheduler cannot place.
func (s *submission) explainUnplaced(now state) Outcome {
	pod, message := firstReason(now.unplaced, quote.Unschedulable)
	if s.live != nil {
		return because(Waits, yamlfile.Pos{}, "Kueue admits it, but %s", s.waitsForRoom(asPod(pod))).quoting(quote.Scheduler, message)
	}
	template := s.sourceOf(pod)
	outcome := s.whyNoNode(pod, true)
	switch {
	case s.GeneratedNodes:
		outcome = because(NotMeasured, template.Pos, "Kueue admits it, but its pods do not fit the invented nodes; give yours with --nodes")
	case outcome.Verdict != "":
	case strings.Contains(message, "pod affinity rules"):
		outcome = because(NotMeasured, posOf(template, "podAffinity"), "Kueue admits it, but it must run beside pods that are not here")
	default:
		outcome = because(Never, posOf(s.w.job(), "podAntiAffinity", "topologySpreadConstraints", "parallelism", "numNodes", "resources"),
			"only %d of its %d pods fit on the nodes at the same time", now.placed, now.wanted)
		if now.placed > 0 && s.runsWithFewerPods(now) {
			outcome.Verdict, outcome.clusterQueue = InPart, s.to.clusterQueue
		}
	}
	return outcome.quoting(quote.Scheduler, message)
}

// checkAnyNodeSuits checks an admitted workload whose pods are not scheduled locally. It returns an outcome with a Verdict if a pod fits no node.
func (s *submission) checkAnyNodeSuits(now state) Outcome {
	if s.GeneratedNodes || s.whyNodesDoNotMatter(s.w, s.sources) != "" || s.WhyNotScheduled(s.to.clusterQueue, flavorsOf(now.admitted)...) != "" {
		return Outcome{}
	}
	for _, set := range kube.Entries(now.admitted[0], "spec", "podSets") {
		if outcome := s.whyNoNode(kube.Part(set, "template"), false); outcome.Verdict != "" && kube.Field[int64](set, "count") > 0 {
			return outcome
		}
	}
	return Outcome{}
}

// runsWithFewerPods reports whether a workload makes progress with only some of its pods. The pods of an indexed Job are assumed to need each other.
func (s *submission) runsWithFewerPods(now state) bool {
	// With waitForPodsReady, Kueue sets this condition, and evicts work whose pods are not all ready.
	if slices.ContainsFunc(now.admitted, func(workload *kube.Object) bool { return kube.ConditionOf(workload, "PodsReady").Status != "" }) {
		return s.w.Kind == kube.Deployment
	}
	return s.w.Kind == kube.Deployment || s.w.Kind.Group == "batch" && s.w.job().Get("spec", "completionMode").Text() != "Indexed"
}

// whyNoNode returns an outcome with a Verdict if no node could take a pod or a pod template, even if the node were empty.
// Only a pod has the tolerations of its flavor, so checksTaints must be false for a template.
func (s *submission) whyNoNode(object *kube.Object, checksTaints bool) Outcome {
	pod := asPod(object)
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	isSelected := func(node capacity.Node) bool {
		matches, _ := affinity.Match(node.Node)
		return matches
	}
	template, requests := s.sourceOf(object), requestsOf(pod)
	selectorPos := posOf(template, "nodeSelector", "nodeAffinity", "containers")
	switch obstacle, _ := capacity.WhyNoNode(s.nodes, requests, pod.Spec.Tolerations, isSelected); {
	case obstacle == nil, obstacle.Taint != nil && !checksTaints:
		return Outcome{}
	case obstacle.Taint != nil:
		return because(Never, posOf(template, "tolerations", "containers"), "neither it nor its flavor tolerates the taint %s of the nodes that suit it", obstacle.Taint.ToString())
	case obstacle.Resource != "":
		largest := largestFree(s.nodes, isSelected)
		if name := largest.Lacks(requests); name != "" {
			return tooMuch(posOfRequest(s.w, template, name), "one of its pods asks for %s %s, and no node that it may use has more than %s",
				new(capacity.Quantity(name, requests[name])), name, new(capacity.Quantity(name, largest[name])))
		}
		return because(Never, posOfRequest(s.w, template, obstacle.Resource), "no node that it may use has all that one of its pods asks for")
	case pod.Spec.Affinity != nil && pod.Spec.Affinity.NodeAffinity != nil:
		return because(Never, selectorPos, "no node suits its node affinity and selector, together with the labels of its flavor")
	}
	return because(Never, selectorPos, "no node has the labels %s, which it and its flavor ask for", labels.Set(pod.Spec.NodeSelector))
}

// requestsOf returns the requests of a pod or a template. It defaults a missing request to the limit, as the API server does only for pods.
func requestsOf(pod *corev1.Pod) capacity.Amounts {
	pod = pod.DeepCopy()
	for i, container := range pod.Spec.Containers {
		requests := corev1.ResourceList{}
		maps.Copy(requests, container.Resources.Limits)
		maps.Copy(requests, container.Resources.Requests)
		pod.Spec.Containers[i].Resources.Requests = requests
	}
	return capacity.Requests(pod)
}

// largestFree returns, for each resource, the most that one selected node has free.
func largestFree(nodes []capacity.Node, isSelected func(capacity.Node) bool) capacity.Amounts {
	largest := capacity.Amounts{}
	for _, node := range lists.Filter(nodes, isSelected) {
		for name, amount := range node.Free {
			largest[name] = max(largest[name], amount)
		}
	}
	return largest
}
