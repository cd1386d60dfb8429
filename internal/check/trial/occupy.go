package trial

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// copyNamespace holds the copies of the cluster's work. Kueue never manages its pods.
const copyNamespace = metav1.NamespaceSystem

// quotaPrefix is what a key of a ResourceQuota has before the name of its resource.
var quotaPrefix = regexp.MustCompile(`^(requests\.|limits\.|count/)`)

// occupy copies the work of the user's cluster to the local one.
func (b *bench) occupy(ctx context.Context, live *LiveWork) error {
	defer progress.Waitingf("copying the cluster's work")()
	if err := b.openNamespace(ctx, copyNamespace); err != nil {
		return err
	}
	nodes, err := b.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	b.live, b.nodeNames = live, map[string]string{}
	for _, node := range nodes.Items {
		b.nodeNames[node.Labels[corev1.LabelHostname]] = node.Name
	}
	b.resourceQuotas = b.list(resourceQuotaKind)
	if err := b.shrinkResourceQuotas(ctx); err != nil {
		return err
	}
	return b.copyAll(ctx, live.occupants)
}

// shrinkResourceQuotas takes from each what the cluster's work uses, since the copies lie in another namespace. Evicted work uses nothing.
func (b *bench) shrinkResourceQuotas(ctx context.Context) error {
	for _, local := range b.resourceQuotas {
		hard, freed := map[string]any{}, capacity.Amounts{}
		for _, o := range b.evicted {
			for _, r := range o.rooms {
				if o.namespace == local.GetNamespace() {
					freed.Add(r.requests, 1)
				}
			}
		}
		for name, used := range b.live.resourceQuotas[path.Join(local.GetNamespace(), local.GetName())] {
			if limit := kube.Field[any](local, "spec", "hard", string(name)); limit != nil {
				left := quantityOf(limit)
				plain := corev1.ResourceName(quotaPrefix.ReplaceAllString(string(name), ""))
				left.Add(capacity.Quantity(plain, freed[plain]))
				if left.Sub(used); left.Sign() < 0 {
					left = resource.Quantity{}
				}
				hard[string(name)] = left.String()
			}
		}
		// Admission reads the status, which the controller would change only after a moment.
		if _, err := b.client.Merge(ctx, local, map[string]any{"spec": map[string]any{"hard": hard}}); err != nil {
			return err
		}
		if _, err := b.client.Merge(ctx, local, map[string]any{"status": map[string]any{"hard": hard}}, "status"); err != nil {
			return err
		}
	}
	return nil
}

// copyAll returns when Kueue counts the copies.
func (b *bench) copyAll(ctx context.Context, occupants []*occupant) error {
	const parallelism = 16
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, o := range occupants {
		group.Go(func() error {
			if err := b.copyOne(groupCtx, o); err != nil {
				return fmt.Errorf("the %s: %w", o.name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	reserving := map[string]int64{}
	for _, o := range b.live.occupants {
		reserving[o.clusterQueue()]++
	}
	_, err := b.await(ctx, settleTime, func() bool {
		return !slices.ContainsFunc(b.list(clusterQueueKind), func(queue *kube.Object) bool {
			return kube.Field[int64](queue, "status", "reservingWorkloads") != reserving[queue.GetName()]
		}) && !slices.ContainsFunc(occupants, func(o *occupant) bool {
			return slices.ContainsFunc(o.copies, func(object *kube.Object) bool { return b.byUID(object) == nil })
		})
	})
	return err
}

// clusterQueue is empty for pods that Kueue does not know.
func (o *occupant) clusterQueue() string {
	if o.workload == nil {
		return ""
	}
	return text(o.workload, "status", "admission", "clusterQueue")
}

func (b *bench) copyOne(ctx context.Context, o *occupant) error {
	o.copies = nil
	var annotations map[string]string
	if o.workload != nil {
		workload := o.workload.DeepCopy()
		workload.SetGenerateName("copy-")
		created, err := b.client.Create(ctx, workload)
		if err != nil {
			return err
		}
		if _, err := b.client.Merge(ctx, created, map[string]any{"status": o.workload.Object["status"]}, "status"); err != nil {
			return err
		}
		created.SetGroupVersionKind(workloadKind)
		o.copies = append(o.copies, created)
		// Kueue counts the room of such pods through their Workload, and must not count it twice.
		if slices.ContainsFunc(entries(o.workload, "status", "admission", "podSetAssignments"), func(set *kube.Object) bool { return set.Object["topologyAssignment"] != nil }) {
			annotations = map[string]string{kueueGroup + "/podset-unconstrained-topology": "true"}
		}
	}
	for _, r := range o.rooms {
		if b.nodeNames[r.hostname] == "" {
			continue
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: copyNamespace, GenerateName: "copy-", Annotations: annotations}, Spec: placeholderSpec(r.requests)}
		pod.Spec.NodeName, pod.Spec.Tolerations = b.nodeNames[r.hostname], []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		class := priorityClassOf(r.priority)
		pod.Spec.PriorityClassName = class.GetName()
		object, err := kube.Untyped(kube.Pod, pod)
		if err != nil {
			return err
		}
		created, err := b.client.Create(ctx, object)
		if kube.IsRefusal(err) {
			// The class may be missing, and the API server notices a new one only after a moment.
			if err = b.ensure(ctx, class); err == nil {
				err = retryUntilSeen(func() (err error) {
					created, err = b.client.Create(ctx, object)
					return err
				})
			}
		}
		if err != nil {
			return err
		}
		o.copies = append(o.copies, created)
	}
	return nil
}

// priorityClassOf returns a class that gives a pod a priority, as far as a class of a user can.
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
	for _, o := range s.live.occupants {
		isPreempted := slices.ContainsFunc(o.copies, func(object *kube.Object) bool {
			current := s.byUID(object)
			return current == nil || isTrue(current, "Preempted") || text(conditionOf(current, "DisruptionTarget"), "reason") == corev1.PodReasonPreemptionByScheduler
		})
		if !isPreempted {
			continue
		}
		s.evicted = append(s.evicted, o)
		if err := s.shrinkResourceQuotas(ctx); err != nil {
			return err
		}
		// The pods go first, so that their room is free when the quota is.
		slices.Reverse(o.copies)
		for _, object := range o.copies {
			if err := s.client.Remove(ctx, object); err != nil {
				return err
			}
		}
		o.copies = nil
	}
	return nil
}
