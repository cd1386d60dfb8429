package evidence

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

// logTails returns the last log lines of the failed containers or, if none has failed, of the containers that succeeded.
// Successful containers matter because a program that only reports on another, such as Ray's submitter, may print that program's error and exit with 0.
func (c *Collector) logTails(ctx context.Context, related []*kube.Object) string {
	// Show many lines, because a launcher such as torchrun prints over thirty lines after the error of its program.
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
	// A failed container is left out if a later pod of the same owner has ended too.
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
		log, err := c.Source.Client().CoreV1().Pods(each.pod.Namespace).GetLogs(each.pod.Name, options).DoRaw(ctx)
		if err == nil && len(bytes.TrimSpace(log)) > 0 {
			fmt.Fprintf(&text, "\nthe container %s of the Pod %s exited with %d; its log ends:\n%s", each.container, each.pod.Name, each.ExitCode, Tail(log, linesShown))
		}
	}
	return text.String()
}

func (c *Collector) savePodLogs(ctx context.Context, pods []*kube.Object) (errs []error) {
	for _, pod := range pods {
		for _, container := range slices.Concat(ContainersOf(pod, "initContainers"), ContainersOf(pod, "containers")) {
			options := &corev1.PodLogOptions{Container: container, TailLines: new(int64(5000))}
			log, err := c.Source.Client().CoreV1().Pods(pod.GetNamespace()).GetLogs(pod.GetName(), options).DoRaw(ctx)
			if err != nil {
				errs = append(errs, fmt.Errorf("the log of %s: %w", kube.Describe(pod), err))
				continue
			}
			c.Save("logs/"+pod.GetName()+"."+container+".log", log)
		}
	}
	return errs
}

// ContainersOf returns the names in a pod's list of containers or of init containers.
func ContainersOf(pod *kube.Object, field string) (names []string) {
	for _, container := range kube.Entries(pod, "spec", field) {
		names = append(names, kube.Field[string](container, "name"))
	}
	return names
}

// Tail returns the last lines of a log, indented for a message.
func Tail(log []byte, lines int) string {
	all := strings.Split(string(bytes.TrimSpace(log)), "\n")
	return "    " + strings.Join(all[max(len(all)-lines, 0):], "\n    ")
}
