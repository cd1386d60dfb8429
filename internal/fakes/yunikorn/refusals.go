package yunikorn

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const (
	customConfigMaps     = "the ConfigMaps yunikorn-configs and yunikorn-defaults"
	namespaceAnnotations = "a namespace's annotations under yunikorn.apache.org other than namespace.quota and namespace.enableYuniKorn"
	schedulerNameRewrite = "its admission controller, which would take over a pod without schedulerName: yunikorn"
	podPriorities        = "pods with a priority"
	otherPodMetadata     = "a pod's labels and annotations under yunikorn.apache.org other than those of its application, queue and gang"
	conflictingNames     = "a pod whose labels and annotations name two applications, or two queues"
	nodeReservations     = "the reservation of nodes, which decides whether a pod may overtake one that waits for capacity"
)

// YuniKorn may reserve a node for a pod that has waited for longer than this.
const reservationDelay = 2 * time.Second

var modelledPodKeys = []string{ApplicationKey, queueKey, GroupAnnotation, groupsAnnotation, policyAnnotation}

func refuseUnmodelled(w *sim.World) {
	for _, configMap := range w.Objects(kube.ConfigMap) {
		if name := configMap.GetName(); name == "yunikorn-configs" || name == "yunikorn-defaults" {
			w.Refuse(configMap, customConfigMaps)
		}
	}
	takenOver := map[string]bool{}
	for _, namespace := range sim.List[corev1.Namespace](w) {
		takenOver[namespace.Name] = namespace.Labels[kube.ScenarioLabel] != "" && namespace.Annotations[EnableAnnotation] != "false"
		if sim.UnmodelledKey(domain, []string{quotaAnnotation, EnableAnnotation}, namespace.Annotations) != "" {
			w.Refuse(namespace, namespaceAnnotations)
		}
	}
	for _, pod := range sim.List[corev1.Pod](w) {
		switch ours := pod.Spec.SchedulerName == SchedulerName; {
		case ours && schedulinghelper.PodPriority(pod) != 0:
			w.Refuse(pod, podPriorities)
		case ours && sim.UnmodelledKey(domain, modelledPodKeys, pod.Labels, pod.Annotations) != "":
			w.Refuse(pod, otherPodMetadata)
		case ours && hasMixedNames(pod):
			w.Refuse(pod, conflictingNames)
		case !ours && takenOver[pod.Namespace]:
			w.Refuse(pod, schedulerNameRewrite)
		}
	}
}

func hasMixedNames(pod *corev1.Pod) bool {
	differ := func(names ...string) bool {
		return len(slices.Compact(slices.DeleteFunc(names, func(name string) bool { return name == "" }))) > 1
	}
	return differ(pod.Labels[ApplicationKey], pod.Annotations[ApplicationKey], pod.Labels["applicationId"]) ||
		differ(pod.Labels[queueKey], pod.Annotations[queueKey], pod.Labels["queue"])
}

func refuseOvertaking(w *sim.World, state snapshot, allocations []allocation) {
	starved := func(pod *corev1.Pod) bool { return w.Now().Sub(w.Created(pod)) > reservationDelay }
	for _, pod := range state.overtakers(allocations, starved) {
		w.Refuse(pod, nodeReservations)
	}
}

// overtakers returns the pods that were allocated to a node that an earlier, starved pod is waiting for.
// The real scheduler might have reserved that node.
func (s snapshot) overtakers(allocations []allocation, starved func(*corev1.Pod) bool) (pods []*corev1.Pod) {
	// YuniKorn reserves no node for a pod that exceeds the whole cluster's free capacity.
	// With a single node, that is true of every pod that waits for capacity.
	if len(s.nodes) == 1 {
		return nil
	}
	var ahead []*corev1.Pod
	for _, alloc := range allocations {
		if alloc.node == "" && starved(alloc.pod) {
			ahead = append(ahead, alloc.pod)
		}
		if alloc.node == "" || alloc.replaces != nil {
			continue
		}
		if slices.ContainsFunc(ahead, func(pod *corev1.Pod) bool { return fitsWhenEmpty(s.nodeNamed(alloc.node).Node, pod) }) {
			pods = append(pods, alloc.pod)
		}
	}
	return pods
}

func fitsWhenEmpty(node *corev1.Node, pod *corev1.Pod) bool {
	return capacity.Excludes(node, pod) == "" && capacity.Of(node.Status.Allocatable).Lacks(capacity.Requests(pod)) == ""
}
