package job

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// controller records in memory which pods it has counted. The real controller uses pod finalizers, which would double the number of writes.
type controller map[types.UID]*jobState

type jobState struct {
	podCounts
	// uncounted are the pods that are not yet counted as succeeded or failed.
	uncounted      map[types.UID]bool
	terminating    int32
	failuresInARow int
	lastFailure    time.Time
	// createFailed keeps the event FailedCreate from being recorded twice.
	createFailed bool
	// ending is the condition that the Job gets once its pods are gone, and reason is the reason of that condition.
	ending batchv1.JobConditionType
	reason string
	// synced and syncedPods are the last state that needed no further work. A pass skips the Job while they are unchanged.
	synced     *batchv1.Job
	syncedPods []*corev1.Pod
}

func (c controller) pass(w *sim.World) {
	pods := sim.ByController[corev1.Pod](w)
	for _, job := range sim.List[batchv1.Job](w) {
		if c[job.UID] == nil {
			c[job.UID] = &jobState{uncounted: map[types.UID]bool{}}
		}
		s := c[job.UID]
		switch ended := End(job); {
		case job.DeletionTimestamp != nil:
		case ptr.Deref(job.Spec.CompletionMode, "") == batchv1.IndexedCompletion:
			w.Refuse(job, indexed)
		case ended != nil:
			if ttl := job.Spec.TTLSecondsAfterFinished; ttl != nil && w.Reached(ended.LastTransitionTime.Add(time.Duration(*ttl)*time.Second)) {
				w.Delete(job)
			}
		case ptr.Deref(job.Spec.ManualSelector, false) && selectsOrphan(job, sim.List[corev1.Pod](w)):
			w.Refuse(job, adoption)
		case s.synced != job || !slices.Equal(s.syncedPods, pods[job.UID]):
			s.sync(w, job, pods[job.UID])
		}
	}
}

func selectsOrphan(job *batchv1.Job, pods []*corev1.Pod) bool {
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return metav1.GetControllerOfNoCopy(pod) == nil && sim.Selects(job, job.Spec.Selector, pod)
	})
}

func (s *jobState) sync(w *sim.World, job *batchv1.Job, pods []*corev1.Pod) {
	// 1. Count the pods, and see whether the Job has ended.
	failedBefore := s.failed
	active := s.count(w.Now(), pods)
	s.refuseUnmodelled(w, job, pods, s.failed > failedBefore)
	deadline := job.Spec.ActiveDeadlineSeconds
	timed := deadline != nil && job.Status.StartTime != nil && !ptr.Deref(job.Spec.Suspend, false) && !isSuspended(job)
	if s.ending == "" {
		s.ending, s.reason = outcome(&job.Spec, s.podCounts, timed && w.Reached(job.Status.StartTime.Add(time.Duration(*deadline)*time.Second)))
	}
	wanted := int(wantedPods(&job.Spec, s.podCounts))
	if s.ending != "" {
		wanted = 0
		s.failed += s.active
	}

	// 2. Delete or create pods until the wanted number is active.
	slices.SortStableFunc(active, sim.ByProgress)
	for len(active) > wanted {
		last := active[len(active)-1]
		active = active[:len(active)-1]
		delete(s.uncounted, last.UID)
		w.Delete(last)
		s.terminating++
		w.Event(job, corev1.EventTypeNormal, "SuccessfulDelete", "Deleted pod: "+last.Name)
	}
	for len(active) < wanted && w.Reached(s.lastFailure.Add(retryDelay(s.failuresInARow))) {
		pod, err := sim.Create(w, w.PodFrom(&job.Spec.Template, job))
		if err != nil {
			if !s.createFailed {
				w.Event(job, corev1.EventTypeWarning, "FailedCreate", "Error creating: "+err.Error())
			}
			s.createFailed = true
			break
		}
		w.Event(job, corev1.EventTypeNormal, "SuccessfulCreate", "Created pod: "+pod.Name)
		active = append(active, pod)
		s.uncounted[pod.UID] = true
	}

	// 3. Write the status.
	written := sim.UpdateStatus(w, job, func(j *batchv1.Job) { s.report(j, active, metav1.NewTime(w.Now())) })
	if written != nil {
		recordEvents(w, job, written)
	}
	s.synced = nil
	if written == job && len(active) == wanted && !timed {
		s.synced, s.syncedPods = job, pods
	}
}

// refuseUnmodelled refuses a Job that the fake cannot model. Call it after count, with lost set if count found a newly failed or deleted pod.
func (s *jobState) refuseUnmodelled(w *sim.World, job *batchv1.Job, pods []*corev1.Pod, lost bool) {
	if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !sim.Selects(job, job.Spec.Selector, pod) }) {
		w.Refuse(job, adoption)
	}
	deleted := s.terminating > 0 || lost && !slices.ContainsFunc(pods, capacity.Finished)
	if deleted && ptr.Deref(job.Spec.PodReplacementPolicy, "") == batchv1.Failed {
		w.Refuse(job, lateReplacement)
	}
}

// countedRestarts returns the restarts that count towards the Job's backoffLimit.
func countedRestarts(pod *corev1.Pod) (restarts int32) {
	if pod.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		return 0
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		restarts += container.RestartCount
	}
	return restarts
}

// count brings the counts up to date, and returns the active pods. A pod that someone else deleted counts as failed.
func (s *jobState) count(now time.Time, pods []*corev1.Pod) (active []*corev1.Pod) {
	stillActive := map[types.UID]bool{}
	s.restarts, s.terminating = 0, 0
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil && !capacity.Finished(pod) {
			s.terminating++
		}
		switch {
		case !s.uncounted[pod.UID]:
			// It was counted before, or this controller deleted it.
		case pod.Status.Phase == corev1.PodSucceeded:
			s.succeeded++
			s.failuresInARow = 0
			delete(s.uncounted, pod.UID)
		case pod.Status.Phase != corev1.PodFailed && pod.DeletionTimestamp == nil:
			active = append(active, pod)
			stillActive[pod.UID] = true
			s.restarts += countedRestarts(pod)
		}
	}
	if lost := len(s.uncounted) - len(stillActive); lost > 0 {
		s.failed += int32(lost)
		s.failuresInARow += lost
		s.lastFailure = now
	}
	s.uncounted = stillActive
	s.active = int32(len(active))
	return active
}
