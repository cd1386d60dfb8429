// Package job is the fake of the Job controller.
package job

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const indexed = "spec.completionMode: Indexed"

// Model describes the fake.
var Model = &sim.Model{
	Name: "job", ComparedWith: sim.KubernetesRelease,
	Watches: []kube.Kind{kube.Job, kube.Pod},
	Fields: []sim.Fields{sim.BuiltIn[batchv1.JobSpec](kube.Job,
		"activeDeadlineSeconds backoffLimit completionMode completions parallelism suspend template ttlSecondsAfterFinished",
		"manualSelector podReplacementPolicy selector",
	)},
	RefusedKinds: []kube.Kind{kube.KindOf("batch/v1", "CronJob")},
	RefusedUses:  []string{indexed},
	Start:        func(*sim.World, map[string]any) (sim.Fake, error) { return controller{}, nil },
}

// controller keeps in memory which pods it has counted. The real one uses pod finalizers, which would double the writes.
type controller map[types.UID]*jobState

type jobState struct {
	podCounts
	// uncounted are the pods that are not yet counted as succeeded or failed.
	uncounted      map[types.UID]bool
	failuresInARow int
	lastFailure    time.Time
	refused        bool
	// synced and syncedPods are the last state that needed no further work. It is not synced again.
	synced     *batchv1.Job
	syncedPods []*corev1.Pod
}

func (c controller) Pass(w *sim.World) {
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
		case s.synced != job || !slices.Equal(s.syncedPods, pods[job.UID]):
			s.sync(w, job, pods[job.UID])
		}
	}
}

// End returns the Job's condition Complete or Failed, or nil.
func End(job *batchv1.Job) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

func (s *jobState) sync(w *sim.World, job *batchv1.Job, pods []*corev1.Pod) {
	// 1. Count the pods, and see whether the Job has ended.
	active := s.count(w.Now(), pods)
	deadline := job.Spec.ActiveDeadlineSeconds
	timed := deadline != nil && job.Status.StartTime != nil && !ptr.Deref(job.Spec.Suspend, false)
	ending, reason := outcome(&job.Spec, s.podCounts, timed && w.Reached(job.Status.StartTime.Add(time.Duration(*deadline)*time.Second)))
	wanted := int(wantedPods(&job.Spec, s.podCounts))
	if ending != "" {
		wanted = 0
		s.failed += s.active
		eventType := corev1.EventTypeNormal
		if ending == batchv1.JobFailed {
			eventType = corev1.EventTypeWarning
		}
		w.Event(job, eventType, reason, "Job is "+string(ending))
	}

	// 2. Delete or create pods until the wanted number is active.
	for len(active) > wanted {
		last := active[len(active)-1]
		active = active[:len(active)-1]
		delete(s.uncounted, last.UID)
		w.Delete(last)
		w.Event(job, corev1.EventTypeNormal, "SuccessfulDelete", "Deleted pod: "+last.Name)
	}
	for len(active) < wanted && w.Reached(s.lastFailure.Add(retryDelay(s.failuresInARow))) {
		pod, err := sim.Create(w, w.PodFrom(&job.Spec.Template, job))
		if err != nil {
			s.reportRefusal(w, job, err)
			break
		}
		w.Event(job, corev1.EventTypeNormal, "SuccessfulCreate", "Created pod: "+pod.Name)
		active = append(active, pod)
		s.uncounted[pod.UID] = true
	}

	// 3. Write the status.
	written := sim.UpdateStatus(w, job, func(j *batchv1.Job) { s.report(j, active, ending, reason, metav1.NewTime(w.Now())) })
	s.synced = nil
	if written == job && len(active) == wanted && !timed {
		s.synced, s.syncedPods = job, pods
	}
}

func (s *jobState) reportRefusal(w *sim.World, job *batchv1.Job, err error) {
	if !s.refused {
		s.refused = true
		w.Event(job, corev1.EventTypeWarning, "FailedCreate", "Error creating: "+err.Error())
	}
}

// count brings the counts up to date, and returns the active pods. A pod that someone else deleted counts as failed.
func (s *jobState) count(now time.Time, pods []*corev1.Pod) (active []*corev1.Pod) {
	stillActive := map[types.UID]bool{}
	s.restarts = 0
	for _, pod := range pods {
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
			for _, container := range pod.Status.ContainerStatuses {
				s.restarts += container.RestartCount
			}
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

func (s *jobState) report(job *batchv1.Job, active []*corev1.Pod, ending batchv1.JobConditionType, reason string, now metav1.Time) {
	status := &job.Status
	status.Active, status.Succeeded, status.Failed = int32(len(active)), s.succeeded, s.failed
	status.Ready, status.Terminating = new(int32), new(int32)
	for _, pod := range active {
		if sim.PodReady(pod) {
			*status.Ready++
		}
	}
	set := func(name batchv1.JobConditionType, value corev1.ConditionStatus, reason string) {
		condition := batchv1.JobCondition{Type: name, Status: value, Reason: reason, LastProbeTime: now, LastTransitionTime: now}
		switch i := slices.IndexFunc(status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == name }); {
		case i < 0 && value == corev1.ConditionTrue:
			status.Conditions = append(status.Conditions, condition)
		case i >= 0 && status.Conditions[i].Status != value:
			status.Conditions[i] = condition
		}
	}
	if ptr.Deref(job.Spec.Suspend, false) && ending == "" {
		status.StartTime = nil
		set(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended")
		return
	}
	set(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed")
	if status.StartTime == nil {
		status.StartTime = &now
	}
	switch ending {
	case batchv1.JobComplete:
		status.CompletionTime = &now
		set(batchv1.JobSuccessCriteriaMet, corev1.ConditionTrue, reason)
	case batchv1.JobFailed:
		set(batchv1.JobFailureTarget, corev1.ConditionTrue, reason)
	default:
		return
	}
	set(ending, corev1.ConditionTrue, reason)
}
