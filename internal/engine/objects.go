package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// objectsShown limits how many objects a message lists.
const objectsShown = 5

func byName(a, b *kube.Object) int {
	return cmp.Or(cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetNamespace(), b.GetNamespace()))
}

// labelsOf returns an object's labels without copying them.
func labelsOf(object *kube.Object) map[string]any {
	return kube.Field[map[string]any](object, "metadata", "labels")
}

// fieldsOf returns objects as expressions read them.
func fieldsOf(objects []*kube.Object) []any {
	list := make([]any, len(objects))
	for i, object := range objects {
		list[i] = object.Object
	}
	return list
}

// names lists the first few objects for a message.
func names(objects []*kube.Object) string {
	if len(objects) == 0 {
		return "none"
	}
	var shown []string
	for _, object := range objects[:min(len(objects), objectsShown)] {
		shown = append(shown, object.GetKind()+" "+object.GetName())
	}
	if len(objects) > objectsShown {
		shown = append(shown, fmt.Sprintf("and %d more", len(objects)-objectsShown))
	}
	return strings.Join(shown, ", ")
}
