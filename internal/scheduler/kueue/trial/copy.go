package trial

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// copyNamespace is the namespace for the copies of the user's running work. Kueue never manages the pods in it.
const copyNamespace = metav1.NamespaceSystem

// copyLiveWork copies the work of the user's cluster to the local one.
func (r *runner) copyLiveWork(ctx context.Context, live *LiveWork) error {
	defer progress.Waitingf("copying the cluster's work")()
	if _, err := r.session.EnsureNamespace(ctx, copyNamespace); err != nil {
		return err
	}
	r.live, r.resourceQuotas = live, r.list(resourceQuotaKind)
	if err := r.shrinkResourceQuotas(ctx); err != nil {
		return err
	}
	return r.copyAll(ctx, live.running)
}

// shrinkResourceQuotas lowers each local ResourceQuota by what the work in the user's cluster uses, not counting evicted work. This is needed because the
// copies are in another namespace, and so do not count against the ResourceQuota.
func (r *runner) shrinkResourceQuotas(ctx context.Context) error {
	for _, local := range r.resourceQuotas {
		hard, freed := map[string]any{}, capacity.Amounts{}
		for _, work := range r.evicted {
			for _, used := range work.nodes {
				if work.namespace == local.GetNamespace() {
					freed.Add(used.requests, 1)
				}
			}
		}
		for name, used := range r.live.resourceQuotas[path.Join(local.GetNamespace(), local.GetName())] {
			if limit := kube.Field[any](local, "spec", "hard", string(name)); limit != nil {
				left := quantityOf(limit)
				plain := resourceOfKey(string(name))
				left.Add(capacity.Quantity(plain, freed[plain]))
				if left.Sub(used); left.Sign() < 0 {
					left = resource.Quantity{}
				}
				hard[string(name)] = left.String()
			}
		}
		if err := r.session.Patch(ctx, local, map[string]any{"spec": map[string]any{"hard": hard}}); err != nil {
			return err
		}
		// Patch the status too, because admission reads it, and the controller would update it only after a delay.
		if err := r.session.Patch(ctx, local, map[string]any{"status": map[string]any{"hard": hard}}); err != nil {
			return err
		}
	}
	return nil
}

// copyAll creates the copies, and waits until Kueue counts them.
func (r *runner) copyAll(ctx context.Context, running []*runningWork) error {
	if err := engine.InParallel(ctx, len(running), func(ctx context.Context, i int) error {
		if err := r.copyOne(ctx, running[i]); err != nil {
			return fmt.Errorf("the %s: %w", running[i].name, err)
		}
		return nil
	}); err != nil {
		return err
	}
	reserving := map[string]int64{}
	for _, work := range r.live.running {
		reserving[work.clusterQueue()]++
	}
	_, err := r.session.WaitUnlessAtRest(ctx, statusTimeout, func() bool {
		return !slices.ContainsFunc(r.list(kueue.ClusterQueue), func(queue *kube.Object) bool {
			return kube.Field[int64](queue, "status", "reservingWorkloads") != reserving[queue.GetName()]
		}) && !slices.ContainsFunc(running, func(work *runningWork) bool {
			return len(r.session.Objects().Latest(work.copies...)) < len(work.copies)
		})
	})
	return err
}

// clusterQueue returns the ClusterQueue that admitted the work, or "" for pods that Kueue does not manage.
func (work *runningWork) clusterQueue() string {
	if work.workload == nil {
		return ""
	}
	return kueue.ClusterQueueOf(work.workload)
}

func (r *runner) copyOne(ctx context.Context, work *runningWork) error {
	work.copies = nil
	var annotations map[string]string
	if work.workload != nil {
		workload := work.workload.DeepCopy()
		workload.SetGenerateName("copy-")
		created, err := r.session.Create(ctx, workload)
		if err != nil {
			return err
		}
		if err := r.session.Patch(ctx, created, map[string]any{"status": work.workload.Object["status"]}); err != nil {
			return err
		}
		created.SetGroupVersionKind(kueue.Workload)
		work.copies = append(work.copies, created)
		// Kueue counts these pods through their Workload's topology assignment. The annotation keeps it from counting them twice.
		if slices.ContainsFunc(kueue.Assignments(work.workload), func(set *kube.Object) bool { return set.Object["topologyAssignment"] != nil }) {
			annotations = map[string]string{kueue.Group + "/podset-unconstrained-topology": "true"}
		}
	}
	for _, used := range work.nodes {
		if r.byHostname[used.hostname] == nil {
			continue
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: copyNamespace, GenerateName: "copy-", Annotations: annotations}, Spec: placeholderSpec(used.requests)}
		pod.Spec.NodeName, pod.Spec.Tolerations = r.byHostname[used.hostname].Name, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		class := priorityClassOf(used.priority)
		pod.Spec.PriorityClassName = class.GetName()
		object, err := kube.Untyped(kube.Pod, pod)
		if err != nil {
			return err
		}
		created, err := r.session.Create(ctx, object)
		if kube.IsRefusal(err) {
			// Create the PriorityClass, which may be missing. Retry the pod, because the API server sees a new class only after a delay.
			if err = r.ensure(ctx, class); err == nil {
				err = retryNotFound(ctx, r.session, func() (err error) {
					created, err = r.session.Create(ctx, object)
					return err
				})
			}
		}
		if err != nil {
			return err
		}
		work.copies = append(work.copies, created)
	}
	return nil
}

// priorityClassOf returns a PriorityClass with the given value, capped at the highest that a user may create.
func priorityClassOf(priority int32) *kube.Object {
	const highest = 1_000_000_000
	class := kube.NewObject(priorityClassKind, "", fmt.Sprint("seatrial-copy-", min(priority, highest)))
	class.Object["value"] = int64(min(priority, highest))
	return class
}

// finishEvictions removes the copies that Kueue or the scheduler has preempted, as their own controllers would.
func (s *submission) finishEvictions(ctx context.Context) error {
	if s.live == nil {
		return nil
	}
	for _, work := range s.live.running {
		current := s.session.Objects().Latest(work.copies...)
		if len(current) == len(work.copies) && !slices.ContainsFunc(current, isPreempted) {
			continue
		}
		s.evicted = append(s.evicted, work)
		if err := s.shrinkResourceQuotas(ctx); err != nil {
			return err
		}
		// Remove the pods before their Workload, so that the nodes have room by the time the quota is released.
		slices.Reverse(work.copies)
		for _, object := range work.copies {
			if gone, err := s.session.Remove(ctx, stallTimeout, object); !gone {
				return cmp.Or(err, fmt.Errorf("the copy of the evicted %s could not be removed", work.name))
			}
		}
		work.copies = nil
	}
	return nil
}

func isPreempted(object *kube.Object) bool {
	return kube.IsTrue(object, "Preempted") || kube.ConditionOf(object, "DisruptionTarget").Reason == corev1.PodReasonPreemptionByScheduler
}
