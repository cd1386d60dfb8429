package ray

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/node/pretend"
)

// progress is a job's status as Ray reports it.
type progress string

const (
	unknown   progress = ""
	running   progress = "RUNNING"
	succeeded progress = "SUCCEEDED"
	failed    progress = "FAILED"
)

func (p progress) isFinal() bool { return p == succeeded || p == failed }

// program returns the behaviour of the entry point. As for a pod, it comes from the annotations, or else from the command.
func (j *rayJob) program() (pretend.Program, error) {
	return pretend.ProgramOf(j.Annotations, &corev1.Container{Command: []string{"sh", "-c", j.Spec.Entrypoint}})
}

func progressOf(program pretend.Program, elapsed time.Duration) progress {
	switch {
	case !program.Ends || elapsed < program.After:
		return running
	case program.ExitCode != 0:
		return failed
	}
	return succeeded
}

// firstStart returns when the first submitter pod started, which is when Ray got the job. It is zero if none has started.
func firstStart(pods []*corev1.Pod) (first time.Time) {
	for _, pod := range pods {
		if start := pod.Status.StartTime; start != nil && pod.Status.Phase != corev1.PodPending && (first.IsZero() || start.Time.Before(first)) {
			first = start.Time
		}
	}
	return first
}
