package kueue

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// integration adapts one kind of job to Kueue. Every kind is suspended through spec.suspend.
type integration struct {
	kind kube.Kind
	// podSets returns the job's pod sets. Their templates are not copies, so changing them changes the job.
	podSets func(job *kube.Object) []podSetRef
	// ending reports whether the job has ended, and whether it succeeded.
	ending func(job *kube.Object) (ended, succeeded bool)
	// isActive reports whether a suspended job still has pods, and so still needs its quota.
	isActive func(job *kube.Object) bool
	// podsReady reports whether all pods of a running job are ready or have succeeded.
	podsReady func(job *kube.Object) bool
	// afterSuspend, if set, runs before the job's templates are restored.
	afterSuspend func(w *sim.World, job *kube.Object)
	// restore, if set, removes the placement from a job that stores it outside its templates.
	restore func(job *kube.Object)
	// validate, if set, is the webhook's check of a job that has the queue label.
	validate func(job *kube.Object) error
	// checksQueuedUpdatesOnly is set if the webhook admits any update that leaves the job without the queue label.
	checksQueuedUpdatesOnly bool
}

type podSetRef struct {
	name     string
	template map[string]any
	count    int64
	// done is the number of pods that the job no longer needs, so that their quota can be reclaimed.
	done int64
	// placement, if set, returns the map in the job that gets the node selector and tolerations, and creates it if needed.
	// By default they go into the template's spec.
	placement func() map[string]any
	// metadataInPlacement is set if the pods' labels and annotations go into that map too.
	metadataInPlacement bool
}

var integrations = []integration{batchJobs, rayClusters, rayJobs, appWrappers}

// counted returns the pod sets that count against the quota.
func (i integration) counted(w *sim.World, job *kube.Object) []podSetRef {
	return slices.DeleteFunc(i.podSets(job), func(set podSetRef) bool { return set.name == submitterPodSet && w.HasFault(forgetSubmitter) })
}

var batchJobs = integration{
	kind:    kube.Job,
	podSets: func(job *kube.Object) []podSetRef { return []podSetRef{batchPodSet(job)} },
	ending: func(job *kube.Object) (bool, bool) {
		complete := match.Condition(job.Object, string(batchv1.JobComplete))
		return complete || match.Condition(job.Object, string(batchv1.JobFailed)), complete
	},
	isActive: func(job *kube.Object) bool { return kube.Field[int64](job, "status", "active") > 0 },
	podsReady: func(job *kube.Object) bool {
		return kube.Field[int64](job, "status", "ready")+kube.Field[int64](job, "status", "succeeded") >= batchPodSet(job).count
	},
	afterSuspend: func(w *sim.World, job *kube.Object) {
		// A Job's template can change only while it has no start time.
		w.UpdateObject(job, func(j *kube.Object) { unstructured.RemoveNestedField(j.Object, "status", "startTime") }, "status")
	},
}

func batchPodSet(job *kube.Object) podSetRef {
	set := podSetRef{name: "main", template: kube.Field[map[string]any](job, "spec", "template"), count: kube.Field[int64](job, "spec", "parallelism")}
	remaining := set.count
	if completions, ok, _ := unstructured.NestedInt64(job.Object, "spec", "completions"); ok {
		set.count = min(set.count, completions)
		remaining = completions
	}
	if set.count > 1 {
		set.done = max(set.count-(remaining-kube.Field[int64](job, "status", "succeeded")), 0)
	}
	return set
}
