package kueue

import (
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/fakes/appwrapper"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
)

// appWrappers is the integration for AppWrappers. Their templates are immutable, so the node selector and tolerations go into podSetInfos.
var appWrappers = integration{
	kind: appwrapper.Kind,
	podSets: func(wrapper *kube.Object) (sets []podSetRef) {
		for _, component := range appwrapper.Components(wrapper) {
			own := appwrapper.PodSets(component)
			for n, set := range own {
				sets = append(sets, podSetRef{
					name: fmt.Sprintf("%s-%d", wrapper.GetName(), len(sets)), template: set.Template, count: set.Count,
					placement: func() map[string]any { return podSetInfos(component, len(own))[n].(map[string]any) }, metadataInPlacement: true,
				})
			}
		}
		return sets
	},
	ending: func(wrapper *kube.Object) (bool, bool) {
		phase := kube.Field[string](wrapper, "status", "phase")
		return phase == "Succeeded" || phase == "Failed" && !match.Condition(wrapper.Object, appwrapper.ResourcesDeployed), phase == "Succeeded"
	},
	isActive:  func(wrapper *kube.Object) bool { return match.Condition(wrapper.Object, appwrapper.QuotaReserved) },
	podsReady: func(wrapper *kube.Object) bool { return match.Condition(wrapper.Object, appwrapper.PodsReady) },
	restore: func(wrapper *kube.Object) {
		for _, component := range appwrapper.Components(wrapper) {
			delete(component, "podSetInfos")
		}
	},
}

func podSetInfos(component map[string]any, length int) []any {
	infos, _ := component["podSetInfos"].([]any)
	for len(infos) < length {
		infos = append(infos, map[string]any{})
	}
	component["podSetInfos"] = infos
	return infos
}
