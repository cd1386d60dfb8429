package trial

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// emptyNodes returns the nodes that stand for the team's, as if no pod ran on them.
func (r *runner) emptyNodes(ctx context.Context) (nodes []capacity.Node, _ error) {
	list, err := r.session.Client().CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, node := range list.Items {
		if node.Name != driver.NodeName {
			nodes = append(nodes, capacity.Node{Node: &node, Free: capacity.Of(node.Status.Allocatable)})
		}
	}
	return nodes, nil
}

// explainUnplaced returns the outcome of an admitted workload with a pod that the scheduler cannot place.
func (s *submission) explainUnplaced(ctx context.Context, now state) (Outcome, error) {
	pod, message := firstReason(now.unplaced, quote.Unschedulable)
	if s.live != nil {
		reason, err := s.waitsForRoom(ctx, pod)
		return because(Waits, yamlfile.Pos{}, "Kueue admits it, but %s", reason).quoting(quote.Scheduler, message), err
	}
	template := s.sourceOf(pod)
	outcome, err := s.whyNoNode(ctx, pod, true)
	switch {
	case s.InventedNodes:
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
	return outcome.quoting(quote.Scheduler, message), err
}

// checkAnyNodeSuits checks an admitted workload whose pods are not placed here. It returns an outcome with a Verdict if one of them suits no node.
func (s *submission) checkAnyNodeSuits(ctx context.Context, now state) (Outcome, error) {
	if s.InventedNodes || s.whyNodesDoNotMatter(s.w, s.sources) != "" || s.OffNodes(s.to.clusterQueue, flavorsOf(now.admitted)...) != "" {
		return Outcome{}, nil
	}
	for _, set := range kube.Entries(now.admitted[0], "spec", "podSets") {
		outcome, err := s.whyNoNode(ctx, &kube.Object{Object: kube.Field[map[string]any](set, "template")}, false)
		if err != nil || outcome.Verdict != "" && kube.Field[int64](set, "count") > 0 {
			return outcome, err
		}
	}
	return Outcome{}, nil
}

// runsWithFewerPods reports whether a workload makes progress with only some of its pods. The pods of an indexed Job are assumed to need each other.
func (s *submission) runsWithFewerPods(now state) bool {
	// Kueue sets this condition if it evicts work whose pods are not all ready.
	if slices.ContainsFunc(now.admitted, func(workload *kube.Object) bool { return kube.ConditionOf(workload, "PodsReady").Status != "" }) {
		return s.w.Kind == kube.Deployment
	}
	return s.w.Kind == kube.Deployment || s.w.Kind.Group == "batch" && s.w.job().Get("spec", "completionMode").Text() != "Indexed"
}

// whyNoNode returns an outcome with a Verdict if no node could take a pod or a pod template, even if the node were empty.
// Only a pod has the tolerations of its flavor, so checksTaints must be false for a template.
func (s *submission) whyNoNode(ctx context.Context, object *kube.Object, checksTaints bool) (Outcome, error) {
	pod, err := kube.Typed[corev1.Pod](object)
	if err != nil {
		return Outcome{}, err
	}
	nodes, err := s.emptyNodes(ctx)
	if err != nil {
		return Outcome{}, err
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	isSelected := func(node capacity.Node) bool {
		matches, _ := affinity.Match(node.Node)
		return matches
	}
	template, requests := s.sourceOf(object), requestsOf(pod)
	selectorPos := posOf(template, "nodeSelector", "nodeAffinity", "containers")
	switch obstacle, _ := capacity.WhyNoNode(nodes, requests, pod.Spec.Tolerations, isSelected); {
	case obstacle == nil, obstacle.Taint != nil && !checksTaints:
		return Outcome{}, nil
	case obstacle.Taint != nil:
		return because(Never, posOf(template, "tolerations", "containers"), "neither it nor its flavor tolerates the taint %s of the nodes that suit it", obstacle.Taint.ToString()), nil
	case obstacle.Resource != "":
		largest := largestFree(nodes, isSelected)
		if name := largest.Lacks(requests); name != "" {
			return tooMuch(posOfRequest(s.w, template, name), "one of its pods asks for %s %s, and no node that it may use has more than %s",
				new(capacity.Quantity(name, requests[name])), name, new(capacity.Quantity(name, largest[name]))), nil
		}
		return because(Never, posOfRequest(s.w, template, obstacle.Resource), "no node that it may use has all that one of its pods asks for"), nil
	case pod.Spec.Affinity != nil && pod.Spec.Affinity.NodeAffinity != nil:
		return because(Never, selectorPos, "no node suits its node affinity and selector, together with the labels of its flavor"), nil
	}
	return because(Never, selectorPos, "no node has the labels %s, which it and its flavor ask for", labels.Set(pod.Spec.NodeSelector)), nil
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
	for _, node := range nodes {
		if isSelected(node) {
			for name, amount := range node.Free {
				largest[name] = max(largest[name], amount)
			}
		}
	}
	return largest
}
