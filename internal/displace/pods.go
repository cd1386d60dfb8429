package displace

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

var priorityClassKind = schedulingv1.SchemeGroupVersion.WithKind("PriorityClass").GroupKind()

// criticalPriority is the lowest priority at which a kubelet evicts other pods to admit a pod.
const criticalPriority = 2_000_000_000

// priorities are the cluster's PriorityClasses.
type priorities struct {
	classes []*schedulingv1.PriorityClass
	// unreadable is set if the user may not list them.
	unreadable bool
}

func (v *view) priorities(ctx context.Context) (priorities, error) {
	classes, err := readAs[schedulingv1.PriorityClass](ctx, v, priorityClassKind.WithVersion("v1"), "")
	return priorities{classes: classes, unreadable: apierrors.IsForbidden(err)}, ignoreForbidden(err)
}

// of returns the highest priority that the pods of a set may get, and whether they may preempt.
func (p priorities) of(set podSet) (priority int32, preempts bool) {
	var chosen *schedulingv1.PriorityClass
	for _, class := range p.classes {
		applies := slices.Contains(set.priorityClasses, class.Name) || len(set.priorityClasses) == 0 && class.GlobalDefault
		if applies && (chosen == nil || class.Value > chosen.Value) {
			chosen = class
		}
	}
	switch {
	case chosen != nil:
		return chosen.Value, ptr.Deref(chosen.PreemptionPolicy, corev1.PreemptLowerPriority) != corev1.PreemptNever
	case p.unreadable && len(set.priorityClasses) > 0:
		return math.MaxInt32, true
	}
	return 0, true
}

// anyBelow reports whether a pod could have a lower priority than the given one.
func (p priorities) anyBelow(priority int32) bool {
	return priority > 0 || p.unreadable || slices.ContainsFunc(p.classes, func(c *schedulingv1.PriorityClass) bool { return c.Value < priority })
}

// defaultPriorityRisk reports a new default PriorityClass, which would let other users' new pods preempt their older ones.
func defaultPriorityRisk(ctx context.Context, v *view) (string, error) {
	for _, class := range v.writtenOf(priorityClassKind, "") {
		if !kube.Field[bool](class, "globalDefault") {
			continue
		}
		if err := v.readNodes(ctx); err != nil || len(v.othersPods) == 0 {
			return "", err
		}
		return fmt.Sprintf("makes %s the default, and so changes which of other people's pods are preempted", kube.Describe(class)), nil
	}
	return "", nil
}

// podRisk reports the risk that a pod scheduler preempts another user's pod.
func podRisk(ctx context.Context, v *view) (string, error) {
	if len(v.work) == 0 {
		return "", nil
	}
	classes, err := v.priorities(ctx)
	if err != nil {
		return "", err
	}
	total := capacity.Amounts{}
	for _, w := range v.work {
		for _, set := range w.pods {
			requests, err := v.requests(ctx, set)
			if err != nil {
				return "", err
			}
			addPods(total, requests, set.count)
		}
	}
	for _, w := range v.work {
		for _, set := range w.pods {
			victim, why, err := v.victimOf(ctx, w, set, classes, total)
			if err != nil {
				return "", err
			}
			if victim != nil {
				return fmt.Sprintf("%s could preempt Pod %s/%s (%s)", kube.Describe(w.Object), victim.Namespace, victim.Name, why), nil
			}
		}
	}
	return "", nil
}

// victimOf returns a pod that the scheduler could preempt for the pods of a set, or nil.
// total is the sum of the requests of all the scenario's pods.
func (v *view) victimOf(ctx context.Context, w *work, set podSet, classes priorities, total capacity.Amounts) (_ *corev1.Pod, why string, _ error) {
	priority, preempts := classes.of(set)
	scheduler := cmp.Or(set.scheduler, corev1.DefaultSchedulerName)
	if scheduler != corev1.DefaultSchedulerName && scheduler != YuniKorn {
		if victim, err := v.anyPodOf(ctx, scheduler); victim != nil || err != nil {
			return victim, "the rules of the scheduler " + scheduler + " are not known", err
		}
	} else if preempts {
		if victim, err := v.yuniKornVictim(ctx, set); victim != nil || err != nil {
			return victim, "YuniKorn takes back what a queue is guaranteed", err
		}
	}
	if !preempts && priority < criticalPriority || !classes.anyBelow(priority) {
		return nil, "", nil
	}
	requests, err := v.requests(ctx, set)
	if err == nil {
		err = v.readNodes(ctx)
	}
	if err != nil {
		return nil, "", err
	}
	for _, node := range v.nodes {
		hasRoom := node.Free.Lacks(total) == "" && !dependsOnOtherPods(set.pod)
		if hasRoom || !mayRunOn(node.Node, w, set.pod, requests) {
			continue
		}
		for _, pod := range v.othersPods[node.Name] {
			if other := ptr.Deref(pod.Spec.Priority, 0); other < priority {
				return pod, fmt.Sprintf("it has the lower priority %d, and the node %s may lack room", other, node.Name), nil
			}
		}
	}
	return nil, "", nil
}

// anyPodOf returns one of other people's pods that a scheduler has placed, or nil.
func (v *view) anyPodOf(ctx context.Context, scheduler string) (*corev1.Pod, error) {
	err := v.readNodes(ctx)
	for _, node := range v.nodes {
		for _, pod := range v.othersPods[node.Name] {
			if pod.Spec.SchedulerName == scheduler {
				return pod, nil
			}
		}
	}
	return nil, err
}

// mayRunOn reports whether a pod could run on a node if the node were empty.
func mayRunOn(node *corev1.Node, w *work, pod *corev1.Pod, requests capacity.Amounts) bool {
	if capacity.Of(node.Status.Allocatable).Lacks(requests) != "" {
		return false
	}
	if pod.Spec.NodeName != "" {
		return pod.Spec.NodeName == node.Name
	}
	// Ignore taints if the pod may gain tolerations. A Kueue flavor adds some, and the API server adds one for each device that the pod requests.
	gainsTolerations := len(w.labelValues(kueue.QueueLabel)) > 0
	for name := range requests {
		gainsTolerations = gainsTolerations || strings.Contains(string(name), "/")
	}
	if gainsTolerations {
		untainted := *node
		untainted.Spec.Taints = nil
		node = &untainted
	}
	return capacity.Excludes(node, pod) == ""
}

// dependsOnOtherPods reports whether another pod can keep this one off a node for a reason other than resource requests.
func dependsOnOtherPods(pod *corev1.Pod) bool {
	spec := pod.Spec
	hasHostPort := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 || spec.HostNetwork })
	}
	hasClaim := func(volume corev1.Volume) bool { return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil }
	return spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil || len(spec.TopologySpreadConstraints) > 0 ||
		len(spec.ResourceClaims) > 0 || spec.RuntimeClassName != nil ||
		slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), hasHostPort) || slices.ContainsFunc(spec.Volumes, hasClaim)
}
