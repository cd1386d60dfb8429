package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Delete deletes some of the session's objects, and does not wait. If it must refuse one of them, it deletes none.
func (s *Session) Delete(ctx context.Context, objects ...*kube.Object) error {
	for _, each := range []func(context.Context, *kube.Object) error{s.admitDelete, s.deleteInstances, s.Client().Delete} {
		for _, object := range objects {
			if err := each(ctx, object); err != nil {
				return fmt.Errorf("%s: %w", kube.Describe(object), err)
			}
		}
	}
	return nil
}

// admitDelete refuses to delete an object that is not the session's, or that holds other users' objects.
func (s *Session) admitDelete(ctx context.Context, object *kube.Object) error {
	if s.ownsCluster {
		return nil
	}
	if err := s.checkOwned(ctx, object); err != nil || !s.cluster.Info().Existing {
		return err
	}
	return s.tracker.CheckDelete(ctx, object, s.cache.List)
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
