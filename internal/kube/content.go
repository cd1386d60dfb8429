package kube

import (
	"maps"
	"slices"
)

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
