package engine

import (
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// keepBystandersOut annotates a Namespace against the components that its scenario does not need. Its own annotations win.
func keepBystandersOut(object *kube.Object, all, needed []*component.Component) {
	if object.GroupVersionKind() != kube.Namespace {
		return
	}
	annotations := map[string]string{}
	for _, c := range all {
		if !slices.Contains(needed, c) {
			maps.Copy(annotations, c.Bystander)
		}
	}
	if maps.Copy(annotations, object.GetAnnotations()); len(annotations) > 0 {
		object.SetAnnotations(annotations)
	}
}
