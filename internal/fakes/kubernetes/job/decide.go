package job

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// podCounts counts a Job's pods. Ended pods stay counted after they are deleted.
type podCounts struct {
	active, succeeded, failed int32
	// restarts counts the restarts of the active pods' containers.
	restarts int32
}

// outcome returns the condition that ends the Job and its reason. Both are empty while the Job has not ended.
func outcome(spec *batchv1.JobSpec, pods podCounts, pastDeadline bool) (batchv1.JobConditionType, string) {
	limit := ptr.Deref(spec.BackoffLimit, 6)
	switch {
	case pods.failed > limit, pods.restarts > 0 && pods.restarts >= limit:
		return batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded
	case pastDeadline:
		return batchv1.JobFailed, batchv1.JobReasonDeadlineExceeded
	case pods.active == 0 && pods.succeeded >= ptr.Deref(spec.Completions, 1):
		return batchv1.JobComplete, batchv1.JobReasonCompletionsReached
	}
	return "", ""
}

// wantedPods returns how many pods of an unfinished Job should be active.
func wantedPods(spec *batchv1.JobSpec, pods podCounts) int32 {
	parallelism := ptr.Deref(spec.Parallelism, 1)
	switch {
	case ptr.Deref(spec.Suspend, false):
		return 0
	case spec.Completions != nil:
		return max(min(parallelism, *spec.Completions-pods.succeeded), 0)
	case pods.succeeded > 0:
		// Without completions, no new pod starts once one has succeeded.
		return pods.active
	}
	return parallelism
}

// retryDelay returns how long to wait before replacing a failed pod.
func retryDelay(failuresInARow int) time.Duration {
	if failuresInARow == 0 {
		return 0
	}
	return min(10*time.Second<<min(failuresInARow-1, 6), 10*time.Minute)
}
