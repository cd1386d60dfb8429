package check

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func (c *configuration) readPolicy(kueue profile.Component) {
	var derived struct {
		Transformations     []struct{ Outputs map[corev1.ResourceName]any }
		DeviceClassMappings []struct{ Name corev1.ResourceName }
	}
	data, _ := json.Marshal(kube.Field[any](&kube.Object{Object: kueue.Settings}, "config", "resources"))
	// Kueue refuses to start with settings that do not fit this.
	_ = json.Unmarshal(data, &derived)
	for _, transformation := range derived.Transformations {
		c.derived.Insert(slices.Collect(maps.Keys(transformation.Outputs))...)
	}
	for _, mapping := range derived.DeviceClassMappings {
		c.derived.Insert(mapping.Name)
	}
	c.derived.Delete(corev1.ResourceCPU, corev1.ResourceMemory)
}
