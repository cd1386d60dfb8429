package catalog

import (
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// Counts of pods are left out, because scenarios size their work from the cluster.
var coreSummaries = []component.Summary{
	{Kind: kube.Job, Settled: func(job *kube.Object) map[string]any { return map[string]any{"state": jobState(job)} }},
	{Kind: kube.Deployment, Settled: func(deployment *kube.Object) map[string]any {
		return map[string]any{"state": firstCondition(deployment, "Unavailable", "Available")}
	}},
	{Kind: kube.Pod, Settled: func(pod *kube.Object) map[string]any {
		if len(pod.GetOwnerReferences()) > 0 {
			return nil
		}
		return map[string]any{"state": kube.Field[string](pod, "status", "phase")}
	}},
}

func jobState(job *kube.Object) string {
	unfinished := "Pending"
	switch active := kube.Field[int64](job, "status", "active"); {
	case kube.Field[bool](job, "spec", "suspend"):
		unfinished = "Suspended"
	case active > 0 && kube.Field[int64](job, "status", "ready") == active:
		unfinished = "Running"
	}
	return firstCondition(job, unfinished, "Complete", "Failed")
}

// firstCondition returns the first of the conditions that is true, or else the fallback.
func firstCondition(object *kube.Object, fallback string, conditions ...string) string {
	for _, name := range conditions {
		if match.Condition(object.Object, name) {
			return name
		}
	}
	return fallback
}
