package kueue

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// Under BestEffortFIFO, v0.19.2 skips a Workload that has the same priority and requests as one that did not fit, and gives it no condition.
// v0.17.8 tries to admit it. The Workload waits in both releases, so the fake warns only if a step looks for the condition.

const sameShape = "v0.19.2 sets no condition QuotaReserved on a Workload that waits behind another of the same shape"

// caveat describes how v0.19.2 would answer a lookup differently, given the Workloads that are waiting now. It returns "" if it would not.
func caveat(w *sim.World, lookup hook.Lookup) string {
	if lookup.Kind.GroupKind() != Workload.GroupKind() || !asksWhyWaiting(lookup) {
		return ""
	}
	selector := map[string]any{"metadata": kube.Field[map[string]any](&kube.Object{Object: lookup.Pattern}, "metadata")}
	var tried []*workload
	for _, wl := range sim.List[workload](w) {
		if !waitsUnderBestEffort(w, wl) {
			continue
		}
		// An evicted Workload has the condition in both releases.
		skipped := !wl.is(evicted) && slices.ContainsFunc(tried, func(earlier *workload) bool { return isEquivalent(w, earlier, wl) })
		if skipped && len(match.Diff(selector, w.Object(wl.UID).Object, nil)) == 0 {
			return sameShape
		}
		tried = append(tried, wl)
	}
	return ""
}

func asksWhyWaiting(lookup hook.Lookup) bool {
	for _, condition := range kube.Entries(&kube.Object{Object: lookup.Pattern}, "status", "conditions") {
		if condition.Object["reason"] == pending || condition.Object["type"] == quotaReserved && condition.Object["status"] != "True" {
			return true
		}
	}
	return slices.Contains(lookup.Reasons, pending) || slices.Contains(lookup.Texts, quotaReserved) && slices.Contains(lookup.Texts, "False")
}

func clusterQueueOf(w *sim.World, wl *workload) *clusterQueue {
	local := sim.Get[localQueue](w, wl.Namespace, wl.Spec.QueueName)
	if local == nil {
		return nil
	}
	return sim.Get[clusterQueue](w, "", local.Spec.ClusterQueue)
}

func waitsUnderBestEffort(w *sim.World, wl *workload) bool {
	condition := meta.FindStatusCondition(wl.Status.Conditions, quotaReserved)
	queue := clusterQueueOf(w, wl)
	return condition != nil && condition.Reason == pending && wl.isActive() && !wl.is(finished) &&
		queue != nil && queue.Spec.QueueingStrategy == "BestEffortFIFO" && selectsNamespace(w, queue.Spec.NamespaceSelector, wl.Namespace)
}

// isEquivalent reports whether two Workloads wait in the same ClusterQueue, with the same priority and the same requests.
func isEquivalent(w *sim.World, a, b *workload) bool {
	sameRequest := func(a, b request) bool {
		shape := func(r request) []any {
			return []any{r.name, r.count, r.amounts, r.pod.NodeSelector, r.pod.Affinity, r.pod.Tolerations}
		}
		return equality.Semantic.DeepEqual(shape(a), shape(b))
	}
	return clusterQueueOf(w, a).UID == clusterQueueOf(w, b).UID && ptr.Deref(a.Spec.Priority, 0) == ptr.Deref(b.Spec.Priority, 0) &&
		slices.EqualFunc(requestsOf(a), requestsOf(b), sameRequest)
}
