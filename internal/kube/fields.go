package kube

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Field reads a field without copying it. It gives the zero value where the field is missing or of another type.
func Field[T any](object *Object, path ...string) T {
	found, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	value, _ := found.(T)
	return value
}

// Part returns the map at a path as an object, without copying it. The object is empty if there is no such map.
func Part(object *Object, path ...string) *Object {
	return &Object{Object: Field[map[string]any](object, path...)}
}

// Entries returns the entries of the list of maps at a path as objects, without copying them.
func Entries(object *Object, path ...string) (entries []*Object) {
	for _, entry := range Field[[]any](object, path...) {
		fields, _ := entry.(map[string]any)
		entries = append(entries, &Object{Object: fields})
	}
	return entries
}

// Labels returns an object's labels without copying them.
func Labels(object *Object) map[string]any {
	return Field[map[string]any](object, "metadata", "labels")
}

// Contents returns the objects as plain maps, which is how expressions and encoders read them.
func Contents(objects []*Object) []any {
	list := make([]any, len(objects))
	for i, object := range objects {
		list[i] = object.Object
	}
	return list
}

// WalkMaps visits each map in a document, the outer ones first.
func WalkMaps(document any, visit func(map[string]any)) {
	switch d := document.(type) {
	case []any:
		for _, item := range d {
			WalkMaps(item, visit)
		}
	case map[string]any:
		visit(d)
		for _, key := range slices.Sorted(maps.Keys(d)) {
			WalkMaps(d[key], visit)
		}
	}
}

// ConditionOf returns a condition of an object's status. It is empty if the object is nil, or has no such condition.
func ConditionOf(object *Object, conditionType string) (condition metav1.Condition) {
	if object == nil {
		return condition
	}
	for _, entry := range Entries(object, "status", "conditions") {
		text := func(key string) string { return Field[string](entry, key) }
		if text("type") == conditionType {
			condition = metav1.Condition{Type: conditionType, Status: metav1.ConditionStatus(text("status")), Reason: text("reason"), Message: text("message")}
			condition.LastTransitionTime.Time, _ = time.Parse(time.RFC3339, text("lastTransitionTime"))
			break
		}
	}
	return condition
}

// IsTrue reports whether a condition of an object has the status True. The object may be nil.
func IsTrue(object *Object, conditionType string) bool {
	return ConditionOf(object, conditionType).Status == metav1.ConditionTrue
}
