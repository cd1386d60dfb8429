// Package scheduler is the fake of the default scheduler.
package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const (
	preemption     = "the preemption of pods by priority"
	otherScheduler = "a pod for a scheduler that is not in the scenario's needs or without"
)

// Model describes the fake. It classifies all fields of a pod, including those that another fake or an admission plugin acts on.
var Model = &sim.Model{
	Name: "scheduler", ComparedWith: sim.KubernetesRelease,
	Watches: []kube.Kind{kube.Pod, kube.Node},
	Fields: []sim.Fields{sim.BuiltIn[corev1.PodSpec](kube.Pod,
		`activeDeadlineSeconds affinity automountServiceAccountToken containers initContainers nodeName nodeSelector os overhead
		preemptionPolicy priority priorityClassName readinessGates resources restartPolicy runtimeClassName schedulerName schedulingGates securityContext
		serviceAccount serviceAccountName terminationGracePeriodSeconds tolerations volumes`,
		`dnsConfig dnsPolicy enableServiceLinks hostAliases hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride
		imagePullSecrets setHostnameAsFQDN shareProcessNamespace subdomain`,
		"spec.affinity.podAffinity", "spec.affinity.podAntiAffinity",
		"spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution",
		"spec.containers[].ports[].hostPort", "spec.initContainers[].ports[].hostPort",
		"spec.volumes[].persistentVolumeClaim", "spec.volumes[].ephemeral", "spec.volumes[].awsElasticBlockStore",
		"spec.volumes[].gcePersistentDisk", "spec.volumes[].iscsi", "spec.volumes[].rbd",
	)},
	Writes: []sim.Writes{{
		Kind: kube.Pod, Status: []string{"nominatedNodeName"},
		Conditions: map[string][]string{
			"PodScheduled": {corev1.PodReasonUnschedulable, corev1.PodReasonSchedulingGated}, "DisruptionTarget": nil,
		},
		Events: []string{"Scheduled", "FailedScheduling"}, MissingEvents: []string{"Preempted"},
		EventMessages: []string{"Successfully assigned * to *"},
	}},
	RefusedUses: []string{preemption, otherScheduler},
	Refuses:     refuses,
	Start:       sim.Stateless(pass),
}

func refuses(w *sim.World, object *kube.Object) string {
	if object.GroupVersionKind() != kube.Pod || kube.Field[string](object, "spec", "nodeName") != "" {
		return ""
	}
	if name := kube.Field[string](object, "spec", "schedulerName"); name != corev1.DefaultSchedulerName && w.Lacks(name) {
		return otherScheduler
	}
	return ""
}

func pass(w *sim.World) {
	waiting := queue(sim.List[corev1.Pod](w))
	if len(waiting) == 0 {
		return
	}
	all := sim.List[corev1.Node](w)
	nodes := newNodes(all, sim.List[corev1.Pod](w))
	for _, pod := range waiting {
		switch fitting, rejected := filter(nodes, pod); {
		case len(fitting) > 0:
			bind(w, pod, best(fitting, pod))
		case couldPreempt(pod, all, sim.List[corev1.Pod](w)):
			w.Refuse(pod, preemption)
		default:
			w.MarkUnschedulable(pod, rejected.explain(len(nodes), pod))
		}
	}
}

func bind(w *sim.World, pod *corev1.Pod, to *node) {
	if w.Bind(pod, to.Name) {
		to.add(pod)
		w.Event(pod, corev1.EventTypeNormal, "Scheduled", fmt.Sprintf("Successfully assigned %s/%s to %s", pod.Namespace, pod.Name, to.Name))
	}
}

// queue returns the pods to schedule. Pods that were unschedulable before come first, by priority and then in the order given.
// New ones follow in the order given, since the real scheduler tries each as it arrives.
func queue(pods []*corev1.Pod) []*corev1.Pod {
	var waited, arrived []*corev1.Pod
	for _, pod := range pods {
		switch {
		case pod.Spec.NodeName != "", pod.Spec.SchedulerName != corev1.DefaultSchedulerName, len(pod.Spec.SchedulingGates) > 0:
		case pod.DeletionTimestamp != nil, capacity.Finished(pod):
		case slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }):
			waited = append(waited, pod)
		default:
			arrived = append(arrived, pod)
		}
	}
	slices.SortStableFunc(waited, func(a, b *corev1.Pod) int {
		return cmp.Compare(schedulinghelper.PodPriority(b), schedulinghelper.PodPriority(a))
	})
	return append(waited, arrived...)
}

func neverPreempts(pod *corev1.Pod) bool {
	return ptr.Deref(pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever
}

func couldPreempt(pod *corev1.Pod, nodes []*corev1.Node, pods []*corev1.Pod) bool {
	lower := func(other *corev1.Pod) bool {
		return schedulinghelper.PodPriority(other) < schedulinghelper.PodPriority(pod)
	}
	if neverPreempts(pod) || !slices.ContainsFunc(pods, lower) {
		return false
	}
	best, _ := capacity.Place(capacity.Nodes(nodes, slices.DeleteFunc(slices.Clone(pods), lower)), pod)
	return best >= 0
}
