package driver

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// podField reads a field of the downward API.
func podField(pod *corev1.Pod, fieldPath string) string {
	field, key, hasKey := strings.Cut(strings.TrimSuffix(fieldPath, "']"), "['")
	if entries, isMap := map[string]map[string]string{"metadata.labels": pod.Labels, "metadata.annotations": pod.Annotations}[field]; isMap {
		if hasKey {
			return entries[key]
		}
		lines := lists.Map(slices.Sorted(maps.Keys(entries)), func(key string) string { return fmt.Sprintf("%s=%q", key, entries[key]) })
		return strings.Join(lines, "\n")
	}
	podIP, hostIP := cmp.Or(pod.Status.PodIP, "127.0.0.1"), cmp.Or(pod.Status.HostIP, "127.0.0.1")
	return map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "metadata.uid": string(pod.UID),
		"spec.nodeName": pod.Spec.NodeName, "spec.serviceAccountName": pod.Spec.ServiceAccountName,
		"status.podIP": podIP, "status.podIPs": podIP, "status.hostIP": hostIP, "status.hostIPs": hostIP,
	}[field]
}

// resourceField reads a request or a limit for the downward API, rounded up. own is used unless the selector names a container.
func resourceField(pod *corev1.Pod, own corev1.ResourceRequirements, selector *corev1.ResourceFieldSelector) string {
	resources := own
	for _, other := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if other.Name == selector.ContainerName {
			resources = other.Resources
		}
	}
	bound, name, _ := strings.Cut(selector.Resource, ".")
	amount := map[string]corev1.ResourceList{"requests": resources.Requests, "limits": resources.Limits}[bound][corev1.ResourceName(name)]
	return fmt.Sprint(int64(math.Ceil(float64(amount.MilliValue()) / float64(cmp.Or(selector.Divisor.MilliValue(), 1000)))))
}

// defaultLimits sets each missing container limit to the value that the downward API would show: the pod's limit, or else the node's allocatable.
func defaultLimits(pod *corev1.Pod, host *corev1.Node) {
	defaults := maps.Clone(host.Status.Allocatable)
	if pod.Spec.Resources != nil {
		maps.Copy(defaults, pod.Spec.Resources.Limits)
	}
	for _, container := range install.Containers(&pod.Spec) {
		limits := maps.Clone(defaults)
		maps.Copy(limits, container.Resources.Limits)
		container.Resources.Limits = limits
	}
}

// downwardFiles returns the files of a downwardAPI volume by their paths.
func downwardFiles(pod *corev1.Pod, items []corev1.DownwardAPIVolumeFile) map[string][]byte {
	files := map[string][]byte{}
	for _, item := range items {
		if item.FieldRef != nil {
			files[item.Path] = []byte(podField(pod, item.FieldRef.FieldPath))
		} else if item.ResourceFieldRef != nil {
			files[item.Path] = []byte(resourceField(pod, corev1.ResourceRequirements{}, item.ResourceFieldRef))
		}
	}
	return files
}

// canChange reports whether a file shows labels or annotations, which may change while the pod runs.
func canChange(item corev1.DownwardAPIVolumeFile) bool {
	return item.FieldRef != nil && (strings.HasPrefix(item.FieldRef.FieldPath, "metadata.labels") || strings.HasPrefix(item.FieldRef.FieldPath, "metadata.annotations"))
}
