// Package quote holds the messages in which controllers say why work does not run. The findings of a check quote them.
package quote

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// The programs that are quoted.
const (
	APIServer     = "the API server"
	JobController = "the Job controller"
	Scheduler     = "the scheduler"
)

// Quote is a message, and the program that it comes from.
type Quote struct{ By, Message string }

// String returns a line to append to a finding, or "" for an empty quote.
func (q Quote) String() string {
	if q.By == "" {
		return ""
	}
	return "\n  " + q.By + " says: " + q.Message
}

var (
	schedulerDetails = regexp.MustCompile(` (no new claims|preemption:).*`)
	podName          = regexp.MustCompile(`pods "[^"]*" `)
)

// Unschedulable returns the scheduler's reason why a pod has no node, without the details on preemption and resource claims. It returns "" until the scheduler
// has tried the pod, and while the scheduler preempts other pods to make room.
func Unschedulable(pod *kube.Object) string {
	scheduled := kube.ConditionOf(pod, string(corev1.PodScheduled))
	if scheduled.Reason != corev1.PodReasonUnschedulable || kube.Field[string](pod, "status", "nominatedNodeName") != "" {
		return ""
	}
	return schedulerDetails.ReplaceAllString(scheduled.Message, "")
}

// WithoutPodName removes a pod's generated name from a controller's message, so that the message is the same in every check.
func WithoutPodName(message string) string { return podName.ReplaceAllString(message, "the pod ") }

// IsPreempted reports whether a scheduler has evicted a pod to make room for another.
func IsPreempted(pod *kube.Object) bool {
	return kube.ConditionOf(pod, string(corev1.DisruptionTarget)).Reason == corev1.PodReasonPreemptionByScheduler
}
