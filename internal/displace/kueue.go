package displace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// demand is all the scenario's work in one ClusterQueue.
type demand struct {
	queue *clusterQueue
	// first is the work that has the highest priority.
	first    *work
	priority int64
	amounts  capacity.Amounts
	// unknown is set if the amounts cannot be read from the manifests.
	unknown bool
}

// kueueRisk checks whether Kueue could preempt other users' work to admit the scenario's work, or evict their work by draining a queue.
func kueueRisk(ctx context.Context, v *view) (string, error) {
	if risk, err := v.drainRisk(ctx); risk != "" || err != nil {
		return risk, err
	}
	demands := map[string]*demand{}
	for _, w := range v.work {
		queues, err := v.clusterQueuesOf(ctx, w)
		for _, queue := range queues {
			if err == nil && preempts(queue) {
				demands[queue.Name] = cmp.Or(demands[queue.Name], &demand{queue: queue, amounts: capacity.Amounts{}})
				err = v.addDemand(ctx, demands[queue.Name], w)
			}
		}
		if err != nil {
			return "", err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(demands)) {
		if risk, err := v.preemptionRisk(ctx, demands[name]); risk != "" || err != nil {
			return risk, err
		}
	}
	return "", nil
}

// drainRisk checks whether the scenario drains a queue that has admitted another user's work.
// That happens if the work was already waiting for a queue of that name.
func (v *view) drainRisk(ctx context.Context) (string, error) {
	for _, queue := range slices.Concat(v.writtenOf(kueue.LocalQueue.GroupKind(), ""), v.writtenOf(kueue.ClusterQueue.GroupKind(), "")) {
		if kube.Field[string](queue, "spec", "stopPolicy") != "HoldAndDrain" {
			continue
		}
		admitted, err := v.admittedWorkloads(ctx, queue.GetNamespace())
		for _, other := range admitted {
			name := kueue.ClusterQueueOf(other)
			if queue.GetKind() == kueue.LocalQueue.Kind {
				name = kube.Field[string](other, "spec", "queueName")
			}
			if name == queue.GetName() && !v.IsOwn(other) {
				return fmt.Sprintf("draining %s would evict %s", kube.Describe(queue), kube.Describe(other)), nil
			}
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

// clusterQueuesOf returns the ClusterQueues of the work's LocalQueues. Work that names no LocalQueue goes to the one called default.
func (v *view) clusterQueuesOf(ctx context.Context, w *work) (queues []*clusterQueue, _ error) {
	names := w.labelValues(kueue.QueueLabel)
	if kueue.IsWorkload(w.GroupVersionKind()) {
		names = []string{kube.Field[string](w.Object, "spec", "queueName")}
	}
	isDefault := len(names) == 0
	if isDefault {
		names = []string{"default"}
	}
	for _, name := range names {
		found, err := v.get(ctx, kueue.LocalQueue.GroupKind(), w.GetNamespace(), name)
		if isDefault {
			err = ignoreForbidden(err)
		}
		if found != nil {
			found, err = v.get(ctx, kueue.ClusterQueue.GroupKind(), "", kube.Field[string](found, "spec", "clusterQueue"))
		}
		if err != nil {
			return nil, err
		}
		if found != nil {
			queues = append(queues, kueue.MemberOf(found))
		}
	}
	return queues, nil
}

func (v *view) addDemand(ctx context.Context, d *demand, w *work) error {
	priority, err := v.workloadPriority(ctx, w)
	if err != nil {
		return err
	}
	if d.first == nil || priority > d.priority {
		d.first, d.priority = w, priority
	}
	d.unknown = d.unknown || w.opaque
	for _, set := range w.pods {
		requests, err := v.requests(ctx, set)
		if err != nil {
			return err
		}
		addPods(d.amounts, requests, set.count)
		d.unknown = d.unknown || len(set.pod.Spec.ResourceClaims) > 0 || set.pod.Spec.RuntimeClassName != nil
	}
	return nil
}

// workloadPriority returns the highest priority that Kueue may give to some work.
func (v *view) workloadPriority(ctx context.Context, w *work) (int64, error) {
	if kueue.IsWorkload(w.GroupVersionKind()) {
		return priorityOf(w.Object), nil
	}
	priority := int64(math.MinInt32)
	for _, name := range w.labelValues(kueue.PriorityLabel) {
		class, err := v.get(ctx, kueue.WorkloadPriorityClass.GroupKind(), "", name)
		if err != nil {
			return 0, err
		}
		if class != nil {
			priority = max(priority, kube.Field[int64](class, "value"))
		}
	}
	if w.GetLabels()[kueue.PriorityLabel] != "" {
		return priority + boostOf(w.Object), nil
	}
	if w.opaque {
		return math.MaxInt32, nil
	}
	classes, err := v.priorities(ctx)
	for _, set := range w.pods {
		ofPods, _ := classes.of(set)
		priority = max(priority, int64(ofPods))
	}
	return priority + boostOf(w.Object), err
}

// preemptionRisk looks for another user's Workload that holds quota which the demand may need, and that the queue's policies allow Kueue to preempt.
func (v *view) preemptionRisk(ctx context.Context, d *demand) (string, error) {
	admitted, err := v.admittedWorkloads(ctx, "")
	if err != nil || !slices.ContainsFunc(admitted, func(w *kube.Object) bool { return !v.IsOwn(w) }) {
		return "", err
	}
	tree, err := v.treeOf(ctx, d.queue, admitted)
	if err != nil {
		return "", err
	}
	for _, other := range admitted {
		policy, allowed := tree.policyAgainst(other, d.priority)
		if !allowed || v.IsOwn(other) {
			continue
		}
		for fr := range kueue.Reserved(other) {
			needed, err := v.mayNeed(ctx, d, fr, tree)
			if err != nil {
				return "", err
			}
			if needed {
				return fmt.Sprintf("%s could preempt %s (the ClusterQueue %s has %s)",
					kube.Describe(d.first.Object), describeWorkload(other), d.queue.Name, policy), nil
			}
		}
	}
	return "", nil
}

// mayNeed reports whether the demand may need more of a quota than is certainly free.
func (v *view) mayNeed(ctx context.Context, d *demand, fr kueue.FlavorResource, tree *queueTree) (bool, error) {
	if !slices.Contains(d.queue.FlavorResources(), fr) {
		return false, nil
	}
	// With a topology-aware flavor, Kueue also preempts to free capacity on nodes, so free quota does not rule out a preemption.
	flavor, err := v.get(ctx, kueue.ResourceFlavor.GroupKind(), "", fr.Flavor)
	if err != nil || d.unknown || flavor != nil && kube.Field[string](flavor, "spec", "topologyName") != "" {
		return true, err
	}
	if amount := d.amounts[fr.Resource]; amount > 0 {
		return amount > tree.certainlyFree(fr), nil
	}
	// If no node has the resource, Kueue's configuration derives it from other resources, so the demand may need it without requesting it.
	err = v.readNodes(ctx)
	onNodes := slices.ContainsFunc(v.nodes, func(node capacity.Node) bool {
		_, has := node.Status.Allocatable[fr.Resource]
		return has
	})
	return !onNodes && fr.Resource != corev1.ResourceCPU && fr.Resource != corev1.ResourceMemory, err
}
