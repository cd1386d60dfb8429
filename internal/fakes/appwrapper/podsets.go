package appwrapper

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// PodSet describes the pods that a component creates from one pod template.
type PodSet struct {
	Path string
	// Template points into the component. It is nil if there is no pod template at the path.
	Template map[string]any
	Count    int64
}

// Components returns the entries of an AppWrapper's spec.components, without copying them.
func Components(wrapper *kube.Object) (components []map[string]any) {
	for _, component := range kube.Entries(wrapper, "spec", "components") {
		components = append(components, component.Object)
	}
	return components
}

// PodSets returns the pod sets that a component declares, or else those that its kind implies.
func PodSets(component map[string]any) (sets []PodSet) {
	declared, _ := component["podSets"].([]any)
	for _, entry := range declared {
		path, _ := valueAt(entry, "path").(string)
		sets = append(sets, podSetAt(component, path, replicasOrOne(valueAt(entry, "replicas"))))
	}
	if len(sets) == 0 {
		return impliedPodSets(component)
	}
	return sets
}

func impliedPodSets(component map[string]any) []PodSet {
	switch templateOf(component).GroupVersionKind() {
	case kube.Pod:
		return []PodSet{podSetAt(component, "template", 1)}
	case kube.Deployment, kube.StatefulSet:
		return []PodSet{podSetAt(component, "template.spec.template", replicasOrOne(valueAt(component, "template.spec.replicas")))}
	case kube.Job:
		pods := replicasOrOne(valueAt(component, "template.spec.parallelism"))
		if completions, ok := valueAt(component, "template.spec.completions").(int64); ok {
			pods = min(pods, completions)
		}
		return []PodSet{podSetAt(component, "template.spec.template", pods)}
	case ray.RayCluster:
		return rayPodSets(component, "template.spec")
	case ray.RayJob:
		// As in the real controller, the submitter has no pod set.
		return rayPodSets(component, "template.spec.rayClusterSpec")
	}
	return nil
}

func rayPodSets(component map[string]any, spec string) []PodSet {
	sets := []PodSet{podSetAt(component, spec+".headGroupSpec.template", 1)}
	groups, _ := valueAt(component, spec+".workerGroupSpecs").([]any)
	for i, group := range groups {
		sets = append(sets, podSetAt(component, fmt.Sprintf("%s.workerGroupSpecs[%d].template", spec, i), replicasOrOne(valueAt(group, "replicas"))))
	}
	return sets
}

func templateOf(component map[string]any) *kube.Object {
	return kube.Part(&kube.Object{Object: component}, "template")
}

func podSetAt(component map[string]any, path string, pods int64) PodSet {
	set := PodSet{Path: path, Count: pods}
	if valueAt(component, path+".spec.containers") != nil {
		set.Template, _ = valueAt(component, path).(map[string]any)
	}
	return set
}

// replicasOrOne returns a number of replicas, or 1 if it is unset.
func replicasOrOne(value any) int64 {
	if number, ok := value.(int64); ok {
		return number
	}
	return 1
}

// valueAt returns the value at a path such as a.b[0].c, or nil if there is none.
func valueAt(value any, path string) any {
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		switch holder := value.(type) {
		case map[string]any:
			value = holder[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(holder) {
				return nil
			}
			value = holder[i]
		default:
			return nil
		}
	}
	return value
}
