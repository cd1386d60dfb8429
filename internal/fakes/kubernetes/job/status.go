package job

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// messages has the real controller's message for each reason of a condition.
var messages = map[string]string{
	"JobSuspended":                        "Job suspended",
	"JobResumed":                          "Job resumed",
	batchv1.JobReasonCompletionsReached:   "Reached expected number of succeeded pods",
	batchv1.JobReasonBackoffLimitExceeded: "Job has reached the specified backoff limit",
	batchv1.JobReasonDeadlineExceeded:     "Job was active longer than specified deadline",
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

func isSuspended(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobSuspended && c.Status == corev1.ConditionTrue
	})
}

func (s *jobState) report(job *batchv1.Job, active []*corev1.Pod, now metav1.Time) {
	status := &job.Status
	status.Active, status.Succeeded, status.Failed = int32(len(active)), s.succeeded, s.failed
	status.Ready, status.Terminating = new(int32), new(s.terminating)
	for _, pod := range active {
		if sim.PodReady(pod) {
			*status.Ready++
		}
	}
	set := func(name batchv1.JobConditionType, value corev1.ConditionStatus, reason string) {
		condition := batchv1.JobCondition{Type: name, Status: value, Reason: reason, Message: messages[reason], LastProbeTime: now, LastTransitionTime: now}
		switch i := slices.IndexFunc(status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == name }); {
		case i < 0 && value == corev1.ConditionTrue:
			status.Conditions = append(status.Conditions, condition)
		case i >= 0 && status.Conditions[i].Status != value:
			status.Conditions[i] = condition
		}
	}
	if ptr.Deref(job.Spec.Suspend, false) && s.ending == "" {
		// The start time stays until the Job is resumed.
		set(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended")
		return
	}
	if status.StartTime == nil || isSuspended(job) {
		status.StartTime = &now
	}
	set(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed")
	switch s.ending {
	case batchv1.JobComplete:
		set(batchv1.JobSuccessCriteriaMet, corev1.ConditionTrue, s.reason)
	case batchv1.JobFailed:
		set(batchv1.JobFailureTarget, corev1.ConditionTrue, s.reason)
	default:
		return
	}
	// A Job has not ended while one of its pods is still terminating.
	if s.terminating > 0 {
		return
	}
	set(s.ending, corev1.ConditionTrue, s.reason)
	if s.ending == batchv1.JobComplete {
		status.CompletionTime = &now
	}
}

// recordEvents records an event for each condition that differs between two states of a Job.
func recordEvents(w *sim.World, before, after *batchv1.Job) {
	switch {
	case isSuspended(after) && !isSuspended(before):
		w.Event(after, corev1.EventTypeNormal, "Suspended", messages["JobSuspended"])
	case isSuspended(before) && !isSuspended(after):
		w.Event(after, corev1.EventTypeNormal, "Resumed", messages["JobResumed"])
	}
	switch end := End(after); {
	case end == nil:
	case end.Type == batchv1.JobComplete:
		w.Event(after, corev1.EventTypeNormal, "Completed", "Job completed")
	default:
		w.Event(after, corev1.EventTypeWarning, end.Reason, end.Message)
	}
}
