package actions

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// used returns the millicores of a flavor that the Workloads hold.
func used(workloads []*workload, flavor string) int64 {
	return lists.Sum(lists.Filter(workloads, func(work *workload) bool { return work.flavor() == flavor }), (*workload).demand)
}

// peers returns the other queues of a queue's cohort. It includes inactive queues, because they still lend quota and their work still counts.
func (w *world) peers(q *clusterQueue) []*clusterQueue {
	return lists.Filter(w.clusterQueues, func(other *clusterQueue) bool {
		return other != q && q.Spec.CohortName != "" && other.Spec.CohortName == q.Spec.CohortName
	})
}

// ceiling returns the most of a flavor that a queue can hold while its peers keep what they have. That is below the nominal quota if the peers have borrowed
// some of it. ceiling does not use kueue.Usage, which assumes that no cohort exceeds its quota, because a history can lower a quota below its usage.
func (w *world) ceiling(q *clusterQueue, flavor string) int64 {
	own := q.quotaOf(flavor)
	ceiling := own.NominalQuota.MilliValue()
	for _, other := range w.peers(q) {
		theirs := other.quotaOf(flavor)
		if theirs == nil {
			continue
		}
		spare := theirs.NominalQuota.MilliValue() - used(w.workIn(other), flavor)
		if theirs.LendingLimit != nil {
			spare = min(spare, theirs.LendingLimit.MilliValue())
		}
		ceiling += spare
	}
	if own.BorrowingLimit != nil {
		return min(ceiling, own.NominalQuota.MilliValue()+own.BorrowingLimit.MilliValue())
	}
	return ceiling
}

// cannotBeReclaimed reports whether a queue borrows a flavor while it is inactive. Kueue preempts no work of such a queue.
func (w *world) cannotBeReclaimed(q *clusterQueue, flavor string) bool {
	own := q.quotaOf(flavor)
	return !q.isActive() && own != nil && used(w.workIn(q), flavor) > own.NominalQuota.MilliValue()
}

// mayUse reports whether the Workload or the flavor tolerates each of the flavor's taints. All tolerations here match by key.
func (w *world) mayUse(work *workload, name string) bool {
	f := named(w.flavors, name)
	if f == nil {
		return false
	}
	tolerations := slices.Concat(f.Spec.Tolerations, work.Spec.PodSets[0].Template.Spec.Tolerations)
	keys := lists.Map(tolerations, func(toleration corev1.Toleration) string { return toleration.Key })
	return !slices.ContainsFunc(f.Spec.NodeTaints, func(taint corev1.Taint) bool { return !slices.Contains(keys, taint.Key) })
}
