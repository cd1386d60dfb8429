package kueue

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The uses that the fake refuses, in addition to the fields that are tagged as refused.
const (
	preemptToBorrow = "spec.preemption.borrowWithinCohort.policy: LowerPriority"
	queuedPods      = "a Pod or Deployment that names a queue"
	otherSettings   = "labels and annotations under kueue.x-k8s.io other than queue-name and priority-class"
	limitRanges     = "requests that a LimitRange or a RuntimeClass changes"
	deviceClaims    = "a queued pod with resourceClaims"
	queuedSelector  = "a RayJob that names a queue and has a clusterSelector"
	systemJobs      = "a job that names a queue in kube-system or kueue-system"
	noPodSets       = "a Workload without pod sets"
	clashingFlavors = "a pod whose flavors give different values to one node label"
	joblessEviction = "the eviction of a Workload without a job, which nothing completes on a real cluster"
)

// The uses that the fake refuses because v0.17.8 and v0.19.2 behave differently.
const (
	manyPodSets    = "more than 8 pod sets, which v0.17.8 rejects and v0.19.2 accepts"
	laxTemplate    = "a pod set with a negative amount, a limit on pods or an invalid label, which v0.17.8 accepts and v0.19.2 rejects"
	shrunkWorkload = "a lower count in an admitted Workload, which v0.17.8 rejects and v0.19.2 accepts"
	neverReady     = "a job whose pods are not ready 30 minutes after its admission, which only v0.19.2 evicts"
)

var refusedUses = []string{
	preemptToBorrow, queuedPods, otherSettings, limitRanges, deviceClaims, queuedSelector, systemJobs, noPodSets, clashingFlavors,
	joblessEviction, manyPodSets, laxTemplate, shrunkWorkload, neverReady,
}

// podsReadyTimeout is the default of waitForPodsReady, which is on in v0.19.2.
const podsReadyTimeout = 30 * time.Minute

// modelledKeys are the labels and annotations that the fake reads or writes.
var modelledKeys = []string{QueueLabel, priorityLabel, jobUIDLabel, podSetLabel, localQueueLabel, clusterQueueLabel, workloadAnnotation}

func refuseUnmodelled(w *sim.World) {
	for _, queue := range sim.List[clusterQueue](w) {
		if queue.Spec.Preemption.BorrowWithinCohort.Policy == "LowerPriority" {
			w.Refuse(queue, preemptToBorrow)
		}
	}
	for _, object := range w.Objects(kube.Pod, kube.Deployment) {
		named := kube.Field[string](object, "metadata", "labels", QueueLabel) != ""
		defaulted := metav1.GetControllerOfNoCopy(object) == nil && hasDefaultQueue(w, object.GetNamespace())
		if defaulted || named && !hasQueuedAncestor(w, object) {
			w.Refuse(object, queuedPods)
		}
	}
	for _, object := range w.Objects(kube.KindOf("v1", "LimitRange")) {
		w.Refuse(object, limitRanges)
	}
}

// unmodelledJob returns an error if a job uses something unmodelled. It checks the keys even of a job without a queue, because Kueue does too.
func unmodelledJob(job *kube.Object, sets []podSetRef) error {
	if err := unmodelledKeys(job); err != nil {
		return err
	}
	for _, set := range sets {
		if err := unmodelledKeys(&kube.Object{Object: set.template}); err != nil {
			return err
		}
	}
	switch {
	case job.GetLabels()[QueueLabel] == "":
		return nil
	case selectsCluster(job):
		return sim.Unmodelled(queuedSelector)
	case len(sets) > maxPodSets:
		return sim.Unmodelled(manyPodSets)
	case job.GetNamespace() == metav1.NamespaceSystem, job.GetNamespace() == "kueue-system":
		return sim.Unmodelled(systemJobs)
	}
	return nil
}

func unmodelledKeys(object metav1.Object) error {
	if key := sim.UnmodelledKey(Workload.Group+"/", modelledKeys, object.GetLabels(), object.GetAnnotations()); key != "" {
		return sim.Unmodelled(key)
	}
	return nil
}

// unmodelledWorkload returns an error if a Workload uses something that the fake does not model.
func unmodelledWorkload(wl *workload) error {
	switch {
	case len(wl.Spec.PodSets) == 0:
		return sim.Unmodelled(noPodSets)
	case len(wl.Spec.PodSets) > maxPodSets:
		return sim.Unmodelled(manyPodSets)
	}
	for _, set := range wl.Spec.PodSets {
		if what := unmodelledTemplate(&set.Template); what != "" {
			return sim.Unmodelled(what)
		}
	}
	return unmodelledKeys(wl)
}

// unmodelledTemplate says what the fake does not model in the template of a queued pod, or returns "".
func unmodelledTemplate(template *corev1.PodTemplateSpec) string {
	switch {
	case template.Spec.RuntimeClassName != nil:
		return limitRanges
	case len(template.Spec.ResourceClaims) > 0:
		return deviceClaims
	case len(metavalidation.ValidateLabels(template.Labels, nil)) > 0:
		return laxTemplate
	}
	for _, resources := range resourcesOf(&template.Spec) {
		for _, amounts := range []corev1.ResourceList{resources.Requests, resources.Limits} {
			for name, amount := range amounts {
				if amount.Sign() < 0 || name == corev1.ResourcePods {
					return laxTemplate
				}
			}
		}
	}
	return ""
}

// refuseIfNeverReady is called for a job whose pods are not ready. It ends the scenario when v0.19.2 would evict the job.
func refuseIfNeverReady(w *sim.World, job *kube.Object, wl *workload) {
	since := meta.FindStatusCondition(wl.Status.Conditions, admitted)
	if since != nil && w.Reached(since.LastTransitionTime.Add(podsReadyTimeout)) {
		w.Refuse(job, neverReady)
	}
}
