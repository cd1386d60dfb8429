// Package scheduler is the fake of the default scheduler.
package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const preemption = "the preemption of pods by priority"

// Model describes the fake.
var Model = &sim.Model{
	Name: "scheduler", ComparedWith: sim.KubernetesRelease,
	Watches: []kube.Kind{kube.Pod, kube.Node},
	Fields: []sim.Fields{sim.BuiltIn[corev1.PodSpec](kube.Pod,
		`activeDeadlineSeconds affinity containers initContainers nodeName nodeSelector overhead preemptionPolicy priority
		priorityClassName resources restartPolicy schedulerName schedulingGates tolerations`,
		`automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks ephemeralContainers hostAliases hostIPC hostNetwork
		hostPID hostUsers hostname hostnameOverride imagePullSecrets os runtimeClassName securityContext serviceAccount
		serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain terminationGracePeriodSeconds volumes`,
		"spec.affinity.podAffinity", "spec.affinity.podAntiAffinity", "spec.containers[].ports[].hostPort",
		"spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution",
		"spec.volumes[].persistentVolumeClaim", "spec.volumes[].ephemeral",
	)},
	RefusedUses: []string{preemption},
	Start:       sim.Stateless(pass),
}

func pass(w *sim.World) {
	pods := sim.List[corev1.Pod](w)
	waiting := queue(pods)
	if len(waiting) == 0 {
		return
	}
	nodes := sim.List[corev1.Node](w)
	capacities := capacity.Nodes(nodes, pods)
	for _, pod := range waiting {
		best, refusals := capacity.Place(capacities, pod)
		switch {
		case best < 0 && couldPreempt(pod, nodes, pods):
			w.Refuse(pod, preemption)
		case best < 0:
			w.MarkUnschedulable(pod, explain(len(capacities), refusals))
		case w.Bind(pod, capacities[best].Name):
			capacities[best].Free.Add(capacity.Requests(pod), -1)
		}
	}
}

// queue returns the pods to schedule, by priority and then in the order given.
func queue(pods []*corev1.Pod) []*corev1.Pod {
	var waiting []*corev1.Pod
	for _, pod := range pods {
		if pod.Spec.NodeName == "" && pod.Spec.SchedulerName == corev1.DefaultSchedulerName && pod.DeletionTimestamp == nil &&
			len(pod.Spec.SchedulingGates) == 0 && !capacity.Finished(pod) {
			waiting = append(waiting, pod)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *corev1.Pod) int {
		return cmp.Compare(schedulinghelper.PodPriority(b), schedulinghelper.PodPriority(a))
	})
	return waiting
}

func couldPreempt(pod *corev1.Pod, nodes []*corev1.Node, pods []*corev1.Pod) bool {
	lower := func(other *corev1.Pod) bool {
		return schedulinghelper.PodPriority(other) < schedulinghelper.PodPriority(pod)
	}
	if policy := pod.Spec.PreemptionPolicy; policy != nil && *policy == corev1.PreemptNever || !slices.ContainsFunc(pods, lower) {
		return false
	}
	best, _ := capacity.Place(capacity.Nodes(nodes, slices.DeleteFunc(slices.Clone(pods), lower)), pod)
	return best >= 0
}

func explain(nodes int, refusals map[string]int) string {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(refusals)) {
		reasons = append(reasons, fmt.Sprintf("%d %s", refusals[reason], reason))
	}
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, strings.Join(reasons, ", "))
}
