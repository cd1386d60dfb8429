package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Delete deletes some of the session's objects, and does not wait. If it must refuse one of them, it deletes none.
func (s *Session) Delete(ctx context.Context, objects ...*kube.Object) error {
	for _, object := range objects {
		if err := s.admitDelete(ctx, object); err != nil {
			return err
		}
	}
	deleteOne := func(ctx context.Context, i int) error {
		err := s.deleteInstances(ctx, objects[i])
		if err == nil {
			err = s.Client().Delete(ctx, objects[i])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", kube.Describe(objects[i]), err)
		}
		return nil
	}
	if s.ownsCluster {
		return InParallel(ctx, len(objects), deleteOne)
	}
	// Delete the objects one at a time and in order, so that a scenario's run is reproducible.
	for i := range objects {
		if err := deleteOne(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes watched objects, and waits until they and the watched objects that they control are gone.
// It returns false if some are still there when nothing has changed for the quiet period.
func (s *Session) Remove(ctx context.Context, quiet time.Duration, objects ...*kube.Object) (gone bool, _ error) {
	if err := s.Delete(ctx, objects...); err != nil {
		return false, err
	}
	return s.WaitUnlessAtRest(ctx, quiet, func() bool {
		for len(objects) > 0 && len(s.cache.Latest(objects[0]))+len(s.cache.Dependents(objects[0])) == 0 {
			objects = objects[1:]
		}
		return len(objects) == 0
	})
}

// admitDelete refuses to delete an object that is neither the session's nor one of its components', or that holds other users' objects.
func (s *Session) admitDelete(ctx context.Context, object *kube.Object) error {
	if s.ownsCluster {
		return nil
	}
	if err := s.tracker.Resolve(ctx, object); err != nil {
		return err
	}
	if !s.tracker.Owns(object) {
		return s.borrow(ctx, object, nil)
	}
	if !s.cluster.Info().Existing {
		return nil
	}
	if err := s.tracker.CheckDelete(ctx, object, s.cache.List); err != nil {
		return fmt.Errorf("%s: %w", kube.Describe(object), err)
	}
	return nil
}

// deleteInstances deletes the objects of a CRD, and ignores any other kind.
// The API server would delete them with the CRD, but a simulation only sees the writes that its own client makes.
func (s *Session) deleteInstances(ctx context.Context, crd *kube.Object) error {
	kinds := kube.KindsOf(crd)
	if crd.GroupVersionKind() != kube.CRD || len(kinds) == 0 {
		return nil
	}
	instances, err := s.Client().List(ctx, kube.Scope{Kind: kinds[0]})
	return errors.Join(err, s.Client().DeleteAll(ctx, instances))
}
