// Package nodes sends the heartbeats of simulated nodes to the real controller manager, and can make a node fail.
package nodes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationac "k8s.io/client-go/applyconfigurations/coordination/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// FailedAnnotation makes a node fail until the annotation is removed.
const FailedAnnotation = "seatrial.test/failed"

// renewInterval returns how often each node renews its Lease. The Lease lasts four times as long. A real kubelet renews it every 10 seconds.
// Above 100 nodes the interval grows, since the renewals of thousands of nodes would use a whole core.
func renewInterval(nodes int) time.Duration {
	return max(10*time.Second, time.Duration(nodes)*100*time.Millisecond)
}

// Model describes the fake.
var Model = &sim.Model{
	Name: "nodes", ComparedWith: sim.KubernetesRelease, Watches: []kube.Kind{kube.Node, kube.Pod},
	Writes: []sim.Writes{{
		Kind: kube.Node, MissingFields: []string{"status.addresses", "status.daemonEndpoints", "status.images", "status.nodeInfo"},
		MissingConditions: []string{"DiskPressure", "MemoryPressure", "PIDPressure"},
	}},
	Start: func(*sim.World, map[string]any) (sim.Fake, error) {
		return agents{renewed: map[string]time.Time{}, beforeFailure: map[string]corev1.ConditionStatus{}}.pass, nil
	},
}

// agents has the state of each node, by its name.
type agents struct {
	renewed       map[string]time.Time
	beforeFailure map[string]corev1.ConditionStatus
}

func (a agents) pass(w *sim.World) {
	all := sim.List[corev1.Node](w)
	interval := renewInterval(len(all))
	for _, node := range all {
		if node.Annotations[FailedAnnotation] != "" {
			a.fail(w, node)
			continue
		}
		if status, failed := a.beforeFailure[node.Name]; failed && setReady(w, node, status, "KubeletReady", "kubelet is posting ready status") {
			delete(a.beforeFailure, node.Name)
		}
		if w.HeartbeatDue(a.renewed[node.Name].Add(interval)) && renewLease(w, node, 4*interval) {
			a.renewed[node.Name] = w.Now()
			w.HeartbeatDue(w.Now().Add(interval))
		}
	}
	if len(a.beforeFailure) > 0 {
		a.markPodsNotReady(w)
	}
}

// fail sets the node's Ready condition to Unknown at once. The controller manager would do so only after 50 seconds without a heartbeat.
// The real controller manager then adds the taints and evicts the pods.
func (a agents) fail(w *sim.World, node *corev1.Node) {
	if _, failed := a.beforeFailure[node.Name]; !failed {
		a.beforeFailure[node.Name] = corev1.ConditionStatus(sim.ConditionStatus(capacity.Ready(node)))
	}
	setReady(w, node, corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status.")
}

func setReady(w *sim.World, node *corev1.Node, status corev1.ConditionStatus, reason, message string) bool {
	return sim.UpdateStatus(w, node, func(n *corev1.Node) {
		// A condition that already has this status keeps its lastTransitionTime.
		if !slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady && c.Status == status }) {
			now := metav1.NewTime(w.Now())
			n.Status.Conditions = []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: status, Reason: reason, Message: message, LastHeartbeatTime: now, LastTransitionTime: now},
			}
		}
	}) != nil
}

func renewLease(w *sim.World, node *corev1.Node, duration time.Duration) bool {
	lease := coordinationac.Lease(node.Name, corev1.NamespaceNodeLease).WithSpec(
		coordinationac.LeaseSpec().WithHolderIdentity(node.Name).WithLeaseDurationSeconds(int32(duration.Seconds())).WithRenewTime(metav1.NewMicroTime(w.Now())))
	_, err := w.Client().CoordinationV1().Leases(corev1.NamespaceNodeLease).Apply(w.Context(), lease, metav1.ApplyOptions{FieldManager: "kubelet", Force: true})
	return w.HandleWriteResult("renew the Lease of", node, err)
}

// markPodsNotReady marks the pods of failed nodes as not ready, because the controller manager does so only if it set the node's condition itself.
// The kubelet restores each pod's condition when the node recovers.
func (a agents) markPodsNotReady(w *sim.World) {
	for _, pod := range sim.List[corev1.Pod](w) {
		if _, failed := a.beforeFailure[pod.Spec.NodeName]; failed && sim.PodReady(pod) {
			written := sim.UpdateStatus(w, pod, func(p *corev1.Pod) {
				w.SetPodCondition(p, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
			})
			if written != nil {
				w.Event(pod, corev1.EventTypeWarning, "NodeNotReady", "Node is not ready")
			}
		}
	}
}
