package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Names returns what the scenario reads as id and as namespace.
func (r *Run) Names() (id, namespace string) { return r.id, r.namespace }

// Observe lets time pass between two steps, and then returns the scenario's objects of some kinds.
// An object that has not changed is the same pointer as before. It returns nothing once the run has stopped.
func (r *Run) Observe(after time.Duration, kinds []kube.Kind) (objects []*kube.Object) {
	if r.Stopped() {
		return nil
	}
	r.attempt(fmt.Sprintf("%s: between two steps", r.Pos), func(ctx context.Context) error {
		for _, kind := range kinds {
			if err := r.session.watches.followEverywhere(ctx, kind); err != nil {
				return err
			}
		}
		return r.session.pause(ctx, after)
	})
	cache := r.session.cache
	cache.Lock()
	defer cache.Unlock()
	for _, kind := range kinds {
		objects = append(objects, cache.owned(kind)...)
	}
	return objects
}

// pause lets time pass while the invariants hold.
func (s *session) pause(ctx context.Context, length time.Duration) error {
	_, err := s.waiter.until(ctx, length, func() string { return "pausing for " + length.String() }, func() (bool, error) { return false, nil })
	return err
}
