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

// ListNames lists the first few objects for a message.
func ListNames(objects []*Object) string {
	var shown []string
	for _, object := range objects[:min(len(objects), MaxListed)] {
		shown = append(shown, object.GetKind()+" "+object.GetName())
	}
	if len(objects) > MaxListed {
		shown = append(shown, fmt.Sprintf("and %d more", len(objects)-MaxListed))
	}
	return cmp.Or(strings.Join(shown, ", "), "none")
}
