// Package taints is the fake of the controllers that taint nodes and evict their pods. It taints a cordoned node.
// Where a pod would be evicted, it refuses the scenario.
package taints

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const (
	eviction = "the eviction of pods by a NoExecute taint"
	orphans  = "the removal of a pod whose node does not exist"
)

// quarantine is how long the real controller manager waits before it removes a pod whose node is missing.
const quarantine = 40 * time.Second

// Model describes the fake.
var Model = &sim.Model{
	Name: "taints", ComparedWith: sim.KubernetesRelease,
	Watches: []kube.Kind{kube.Pod, kube.Node},
	Writes: []sim.Writes{
		{
			Kind: kube.Node, Owner: true, Status: []string{"allocatable", "capacity"},
			Conditions: map[string][]string{"Ready": nil}, MissingEvents: []string{"RegisteredNode", "RemovingNode", "NodeNotReady"},
		},
		{Kind: kube.Pod, MissingEvents: []string{"TaintManagerEviction", "NodeNotReady"}},
	},
	RefusedUses: []string{eviction, orphans},
	Start:       func(*sim.World, map[string]any) (sim.Fake, error) { return pendingEvictions{}.pass, nil },
}

// pendingEvictions maps each pod that will have to leave its node to the time when the fake first noticed that.
type pendingEvictions map[types.UID]time.Time

func (t pendingEvictions) pass(w *sim.World) {
	for _, node := range sim.List[corev1.Node](w) {
		markCordon(w, node)
	}
	for _, pod := range sim.List[corev1.Pod](w) {
		if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil {
			continue
		}
		stay, limited, what := quarantine, true, orphans
		if node := sim.Get[corev1.Node](w, "", pod.Spec.NodeName); node != nil {
			stay, limited = tolerated(pod.Spec.Tolerations, evictingTaints(node))
			what = eviction
		}
		if !limited {
			delete(t, pod.UID)
			continue
		}
		if t[pod.UID].IsZero() {
			t[pod.UID] = w.Now()
		}
		if w.Reached(t[pod.UID].Add(stay)) {
			w.Refuse(pod, what)
		}
	}
}

func markCordon(w *sim.World, node *corev1.Node) {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	isCordon := func(taint corev1.Taint) bool { return taint.MatchTaint(&cordon) }
	if node.Spec.Unschedulable == slices.ContainsFunc(node.Spec.Taints, isCordon) {
		return
	}
	sim.Update(w, node, func(n *corev1.Node) {
		n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, isCordon)
		if n.Spec.Unschedulable {
			n.Spec.Taints = append(n.Spec.Taints, cordon)
		}
	})
}

// evictingTaints returns a node's NoExecute taints. If the node is not ready, it adds the not-ready taint, as the real controller manager would.
func evictingTaints(node *corev1.Node) []corev1.Taint {
	taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectNoExecute })
	if !capacity.Ready(node) {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute})
	}
	return taints
}

// tolerated returns how long a pod may stay under these taints, if there is a limit. For each taint, the first matching toleration applies.
func tolerated(tolerations []corev1.Toleration, taints []corev1.Taint) (stay time.Duration, limited bool) {
	for _, taint := range taints {
		i := slices.IndexFunc(tolerations, func(t corev1.Toleration) bool {
			return capacity.Tolerates([]corev1.Toleration{t}, []corev1.Taint{taint})
		})
		if i < 0 {
			return 0, true
		}
		if seconds := tolerations[i].TolerationSeconds; seconds != nil && (!limited || time.Duration(*seconds)*time.Second < stay) {
			stay, limited = time.Duration(*seconds)*time.Second, true
		}
	}
	return stay, limited
}
