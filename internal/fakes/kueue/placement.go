package kueue

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The labels and the annotation that Kueue puts on the pods of an admitted job.
const (
	podSetLabel        = "kueue.x-k8s.io/podset"
	localQueueLabel    = "kueue.x-k8s.io/local-queue-name"
	clusterQueueLabel  = "kueue.x-k8s.io/cluster-queue-name"
	workloadAnnotation = "kueue.x-k8s.io/workload"
)

// podSpecWithFlavors returns the spec of a pod set with the node labels and tolerations of its flavors.
// It reports false if two of the flavors contradict each other.
func podSpecWithFlavors(w *sim.World, wl *workload, podSetIndex int) (*corev1.PodSpec, bool) {
	pod := wl.Spec.PodSets[podSetIndex].Template.Spec.DeepCopy()
	pod.NodeSelector = maps.Collect(maps.All(pod.NodeSelector))
	for _, name := range slices.Compact(slices.Sorted(maps.Values(wl.Status.Admission.PodSetAssignments[podSetIndex].Flavors))) {
		flavor := sim.Get[resourceFlavor](w, "", name)
		if flavor == nil || w.HasFault(dropNodeLabels) {
			continue
		}
		for key, value := range flavor.Spec.NodeLabels {
			if other, taken := pod.NodeSelector[key]; taken && other != value {
				return nil, false
			}
			pod.NodeSelector[key] = value
		}
		for _, toleration := range flavor.Spec.Tolerations {
			if !slices.ContainsFunc(pod.Tolerations, func(own corev1.Toleration) bool { return equality.Semantic.DeepEqual(own, toleration) }) {
				pod.Tolerations = append(pod.Tolerations, toleration)
			}
		}
	}
	return pod, true
}

// setPlacement gives a job's template the node selector and tolerations of a pod.
func setPlacement(w *sim.World, set podSetRef, pod *corev1.PodSpec) {
	from, err := kube.Untyped(kube.Pod, pod)
	spec, ok := set.template["spec"].(map[string]any)
	if set.placement != nil {
		spec = set.placement()
	}
	if err != nil || !ok {
		w.Logf("the pod set %s has no pod spec", set.name)
		return
	}
	for _, key := range []string{"nodeSelector", "tolerations"} {
		spec[key] = from.Object[key]
		if spec[key] == nil {
			delete(spec, key)
		}
	}
}

// markPods adds Kueue's labels and annotation to a pod set's template.
func markPods(set podSetRef, wl *workload) {
	labels := map[string]string{podSetLabel: set.name, localQueueLabel: wl.Spec.QueueName}
	if name := wl.Status.Admission.ClusterQueue; len(validation.IsDNS1123Label(name)) == 0 {
		labels[clusterQueueLabel] = name
	}
	holder, path := set.template, []string{"metadata"}
	if set.metadataInPlacement {
		holder, path = set.placement(), nil
	}
	for key, value := range labels {
		_ = unstructured.SetNestedField(holder, value, append(path, "labels", key)...)
	}
	_ = unstructured.SetNestedField(holder, wl.Name, append(path, "annotations", workloadAnnotation)...)
}

func unmarkPods(set podSetRef) {
	for _, key := range []string{podSetLabel, localQueueLabel, clusterQueueLabel} {
		unstructured.RemoveNestedField(set.template, "metadata", "labels", key)
	}
	unstructured.RemoveNestedField(set.template, "metadata", "annotations", workloadAnnotation)
}
