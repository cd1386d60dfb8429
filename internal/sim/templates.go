package sim

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// secondKeys is for the lists in a pod whose entries are identified by two keys. It maps a list's patchMergeKey to the second key.
var secondKeys = map[string]string{"containerPort": "protocol", "topologyKey": "whenUnsatisfiable"}

// ValidateTemplates checks the pod templates in an object whose Go type is T, as a real CRD's schema does.
// The generated schemas accept any fields in a template, so a fake's webhook calls this instead.
func ValidateTemplates[T any](object *kube.Object) field.ErrorList {
	return validateTemplatesIn(reflect.TypeFor[T](), object.Object, nil, false)
}

func validateTemplatesIn(t reflect.Type, value any, path *field.Path, inTemplate bool) (problems field.ErrorList) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if entries, isList := value.([]any); isList && t.Kind() == reflect.Slice {
		for i, entry := range entries {
			problems = append(problems, validateTemplatesIn(t.Elem(), entry, path.Index(i), inTemplate)...)
		}
		return problems
	}
	fields, isMap := value.(map[string]any)
	if !isMap || t.Kind() != reflect.Struct {
		return nil
	}
	if t == reflect.TypeFor[corev1.PodTemplateSpec]() {
		inTemplate = true
		if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(fields, &corev1.PodTemplateSpec{}, true); err != nil {
			return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
		}
	}
	declared := yamlfile.JSONFields(t)
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if inTemplate && fields[name] == nil && isRequired(t, declared[name]) {
			problems = append(problems, field.Required(path.Child(name), ""))
		}
		if inTemplate {
			problems = append(problems, duplicates(fields[name], declared[name].Tag.Get("patchMergeKey"), path.Child(name))...)
		}
		problems = append(problems, validateTemplatesIn(declared[name].Type, fields[name], path.Child(name), inTemplate)...)
	}
	return problems
}

// duplicates returns an error for each entry of a list that has the same key as an earlier entry. It returns nil if key is empty.
func duplicates(list any, key string, path *field.Path) (problems field.ErrorList) {
	entries, _ := list.([]any)
	if key == "" {
		return nil
	}
	seen := map[string]bool{}
	for i, entry := range entries {
		fields, _ := entry.(map[string]any)
		second := fields[secondKeys[key]]
		if second == string(corev1.ProtocolTCP) {
			// TCP is the default, so it equals an omitted protocol.
			second = nil
		}
		identity := fmt.Sprint(fields[key], "/", second)
		if seen[identity] {
			problems = append(problems, field.Duplicate(path.Index(i), map[string]any{key: fields[key]}))
		}
		seen[identity] = true
	}
	return problems
}
