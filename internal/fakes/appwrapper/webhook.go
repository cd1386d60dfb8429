package appwrapper

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

const maxPodSets = 8

func validate(wrapper, old *kube.Object) error {
	components := Components(wrapper)
	if old != nil {
		same := func(a, b map[string]any) bool {
			return reflect.DeepEqual(a["template"], b["template"]) && reflect.DeepEqual(a["podSets"], b["podSets"])
		}
		if !slices.EqualFunc(components, Components(old), same) {
			return errors.New("spec.components: attempt to change immutable field")
		}
		return nil
	}
	total := 0
	for i, component := range components {
		if err := validateComponent(component, wrapper.GetNamespace()); err != nil {
			return fmt.Errorf("spec.components[%d]: %w", i, err)
		}
		total += len(PodSets(component))
	}
	if total == 0 || total > maxPodSets {
		return fmt.Errorf("spec.components: has %d pod sets, and needs from 1 to %d", total, maxPodSets)
	}
	return nil
}

func validateComponent(component map[string]any, namespace string) error {
	template, sets, implied := templateOf(component), PodSets(component), impliedPodSets(component)
	switch {
	case template.GetKind() == "" || template.GetAPIVersion() == "":
		return errors.New("the template needs apiVersion and kind")
	case template.GroupVersionKind() == Kind:
		return errors.New("nested AppWrappers are forbidden")
	case template.GetNamespace() != "" && template.GetNamespace() != namespace:
		return errors.New("an AppWrapper cannot create objects in another namespace")
	case slices.ContainsFunc(sets, func(set PodSet) bool { return set.Template == nil }):
		return errors.New("a pod set's path leads to no pod template")
	case len(implied) > 0 && !maps.Equal(countsByPath(sets), countsByPath(implied)):
		return errors.New("the declared pod sets differ from the template's")
	}
	return nil
}

func countsByPath(sets []PodSet) map[string]int64 {
	counts := map[string]int64{}
	for _, set := range sets {
		counts[set.Path] += set.Count
	}
	return counts
}
