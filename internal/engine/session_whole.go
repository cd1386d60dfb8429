package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// DryRun has the API server validate an object, and stores nothing.
func (s *Session) DryRun(ctx context.Context, object *kube.Object) error {
	resource, err := s.Client().ResourceOf(object)
	if err == nil {
		_, err = resource.Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
	}
	return err
}

// EnsureNamespace creates a namespace unless it exists, and waits until pods can be created in it.
func (s *Session) EnsureNamespace(ctx context.Context, name string) (created bool, _ error) {
	_, err := s.Create(ctx, kube.NewObject(kube.Namespace, "", name))
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return false, err
	}
	return err == nil, s.sandbox.WaitForNamespace(ctx, name)
}

// ForceRemove deletes objects, and waits until they are gone and leftovers returns nothing. Only the context limits the wait.
// Whenever nothing changes for the quiet period, it deletes the remaining objects and removes their finalizers.
// This handles objects without an owner, and finalizers whose controller does not run. The session must come from OpenWhole.
func (s *Session) ForceRemove(ctx context.Context, quiet time.Duration, objects []*kube.Object, leftovers func() []*kube.Object) error {
	if !s.ownsCluster {
		return errors.New("objects are removed by force only on a cluster that is thrown away")
	}
	if err := s.Delete(ctx, objects...); err != nil {
		return err
	}
	// The objects are read from the API server, since their kinds may not be watched.
	exists := func(object *kube.Object) bool {
		_, err := s.get(ctx, object)
		return !apierrors.IsNotFound(err)
	}
	for {
		gone, err := s.WaitUnlessAtRest(ctx, quiet, func() bool { return len(leftovers()) == 0 && !slices.ContainsFunc(objects, exists) })
		if gone || err != nil {
			return err
		}
		for _, object := range slices.Concat(objects, leftovers()) {
			if err := s.Delete(ctx, object); err != nil {
				return err
			}
			if err := s.Patch(ctx, object, map[string]any{"metadata": map[string]any{"finalizers": nil}}); err != nil && !kube.IsRefusal(err) {
				return err
			}
		}
	}
}

// InParallel calls do for each index below count, a few at a time. It returns the first error, which cancels the other calls.
func InParallel(ctx context.Context, count int, do func(context.Context, int) error) error {
	const requests = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
