package kueue

import (
	"reflect"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func v1beta1(kind kube.Kind) kube.Kind {
	kind.Version = "v1beta1"
	return kind
}

func v1beta1Kinds() []sim.CustomKind {
	return []sim.CustomKind{
		{Kind: v1beta1(ResourceFlavor), Type: reflect.TypeFor[resourceFlavorV1beta1](), ClusterScoped: true},
		{Kind: v1beta1(priorityClass), Type: reflect.TypeFor[workloadPriorityClassV1beta1](), ClusterScoped: true},
		{
			Kind: v1beta1(ClusterQueue), Type: reflect.TypeFor[clusterQueueV1beta1](), ClusterScoped: true,
			ToStored:   clusterQueueToStored,
			FromStored: func(queue *kube.Object) { rename(kube.Part(queue, "spec"), "cohortName", "cohort") },
		},
		{
			Kind: v1beta1(LocalQueue), Type: reflect.TypeFor[localQueueV1beta1](),
			ToStored:   func(queue *kube.Object) { rename(kube.Part(queue, "status"), "flavorUsage", "flavorsUsage") },
			FromStored: func(queue *kube.Object) { rename(kube.Part(queue, "status"), "flavorsUsage", "flavorUsage") },
		},
		{Kind: v1beta1(Workload), Type: reflect.TypeFor[workloadV1beta1](), ToStored: workloadToStored, FromStored: workloadFromStored},
	}
}

func rename(holder *kube.Object, from, to string) {
	if value, set := holder.Object[from]; set {
		holder.Object[to] = value
		delete(holder.Object, from)
	}
}

func clusterQueueToStored(queue *kube.Object) {
	spec := kube.Part(queue, "spec")
	rename(spec, "cohort", "cohortName")
	search := kube.Part(spec, "flavorFungibility").Object
	for key, policy := range search {
		if policy == "Borrow" || policy == "Preempt" {
			search[key] = "MayStopSearch"
		}
	}
	var checks []any
	for _, name := range kube.Field[[]any](spec, "admissionChecks") {
		checks = append(checks, map[string]any{"name": name})
	}
	delete(spec.Object, "admissionChecks")
	if len(checks) > 0 {
		spec.Object["admissionChecksStrategy"] = map[string]any{"admissionChecks": checks}
	}
}

// workloadToStored drops a priorityClassName that has no source, as Kueue does.
func workloadToStored(wl *kube.Object) {
	spec := kube.Part(wl, "spec")
	group, _, _ := strings.Cut(kube.Field[string](spec, "priorityClassSource"), "/")
	if kind := classKinds[group]; kind != "" {
		spec.Object["priorityClassRef"] = map[string]any{"group": group, "kind": kind, "name": kube.Field[string](spec, "priorityClassName")}
	}
	delete(spec.Object, "priorityClassSource")
	delete(spec.Object, "priorityClassName")
}

func workloadFromStored(wl *kube.Object) {
	spec := kube.Part(wl, "spec")
	if ref := kube.Part(spec, "priorityClassRef"); ref.Object != nil {
		spec.Object["priorityClassName"] = kube.Field[string](ref, "name")
		spec.Object["priorityClassSource"] = kube.Field[string](ref, "group") + "/" + strings.ToLower(kube.Field[string](ref, "kind"))
	}
	delete(spec.Object, "priorityClassRef")
}
