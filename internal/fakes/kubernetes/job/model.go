// Package job is the fake of the Job controller.
package job

import (
	batchv1 "k8s.io/api/batch/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const (
	indexed         = "spec.completionMode: Indexed"
	lateReplacement = "the deletion of a pod under spec.podReplacementPolicy: Failed"
	adoption        = "a Job that adopts or releases a pod"
)

// Model describes the fake.
var Model = &sim.Model{
	Name: "job", ComparedWith: sim.KubernetesRelease,
	Watches: []kube.Kind{kube.Job, kube.Pod},
	Fields: []sim.Fields{sim.BuiltIn[batchv1.JobSpec](kube.Job,
		`activeDeadlineSeconds backoffLimit completionMode completions manualSelector parallelism podReplacementPolicy selector
		suspend template ttlSecondsAfterFinished`, "",
	)},
	Writes: []sim.Writes{
		{
			Kind: kube.Job, Owner: true,
			Status: []string{"active", "completedIndexes", "completionTime", "failed", "failedIndexes", "ready", "startTime", "succeeded", "terminating"},
			Conditions: map[string][]string{
				"Suspended":          {"JobSuspended", "JobResumed"},
				"SuccessCriteriaMet": {batchv1.JobReasonCompletionsReached},
				"Complete":           {batchv1.JobReasonCompletionsReached},
				"FailureTarget":      {batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded},
				"Failed":             {batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded},
			},
			Events: []string{
				"SuccessfulCreate", "SuccessfulDelete", "FailedCreate", "Suspended", "Resumed", "Completed",
				batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded,
			},
			MissingEvents: []string{"TooManyActivePods", "TooManySucceededPods"},
			EventMessages: []string{"Job completed", "Job suspended", "Job resumed", "Created pod: *", "Deleted pod: *"},
		},
		{Kind: kube.Pod, MissingFields: []string{"metadata.finalizers"}},
	},
	RefusedKinds: []kube.Kind{kube.KindOf("batch/v1", "CronJob")},
	RefusedUses:  []string{indexed, lateReplacement, adoption},
	Start:        func(*sim.World, map[string]any) (sim.Fake, error) { return controller{}.pass, nil },
}
