package displace

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// unbounded is the number of pods that is assumed if the manifest does not limit it.
const unbounded = 1 << 16

// maxAmount caps each sum of requests, so that it cannot overflow. It is 4 PiB.
const maxAmount = 1 << 52

var limitRangeKind = kube.KindOf("v1", "LimitRange")

// countedGroups are the API groups whose manifests give their number of pods in the fields that replicasAt reads.
var countedGroups = []string{
	"", "apps", "batch", "jobset.x-k8s.io", "leaderworkerset.x-k8s.io", "ray.io", "kubeflow.org", kueue.Group, "workload.codeflare.dev",
}

// defaultSchedulers has the scheduler that the pods of an API group's kinds use by default.
var defaultSchedulers = map[string]string{"batch.volcano.sh": "volcano"}

// work is an object that needs room on nodes, or quota.
type work struct {
	*kube.Object
	pods []podSet
	// opaque is set if the pods are described elsewhere, as for a TrainJob. pods then has one set of unbounded size.
	opaque bool
	// named collects the priority classes that appear anywhere in the manifest, and the last scheduler name that appears in it.
	named podSet
	// metadata has the metadata of the object, and of each manifest and template inside it.
	metadata []metav1.Object
}

// podSet is one pod template, with the settings that it inherits from the objects that enclose it.
type podSet struct {
	pod   *corev1.Pod
	count int64
	// priorityClasses has the pod's own class, and those of the enclosing objects.
	priorityClasses []string
	// scheduler is empty for the default.
	scheduler string
}

// workOf returns the pods that an object asks for, as work. It returns nil if the object needs neither nodes nor quota.
func workOf(object *kube.Object) *work {
	// A pod that is already bound cannot displace anything else.
	if object.GroupVersionKind() == kube.Pod && object.GetUID() != "" && kube.Field[string](object, "spec", "nodeName") != "" {
		return nil
	}
	w := &work{Object: object}
	anyPod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace()}}
	w.walk(object.Object, podSet{pod: anyPod, count: 1})
	if len(w.pods) > 0 {
		return w
	}
	if len(w.labelValues(kueue.QueueLabel)) == 0 && len(w.named.priorityClasses) == 0 && w.named.scheduler == "" && !isMCADWrapper(object) {
		return nil
	}
	w.named.pod, w.named.count = anyPod, unbounded
	w.pods, w.opaque = []podSet{w.named}, true
	return w
}

// walk collects the pod templates in a part of the manifest. set has the settings of the enclosing parts.
func (w *work) walk(part any, set podSet) {
	if items, isList := part.([]any); isList {
		for _, item := range items {
			w.walk(item, set)
		}
		return
	}
	fields, _ := part.(map[string]any)
	here := &kube.Object{Object: fields}
	set.count = min(set.count*replicasAt(here), unbounded)
	set.scheduler = cmp.Or(kube.Field[string](here, "schedulerName"), defaultSchedulers[here.GroupVersionKind().Group], set.scheduler)
	for _, path := range [][]string{{"priorityClassName"}, {"runPolicy", "schedulingPolicy", "priorityClass"}} {
		if class := kube.Field[string](here, path...); class != "" {
			set.priorityClasses = append(slices.Clone(set.priorityClasses), class)
			w.named.priorityClasses = append(w.named.priorityClasses, class)
		}
	}
	w.named.scheduler = cmp.Or(set.scheduler, w.named.scheduler)
	if fields["metadata"] != nil {
		w.metadata = append(w.metadata, here)
		set.pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(here.GetNamespace(), set.pod.Namespace)}}
	}
	if _, isPodSpec := fields["containers"].([]any); isPodSpec {
		// Ignore a conversion error. The API server will reject such a spec.
		spec, _ := kube.Typed[corev1.PodSpec](here)
		set.pod = &corev1.Pod{ObjectMeta: set.pod.ObjectMeta, Spec: *spec}
		w.pods = append(w.pods, set)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key != "status" && key != "metadata" {
			w.walk(fields[key], set)
		}
	}
}

// replicasAt returns how many copies one level of a manifest makes of the templates inside it.
func replicasAt(level *kube.Object) int64 {
	kind := level.GroupVersionKind()
	isManifest := level.GetAPIVersion() != "" && kind.Kind != ""
	if isManifest && (!slices.Contains(countedGroups, kind.Group) || kind.Kind == "DaemonSet" || kind.Kind == "CronJob") {
		return unbounded
	}
	largest := func(keys ...string) int64 {
		most := int64(1)
		for _, key := range keys {
			most = max(most, min(kube.Field[int64](level, key), unbounded))
		}
		return most
	}
	return largest("replicas", "maxReplicas", "parallelism", "count") * largest("numOfHosts", "size")
}

// labelValues returns each value that a label has anywhere in the work.
func (w *work) labelValues(key string) (values []string) {
	for _, metadata := range w.metadata {
		if value := metadata.GetLabels()[key]; value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

// requests returns what one pod of a set asks for, with the defaults that the API server fills in.
func (v *view) requests(ctx context.Context, set podSet) (capacity.Amounts, error) {
	ranges, err := readAs[corev1.LimitRange](ctx, v, limitRangeKind, set.pod.Namespace)
	pod := set.pod.DeepCopy()
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			requests := corev1.ResourceList{}
			for _, limitRange := range ranges {
				for _, limit := range limitRange.Spec.Limits {
					// In a LimitRange, DefaultRequest defaults to Default, and Default defaults to Max. So each list here overrides the previous one.
					for _, defaults := range []corev1.ResourceList{limit.Max, limit.Default, limit.DefaultRequest} {
						if limit.Type == corev1.LimitTypeContainer {
							maps.Copy(requests, defaults)
						}
					}
				}
			}
			maps.Copy(requests, containers[i].Resources.Limits)
			maps.Copy(requests, containers[i].Resources.Requests)
			containers[i].Resources.Requests = requests
		}
	}
	return capacity.Requests(pod), ignoreForbidden(err)
}

// addPods adds the requests of some pods to a sum.
func addPods(sum, requests capacity.Amounts, count int64) {
	for name, amount := range requests {
		sum[name] = min(sum[name]+min(amount, maxAmount/count)*count, maxAmount)
	}
}
