package ray

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/kubelet"
)

// progress is what Ray says of a job.
type progress string

const (
	unknown   progress = ""
	running   progress = "RUNNING"
	succeeded progress = "SUCCEEDED"
	failed    progress = "FAILED"
)

func (p progress) isFinal() bool { return p == succeeded || p == failed }

// program reads what the entry point does as it would be read of a pod: from the annotations, or else from the command.
func (j *rayJob) program() (kubelet.Program, error) {
	return kubelet.ProgramOf(j.Annotations, []corev1.Container{{Command: []string{"sh", "-c", j.Spec.Entrypoint}}})
}

func progressOf(program kubelet.Program, elapsed time.Duration) progress {
	switch {
	case !program.Ends || elapsed < program.After:
		return running
	case program.ExitCode != 0:
		return failed
	}
	return succeeded
}

// firstStart is when the first of a submitter's pods began, and so handed the job to Ray. It is zero before that.
func firstStart(pods []*corev1.Pod) (first time.Time) {
	for _, pod := range pods {
		if start := pod.Status.StartTime; start != nil && pod.Status.Phase != corev1.PodPending && (first.IsZero() || start.Time.Before(first)) {
			first = start.Time
		}
	}
	return first
}
