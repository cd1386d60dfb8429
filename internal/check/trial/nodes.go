package trial

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// nodesFor returns the nodes that stand for the team's, and a pod or a template as a typed pod.
func (b *bench) nodesFor(ctx context.Context, template *kube.Object) ([]capacity.Node, *corev1.Pod, error) {
	pod, err := kube.Typed[corev1.Pod](template)
	if err != nil {
		return nil, nil, err
	}
	nodes, err := cluster.ReadNodes(ctx, b.client)
	return slices.DeleteFunc(nodes, func(node capacity.Node) bool { return node.Name == driver.NodeName }), pod, err
}

// explainUnplaced is for an admitted workload with a pod that the scheduler cannot place.
func (s *submission) explainUnplaced(ctx context.Context, now state) (Outcome, error) {
	stuck := now.unplaced[slices.IndexFunc(now.unplaced, func(pod *kube.Object) bool { return whyUnschedulable(pod) != "" })]
	words, template := whyUnschedulable(stuck), s.sourceOf(stuck)
	nodes, pod, err := s.nodesFor(ctx, stuck)
	if err != nil {
		return Outcome{}, err
	}
	if s.live != nil {
		return because(Waits, yamlfile.Pos{}, "Kueue admits it, but %s", s.waitsForRoom(pod, nodes)).quoting(byScheduler, words), nil
	}
	outcome := whyNoNode(s.w, template, pod, nodes, false)
	switch {
	case s.InventedNodes:
		outcome = because(NotMeasured, template.Pos, "Kueue admits it, but its pods do not fit the invented nodes; give yours with --nodes")
	case outcome.Verdict != "":
	case strings.Contains(words, "pod affinity rules"):
		outcome = because(NotMeasured, posOf(template, "podAffinity"), "Kueue admits it, but it must run beside pods that are not here")
	default:
		outcome = because(Never, posOf(s.w.job(), "podAntiAffinity", "topologySpreadConstraints", "parallelism", "numNodes", "resources"),
			"only %d of its %d pods fit on the nodes at the same time", now.placed, now.wanted)
		if now.placed > 0 && s.runsInTurns(now) {
			outcome.Verdict, outcome.clusterQueue = InPart, s.to.clusterQueue
		}
	}
	return outcome.quoting(byScheduler, words), nil
}

// whyNoNodeCould is for an admitted workload whose pods are not placed here. It returns an outcome with a Verdict if no scheduler could place one of them.
func (s *submission) whyNoNodeCould(ctx context.Context, now state) (Outcome, error) {
	if s.InventedNodes || s.whyBeyondNodes(s.w, s.sources) != "" || s.OffNodes(s.to.clusterQueue, usageOf(now.admitted...).flavors()...) != "" {
		return Outcome{}, nil
	}
	for _, set := range entries(now.admitted[0], "spec", "podSets") {
		template := &kube.Object{Object: kube.Field[map[string]any](set, "template")}
		nodes, pod, err := s.nodesFor(ctx, template)
		if err != nil {
			return Outcome{}, err
		}
		if outcome := whyNoNode(s.w, s.sourceOf(template), pod, nodes, true); outcome.Verdict != "" && kube.Field[int64](set, "count") > 0 {
			return outcome, nil
		}
	}
	return Outcome{}, nil
}

// runsInTurns reports whether a workload gets on with only some of its pods. The pods of an indexed Job are taken to need each other.
func (s *submission) runsInTurns(now state) bool {
	// Kueue sets this condition if it evicts work whose pods are not all ready.
	if slices.ContainsFunc(now.admitted, func(workload *kube.Object) bool { return conditionOf(workload, "PodsReady").Object != nil }) {
		return s.w.Kind == kube.Deployment
	}
	return s.w.Kind == kube.Deployment || s.w.Kind.Group == "batch" && s.w.job().Get("spec", "completionMode").Text() != "Indexed"
}

// whyNoNode returns an outcome with a Verdict if no node could take a pod even if it were empty.
// Before admission a pod lacks the tolerations of its flavor, so taints are then ignored.
func whyNoNode(w *Workload, template *yamlfile.Node, pod *corev1.Pod, nodes []capacity.Node, ignoresTaints bool) Outcome {
	keep := func(isKept func(capacity.Node) bool) bool {
		kept := slices.DeleteFunc(slices.Clone(nodes), func(node capacity.Node) bool { return !isKept(node) })
		if len(kept) > 0 {
			nodes = kept
		}
		return len(kept) > 0
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	if !keep(func(node capacity.Node) bool {
		matches, _ := affinity.Match(node.Node)
		return matches
	}) {
		at := posOf(template, "nodeSelector", "nodeAffinity", "containers")
		if pod.Spec.Affinity != nil && pod.Spec.Affinity.NodeAffinity != nil {
			return because(Never, at, "no node suits its node affinity and selector, together with the labels of its flavor")
		}
		return because(Never, at, "no node has the labels %s, which it and its flavor ask for", labels.Set(pod.Spec.NodeSelector))
	}
	requests := requestsOf(pod)
	lacks := func(node capacity.Node) corev1.ResourceName {
		return capacity.Of(node.Status.Allocatable).Lacks(requests)
	}
	if !keep(func(node capacity.Node) bool { return lacks(node) == "" }) {
		name, most := tooLarge(requests, nodes)
		if name == "" {
			return because(Never, posOfRequest(w, template, lacks(nodes[0])), "no node that it may use has all that one of its pods asks for")
		}
		asked := capacity.Quantity(name, requests[name])
		return tooMuch(posOfRequest(w, template, name), "one of its pods asks for %s %s, and no node that it may use has more than %s", &asked, name, new(capacity.Quantity(name, most)))
	}
	if !ignoresTaints && !keep(func(node capacity.Node) bool { return capacity.Excludes(node.Node, pod) == "" }) {
		for _, taint := range nodes[0].Spec.Taints {
			if !capacity.Tolerates(pod.Spec.Tolerations, []corev1.Taint{taint}) {
				return because(Never, posOf(template, "tolerations", "containers"), "neither it nor its flavor tolerates the taint %s of the nodes that suit it", taint.ToString())
			}
		}
	}
	return Outcome{}
}

// requestsOf is also for a template, in which a limit does not yet stand in for a missing request.
func requestsOf(pod *corev1.Pod) capacity.Amounts {
	pod = pod.DeepCopy()
	for i, container := range pod.Spec.Containers {
		requests := corev1.ResourceList{}
		for _, list := range []corev1.ResourceList{container.Resources.Limits, container.Resources.Requests} {
			for name, amount := range list {
				requests[name] = amount
			}
		}
		pod.Spec.Containers[i].Resources.Requests = requests
	}
	return capacity.Requests(pod)
}

// tooLarge returns a resource of which no node has enough, and the most that one has.
func tooLarge(requests capacity.Amounts, nodes []capacity.Node) (corev1.ResourceName, int64) {
	largest := capacity.Amounts{}
	for _, node := range nodes {
		for name, amount := range capacity.Of(node.Status.Allocatable) {
			largest[name] = max(largest[name], amount)
		}
	}
	name := largest.Lacks(requests)
	return name, largest[name]
}
