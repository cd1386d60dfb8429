package displace

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

type clusterQueue = kueue.Member[*kube.Object]

// preempts reports whether a ClusterQueue has a policy that lets its work preempt other work.
func preempts(queue *clusterQueue) bool {
	policies := queue.Spec.Preemption
	cohort, _ := queue.ParentName()
	return cmp.Or(policies.WithinClusterQueue, "Never") != "Never" || cohort != "" && cmp.Or(policies.ReclaimWithinCohort, "Never") != "Never"
}

// describeWorkload names a Workload's job if it has one, since users know their work by that name.
func describeWorkload(workload *kube.Object) string {
	if owner := metav1.GetControllerOfNoCopy(workload); owner != nil {
		return owner.Kind + " " + workload.GetNamespace() + "/" + owner.Name
	}
	return kube.Describe(workload)
}

// priorityOf returns a Workload's priority, including its boost.
func priorityOf(workload *kube.Object) int64 {
	return kube.Field[int64](workload, "spec", "priority") + boostOf(workload)
}

// boostOf returns what an annotation adds to a Workload's priority.
func boostOf(object *kube.Object) int64 {
	boost, _ := strconv.ParseInt(object.GetAnnotations()[kueue.Group+"/priority-boost"], 10, 32)
	return boost
}

// admittedWorkloads returns the Workloads that hold quota, in one namespace or in all.
func (v *view) admittedWorkloads(ctx context.Context, namespace string) ([]*kube.Object, error) {
	workloads, err := v.read(ctx, kueue.Workload.GroupKind(), namespace, "")
	return slices.DeleteFunc(slices.Clone(workloads), func(w *kube.Object) bool {
		return kueue.ClusterQueueOf(w) == "" || match.Condition(w.Object, "Finished")
	}), err
}

// queueTree holds the ClusterQueues of one cohort tree, and their usage. The field own is the queue that the scenario submits to.
type queueTree struct {
	own    *clusterQueue
	queues map[string]*clusterQueue
	used   kueue.Usage
}

func (v *view) treeOf(ctx context.Context, own *clusterQueue, admitted []*kube.Object) (_ *queueTree, err error) {
	var queues, cohorts []*kube.Object
	if cohort, _ := own.ParentName(); cohort != "" {
		if cohorts, err = v.list(ctx, kueue.Cohort.GroupKind(), ""); err != nil {
			return nil, err
		}
		if queues, err = v.list(ctx, kueue.ClusterQueue.GroupKind(), ""); err != nil {
			return nil, err
		}
	}
	tree := &queueTree{queues: kueue.ReadTrees(append(queues, own.Source), cohorts), used: kueue.Usage{}}
	tree.own = tree.queues[own.Name]
	maps.DeleteFunc(tree.queues, func(_ string, queue *clusterQueue) bool { return queue.Root() != tree.own.Root() })
	for _, workload := range admitted {
		if queue := tree.queues[kueue.ClusterQueueOf(workload)]; queue != nil {
			for fr, amount := range kueue.Reserved(workload) {
				tree.used.Add(queue.Quota(fr), kueue.Amount(fr.Resource, amount))
			}
		}
	}
	return tree, nil
}

// policyAgainst returns the preemption policy that applies to another Workload, and whether it lets work of the given priority preempt that Workload.
func (t *queueTree) policyAgainst(other *kube.Object, priority int64) (policy string, allowed bool) {
	queue, theirs := t.queues[kueue.ClusterQueueOf(other)], priorityOf(other)
	policies := t.own.Spec.Preemption
	if queue == t.own {
		within := policies.WithinClusterQueue
		return "withinClusterQueue: " + within, within == "LowerPriority" && theirs < priority || within == "LowerOrNewerEqualPriority" && theirs <= priority
	}
	borrows := false
	for fr := range kueue.Reserved(other) {
		borrows = borrows || queue != nil && t.used.Borrowed(queue.Quota(fr)) > 0
	}
	reclaim := policies.ReclaimWithinCohort
	return "reclaimWithinCohort: " + reclaim, borrows && (reclaim == "Any" || reclaim == "LowerPriority" && theirs < priority)
}

// certainlyFree returns the unused nominal quota of the scenario's queue, assuming that all other queues have borrowed only from that queue.
func (t *queueTree) certainlyFree(fr kueue.FlavorResource) int64 {
	free := t.own.Quota(fr).Nominal - t.used[t.own.Quota(fr)]
	for _, queue := range t.queues {
		if queue != t.own {
			free -= t.used.Borrowed(queue.Quota(fr))
		}
	}
	return free
}
