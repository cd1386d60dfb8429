package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

var _ engine.Lender = (*sharedSandbox)(nil)

// ownersOf returns the real components among some that an object belongs to. Those that share a namespace all own what is in it.
// If the object is the Deployment or a pod of one of them, it is only that one's.
func (c *shared) ownersOf(object *kube.Object, components []string) (owners []*deploymentController) {
	for _, name := range components {
		controller, isReal := c.controllers[name].(*deploymentController)
		switch {
		case !isReal || !controller.owns(object):
		case slices.ContainsFunc(controller.component.Controllers, func(c component.Controller) bool { return runs(object, c) }):
			return []*deploymentController{controller}
		default:
			owners = append(owners, controller)
		}
	}
	return owners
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
			if owners := c.ownersOf(object, requirements.Needs); len(owners) > 0 {
				return describeChange(object, owners[0])
			}
		}
	}
	return ""
}

func (s *sharedSandbox) Lends(ctx context.Context, object *kube.Object) (bool, error) {
	owners := s.cluster.ownersOf(object, s.requirements.Needs)
	if len(owners) == 0 {
		return false, nil
	}
	return true, s.CheckDisruption(ctx, describeChange(object, owners[0]))
}

func (s *sharedSandbox) Borrow(ctx context.Context, before, after *kube.Object) error {
	owners := s.cluster.ownersOf(before, s.requirements.Needs)
	for _, owner := range owners {
		s.controllers[owner.component.Name].used.Store(true)
	}
	return owners[0].borrow(ctx, before, after, owners[1:]...)
}

func (s *sharedSandbox) Return(ctx context.Context) (err error) {
	for name, tracked := range s.controllers {
		if controller, isReal := s.cluster.controllers[name].(*deploymentController); isReal && tracked.used.Load() {
			err = errors.Join(err, controller.returnCustom(ctx))
		}
	}
	return err
}
