package sim

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Now returns the current time on the world's clock.
func (w *World) Now() time.Time {
	if w.followsCluster() {
		return w.config.Clock.Now()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.now
}

// Reached reports whether a moment has come. If not, it sets a timer that gives the current fake a pass at that moment.
// Each pass clears the fake's timers, so the fake must call Reached again for those that it still needs.
func (w *World) Reached(moment time.Time) bool { return w.reached(moment, &w.current.timer) }

// HeartbeatDue is like Reached, but the cluster's clock may jump past the moment. It is only for a world that follows a cluster.
func (w *World) HeartbeatDue(moment time.Time) bool { return w.reached(moment, &w.current.heartbeat) }

func (w *World) reached(moment time.Time, timer *time.Time) bool {
	if !w.Now().Before(moment) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	*timer = earlier(*timer, moment)
	return false
}

// earlier returns the earlier of two timers. The zero time is a timer that is not set.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Shortened returns how long slow work outside the cluster, such as a machine's boot, takes in this world.
// On the wall clock a minute becomes a second, to keep runs short.
func (w *World) Shortened(length time.Duration) time.Duration {
	if w.followsCluster() && w.config.Clock == nil {
		return length / 60
	}
	return length
}

// restamp replaces the timestamps that the API server wrote into an object with times from the virtual clock, because the fakes use that clock.
// old is the object's previous state, or nil.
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
