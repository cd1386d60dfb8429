package sim

import (
	"context"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// The API server authorizes and admits requests from caches, which follow a write on the wall clock.
// On a real cluster any wait lets them catch up. A virtual wait takes no time, so the world has to pause for them.

// cacheDelay is how long a change to a kind may take to reach those caches. It is zero for a kind that is not in them.
func cacheDelay(kind kube.Kind) time.Duration {
	switch kind.Group {
	case "admissionregistration.k8s.io":
		// Policies are compiled once a second.
		return 1500 * time.Millisecond
	case "rbac.authorization.k8s.io", "scheduling.k8s.io", "node.k8s.io":
		return 250 * time.Millisecond
	}
	return 0
}

// noteAdmissionChange gives a pass to each fake that had a write refused, if the change may alter the answer. It needs the world's lock.
func (w *World) noteAdmissionChange(kind kube.Kind) {
	delay := cacheDelay(kind)
	if w.onWallClock() || delay == 0 && kind != kube.ServiceAccount && kind != kube.Namespace {
		return
	}
	if fresh := time.Now().Add(delay); fresh.After(w.cachesFresh) {
		w.cachesFresh = fresh
	}
	for _, i := range w.instances {
		i.due = i.due || i.denied
	}
}

// awaitCaches pauses until the API server's caches have seen the world's writes.
func (w *World) awaitCaches(ctx context.Context) {
	w.mu.Lock()
	left := time.Until(w.cachesFresh)
	w.mu.Unlock()
	if left <= 0 {
		return
	}
	select {
	case <-time.After(left):
	case <-ctx.Done():
	}
}

// noteDenial has the current fake try again at once if a stale cache may have refused its write, or else when admission changes.
func (w *World) noteDenial() {
	w.awaitCaches(w.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.current.denied = true
	w.current.due = w.current.due || w.current.beganStale
}
