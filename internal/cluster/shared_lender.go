package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

var _ engine.Lender = (*sharedSandbox)(nil)

// ownerOf returns the real component among some that an object belongs to, or nil.
func (c *shared) ownerOf(object *kube.Object, components []string) *deploymentController {
	for _, name := range components {
		if controller, isReal := c.controllers[name].(*deploymentController); isReal && controller.owns(object) {
			return controller
		}
	}
	return nil
}

func describeChange(object *kube.Object, owner *deploymentController) string {
	return fmt.Sprintf("changes the %s of %s", kube.Describe(object), owner.component.Name)
}

// findDisruption returns a description if a scenario will change an object of one of its components, and otherwise "".
// It must be called during the scenario's turn, because a disruptive scenario may have deleted the object for a while.
func (c *shared) findDisruption(ctx context.Context, requirements engine.Requirements) string {
	for _, scope := range requirements.Changes {
		// A pattern without a namespace means the scenario's own. Errors are ignored here, because the step reports them.
		namespaced, err := c.client.Namespaced(scope.Kind)
		if err != nil || namespaced && scope.Namespace == "" {
			continue
		}
		// A cluster-scoped name that is not known yet is almost always that of one of the scenario's objects.
		if !namespaced && scope.Name+scope.Labels == "" {
			continue
		}
		objects, _ := c.client.List(ctx, scope)
		for _, object := range objects {
			if owner := c.ownerOf(object, requirements.Needs); owner != nil {
				return describeChange(object, owner)
			}
		}
	}
	return ""
}

func (s *sharedSandbox) Lends(ctx context.Context, object *kube.Object) (bool, error) {
	owner := s.cluster.ownerOf(object, s.requirements.Needs)
	if owner == nil {
		return false, nil
	}
	return true, s.CheckDisruption(ctx, describeChange(object, owner))
}

func (s *sharedSandbox) Borrow(ctx context.Context, before, after *kube.Object) error {
	owner := s.cluster.ownerOf(before, s.requirements.Needs)
	s.controllers[owner.component.Name].used.Store(true)
	return owner.borrow(ctx, before, after)
}

func (s *sharedSandbox) Return(ctx context.Context) (err error) {
	for name, tracked := range s.controllers {
		if controller, isReal := s.cluster.controllers[name].(*deploymentController); isReal && tracked.used.Load() {
			err = errors.Join(err, controller.returnCustom(ctx))
		}
	}
	return err
}
