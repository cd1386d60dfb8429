package kube

import (
	"cmp"
	"fmt"
	"strings"
)

// MaxListed is the number of objects that a message lists before it counts the rest.
const MaxListed = 5

// Key identifies an object by its name, in any API version.
type Key struct{ Group, Kind, Namespace, Name string }

// KeyOf returns an object's key.
func KeyOf(object *Object) Key {
	return Key{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

// ByName orders objects by name, then by kind, and then by namespace.
func ByName(a, b *Object) int {
	return cmp.Or(cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetNamespace(), b.GetNamespace()))
}

// ListNames lists the kinds and names of the first few objects for a message.
func ListNames(objects []*Object) string {
	return cmp.Or(ListFirst(objects, MaxListed, func(object *Object) string { return object.GetKind() + " " + object.GetName() }), "none")
}

// ListFirst describes up to limit objects for a message, and counts the rest.
func ListFirst(objects []*Object, limit int, describe func(*Object) string) string {
	var shown []string
	for _, object := range objects[:min(len(objects), limit)] {
		shown = append(shown, describe(object))
	}
	if len(objects) > limit {
		shown = append(shown, fmt.Sprintf("and %d more", len(objects)-limit))
	}
	return strings.Join(shown, ", ")
}
