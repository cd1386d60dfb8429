package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// lastWords returns the end of the logs of the containers that have failed or, if none has, of those that have ended.
// A program that only reports on another, such as Ray's submitter, may exit with 0 after printing that one's error.
func (e *evidence) lastWords(ctx context.Context, related []*kube.Object) string {
	// A launcher such as torchrun prints over thirty lines after the error of its program.
	const containersShown, linesShown = 2, 50
	type ending struct {
		pod       *corev1.Pod
		container string
		*corev1.ContainerStateTerminated
	}
	var failed, succeeded []ending
	for _, object := range related {
		pod, err := kube.Typed[corev1.Pod](object)
		if object.GroupVersionKind() != kube.Pod || err != nil {
			continue
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			switch ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); {
			case ended == nil || status.State.Running != nil:
			case ended.ExitCode != 0:
				failed = append(failed, ending{pod, status.Name, ended})
			default:
				succeeded = append(succeeded, ending{pod, status.Name, ended})
			}
		}
	}
	// A failure says little if another pod of the same owner has tried again, and come to its end.
	all := slices.Concat(failed, succeeded)
	failed = slices.DeleteFunc(failed, func(earlier ending) bool {
		owner := metav1.GetControllerOf(earlier.pod)
		return owner != nil && slices.ContainsFunc(all, func(later ending) bool {
			other := metav1.GetControllerOf(later.pod)
			return other != nil && other.UID == owner.UID && later.pod.CreationTimestamp.After(earlier.FinishedAt.Time)
		})
	})
	endings := failed
	if len(failed) == 0 {
		endings = succeeded
	}
	var text strings.Builder
	for _, each := range endings[:min(len(endings), containersShown)] {
		options := &corev1.PodLogOptions{Container: each.container, TailLines: new(int64(linesShown))}
		log, err := e.sandbox.Client().CoreV1().Pods(each.pod.Namespace).GetLogs(each.pod.Name, options).DoRaw(ctx)
		if err == nil && len(bytes.TrimSpace(log)) > 0 {
			fmt.Fprintf(&text, "\nthe container %s of the Pod %s exited with %d; its log ends:\n%s", each.container, each.pod.Name, each.ExitCode, tail(log, linesShown))
		}
	}
	return text.String()
}
