package engine

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// checkMayChange returns an error unless an object is the session's, or belongs to one of its components and the session may disrupt that.
func (s *Session) checkMayChange(ctx context.Context, object *kube.Object) error {
	err := s.checkOwned(ctx, object)
	lender, isLender := s.sandbox.(Lender)
	if err == nil || !isLender || s.tracker.IsGiven(object) {
		return err
	}
	lends, lendErr := lender.Lends(ctx, object)
	if lends || lendErr != nil {
		return lendErr
	}
	return err
}

// borrow prepares a change to an object that is not the session's, so that teardown can undo it. after is nil for a deletion.
func (s *Session) borrow(ctx context.Context, before, after *kube.Object) error {
	if err := s.checkMayChange(ctx, before); err != nil {
		return err
	}
	if err := s.sandbox.(Lender).Borrow(ctx, before, after); err != nil {
		// The error is not wrapped, so that a reject step cannot mistake it for a refusal of the step's own write.
		return errors.New(err.Error())
	}
	return nil
}

// refuseInstallationOfFake returns a hook.Unmodelled if a scope is in the namespace of a fake, which has none of the real installation's objects.
func (s *Session) refuseInstallationOfFake(scope kube.Scope) error {
	for _, c := range s.needs {
		if s.isFake(c.Name) && scope.Namespace == c.Profile.Namespace && scope.Namespace != metav1.NamespaceDefault {
			return &hook.Unmodelled{Fake: c.Name, What: "the objects of its installation, such as a " + scope.Kind.Kind, Real: c.Name}
		}
	}
	return nil
}
