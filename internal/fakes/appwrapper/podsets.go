package appwrapper

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// PodSet is some pods of one template in a component.
type PodSet struct {
	Path string
	// Template is a part of the component. It is nil where the path leads to no pod template.
	Template map[string]any
	Count    int64
}

// Components returns the entries of an AppWrapper's spec.components, without copying them.
func Components(wrapper *kube.Object) (components []map[string]any) {
	for _, entry := range kube.Field[[]any](wrapper, "spec", "components") {
		if fields, ok := entry.(map[string]any); ok {
			components = append(components, fields)
		}
	}
	return components
}

// PodSets returns the pod sets that a component declares, or else those that its kind implies.
func PodSets(component map[string]any) (sets []PodSet) {
	declared, _ := component["podSets"].([]any)
	for _, entry := range declared {
		path, _ := at(entry, "path").(string)
		sets = append(sets, podSetAt(component, path, count(at(entry, "replicas"))))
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
	case kube.Deployment, kube.KindOf("apps/v1", "StatefulSet"):
		return []PodSet{podSetAt(component, "template.spec.template", count(at(component, "template.spec.replicas")))}
	case kube.Job:
		pods := count(at(component, "template.spec.parallelism"))
		if completions, ok := at(component, "template.spec.completions").(int64); ok {
			pods = min(pods, completions)
		}
		return []PodSet{podSetAt(component, "template.spec.template", pods)}
	case ray.RayCluster:
		return rayPodSets(component, "template.spec")
	case ray.RayJob:
		// As in the real controller, the submitter is not among them.
		return rayPodSets(component, "template.spec.rayClusterSpec")
	}
	return nil
}

func rayPodSets(component map[string]any, spec string) []PodSet {
	sets := []PodSet{podSetAt(component, spec+".headGroupSpec.template", 1)}
	groups, _ := at(component, spec+".workerGroupSpecs").([]any)
	for i, group := range groups {
		sets = append(sets, podSetAt(component, fmt.Sprintf("%s.workerGroupSpecs[%d].template", spec, i), count(at(group, "replicas"))))
	}
	return sets
}

func templateOf(component map[string]any) *kube.Object {
	template, _ := component["template"].(map[string]any)
	return &kube.Object{Object: template}
}

func podSetAt(component map[string]any, path string, pods int64) PodSet {
	set := PodSet{Path: path, Count: pods}
	if at(component, path+".spec.containers") != nil {
		set.Template, _ = at(component, path).(map[string]any)
	}
	return set
}

func count(value any) int64 {
	if number, ok := value.(int64); ok {
		return number
	}
	return 1
}

// at follows a path such as a.b[0].c, and gives nil where it leads nowhere.
func at(value any, path string) any {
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
