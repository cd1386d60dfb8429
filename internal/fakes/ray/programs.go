package ray

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/node/pretend"
)

// Simulated pods run no programs. This file predicts how a job's entry point ends, and ends the pods that KubeRay waits for.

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

// succeedAtOnce has the annotations that end a running pod. The fake kubelet then writes its status.
var succeedAtOnce = map[string]string{pretend.RunsFor: "0s", pretend.ExitCode: "0"}

// endPods makes pods succeed, unless they already have the annotation that ends them.
func endPods(ctx context.Context, in cluster, pods []*kube.Object) error {
	change := map[string]any{"metadata": map[string]any{"annotations": succeedAtOnce}}
	for _, pod := range pods {
		if pod.GetAnnotations()[pretend.RunsFor] == "" {
			if _, err := in.Merge(ctx, pod, change); err != nil {
				return err
			}
		}
	}
	return nil
}

// EndRedisCleanups makes KubeRay's Redis clean-up pods succeed at once, until ctx ends.
// KubeRay keeps a deleted RayCluster with GCS fault tolerance until such a pod has ended, and simulated pods do not run their programs.
func EndRedisCleanups(ctx context.Context, client *kube.Client) {
	scope := kube.Scope{Kind: kube.Pod, Labels: "ray.io/node-type=redis-cleanup"}
	for ; ctx.Err() == nil; _ = clock.Sleep(ctx, time.Second) {
		// After an error, such as a pod that is already gone, the watch starts again.
		_ = client.WaitFor(ctx, scope, func(pods []*kube.Object) (string, error) { return "watching", endPods(ctx, client, pods) })
	}
}
