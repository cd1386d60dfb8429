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

// validate checks an AppWrapper. It uses the messages of the real webhook, because a reject step may match their text.
func validate(wrapper, old *kube.Object) error {
	components := Components(wrapper)
	if old != nil {
		same := func(a, b map[string]any) bool {
			return reflect.DeepEqual(a["template"], b["template"]) && reflect.DeepEqual(a["podSets"], b["podSets"])
		}
		if !slices.EqualFunc(components, Components(old), same) {
			return errors.New("spec.components: Forbidden: attempt to change immutable field")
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
	switch {
	case total == 0:
		return errors.New("spec.components: components contains no podspecs")
	case total > maxPodSets:
		return fmt.Errorf("spec.components: components contains %d podspecs; at most %d are allowed", total, maxPodSets)
	}
	return nil
}

func wrappedKinds(wrapper *kube.Object) (kinds []kube.Kind) {
	for _, component := range Components(wrapper) {
		kinds = append(kinds, templateOf(component).GroupVersionKind())
	}
	return kinds
}

func validateComponent(component map[string]any, namespace string) error {
	template, sets, implied := templateOf(component), PodSets(component), impliedPodSets(component)
	switch {
	case template.GetKind() == "" || template.GetAPIVersion() == "":
		return errors.New("the template needs apiVersion and kind")
	case template.GroupVersionKind() == Kind:
		return errors.New("template: Forbidden: Nested AppWrappers are forbidden")
	case template.GetNamespace() != "" && template.GetNamespace() != namespace:
		return errors.New("template.metadata.namespace: Forbidden: AppWrappers cannot create objects in other namespaces")
	case slices.ContainsFunc(sets, func(set PodSet) bool { return set.Template == nil }):
		return errors.New("podSets: path does not refer to a v1.PodSpecTemplate")
	case len(countsByPath(sets)) < len(sets):
		return errors.New("podSets: multiple DeclaredPodSets with path")
	case len(implied) > 0 && !maps.Equal(countsByPath(sets), countsByPath(implied)):
		return errors.New("podSets: a declared count differs from inferred count")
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
