package sim

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// restamp moves the timestamps that the API server wrote into an object to the virtual clock, which the fakes use. old is the object's previous
// state, or nil.
func restamp(object, old *kube.Object, now time.Time) {
	if old == nil {
		old = &kube.Object{}
		old.SetCreationTimestamp(metav1.NewTime(now))
	}
	object.SetCreationTimestamp(old.GetCreationTimestamp())
	if object.GetDeletionTimestamp() != nil {
		// The timestamp is the end of the grace period, which a later request can shorten.
		requested := now
		if deadline := old.GetDeletionTimestamp(); deadline != nil {
			requested = deadline.Add(-gracePeriod(old))
		}
		object.SetDeletionTimestamp(new(metav1.NewTime(requested.Add(gracePeriod(object)))))
	}
	if scheduled := scheduledCondition(object); scheduled != nil {
		scheduled["lastTransitionTime"] = now.UTC().Format(time.RFC3339)
		if before := scheduledCondition(old); before != nil && before["status"] == scheduled["status"] {
			scheduled["lastTransitionTime"] = before["lastTransitionTime"]
		}
	}
}

func gracePeriod(object *kube.Object) time.Duration {
	return time.Duration(kube.Field[int64](object, "metadata", "deletionGracePeriodSeconds")) * time.Second
}

// scheduledCondition returns the condition that the API server sets when a pod is gated or bound, or nil.
func scheduledCondition(object *kube.Object) map[string]any {
	if object.GroupVersionKind() != kube.Pod {
		return nil
	}
	for _, condition := range kube.Entries(object, "status", "conditions") {
		if condition.Object["type"] == string(corev1.PodScheduled) {
			return condition.Object
		}
	}
	return nil
}
