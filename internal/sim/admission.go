package sim

import (
	"context"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// The API server authorizes and admits requests from caches, which see a write only after some real time.
// On a real cluster, any wait lets them catch up. A virtual wait takes no real time, so the world has to pause for them.

// cacheDelay returns how long a change to a kind may take to reach those caches. It returns zero for a kind that they do not hold.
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

// noteAdmissionChange schedules a pass for each fake that had a write denied, if a change to this kind may allow the write.
// The caller must hold the world's lock.
func (w *World) noteAdmissionChange(kind kube.Kind) {
	delay := cacheDelay(kind)
	if w.followsCluster() || delay == 0 && kind != kube.ServiceAccount && kind != kube.Namespace {
		return
	}
	if fresh := time.Now().Add(delay); fresh.After(w.cachesFresh) {
		w.cachesFresh = fresh
	}
	for _, i := range w.instances {
		i.due = i.due || i.denied
	}
}

// waitForCaches pauses until the API server's caches have seen the world's writes.
func (w *World) waitForCaches(ctx context.Context) {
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

// noteDenial records that the current fake had a write denied. If a stale cache may be the cause, the fake retries at once.
// Otherwise it retries after the next change that affects admission.
func (w *World) noteDenial() {
	w.waitForCaches(w.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.current.denied = true
	w.current.due = w.current.due || w.current.beganStale
}
