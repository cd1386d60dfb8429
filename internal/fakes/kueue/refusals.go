package kueue

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func refuseUnmodelled(w *sim.World) {
	for _, queue := range sim.List[clusterQueue](w) {
		if queue.Spec.Preemption.BorrowWithinCohort.Policy == "LowerPriority" {
			w.Refuse(queue, preemptToBorrow)
		}
	}
	for _, object := range w.Objects(kube.Pod, kube.Deployment) {
		named := kube.Field[string](object, "metadata", "labels", QueueLabel) != "" || sim.Get[localQueue](w, object.GetNamespace(), defaultQueue) != nil
		if named && metav1.GetControllerOfNoCopy(object) == nil {
			w.Refuse(object, queuedPods)
		}
	}
	for _, object := range w.Objects(kube.KindOf("v1", "LimitRange")) {
		w.Refuse(object, limitRanges)
	}
}

func refuseUnmodelledJob(w *sim.World, job *kube.Object, sets []podSetRef) {
	if selectsCluster(job) {
		w.Refuse(job, queuedSelector)
	}
	parts := []*kube.Object{job}
	for _, set := range sets {
		parts = append(parts, &kube.Object{Object: set.template})
	}
	for _, part := range parts {
		if kube.Field[string](part, "spec", "runtimeClassName") != "" {
			w.Refuse(job, limitRanges)
		}
		for _, settings := range []map[string]string{part.GetLabels(), part.GetAnnotations()} {
			for key := range settings {
				if strings.HasPrefix(key, Workload.Group+"/") && key != QueueLabel && key != priorityLabel {
					w.Refuse(job, key)
				}
			}
		}
	}
}
