package cluster

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// A scenario's requirements are computed before it runs, and could be wrong. So each disruption is checked again where it happens.

var _ engine.Guard = (*sharedSandbox)(nil)

// runsAlone reports whether a scenario with these requirements gets a shared cluster to itself.
func runsAlone(requirements engine.Requirements) bool {
	return requirements.Exclusive || requirements.Disruption != ""
}

func (s *sharedSandbox) CheckDisruption(ctx context.Context, disruption string) error {
	return s.checkDisruption(ctx, disruption, false)
}

func (s *sharedSandbox) AllowsDisruption(ctx context.Context) bool {
	return s.admitDisruption(ctx, "disturbs others", false) == nil
}

// admitDisruption returns a hook.Skip if the cluster would not have admitted the scenario with this disruption.
func (s *sharedSandbox) admitDisruption(ctx context.Context, disruption string, failsNode bool) error {
	actual := s.requirements
	actual.Disruption, actual.FailsNode = disruption, failsNode
	// The releases were checked and built when the scenario entered.
	actual.Releases = nil
	return s.cluster.admit(ctx, actual)
}

func (s *sharedSandbox) checkDisruption(ctx context.Context, disruption string, failsNode bool) error {
	if err := s.admitDisruption(ctx, disruption, failsNode); err != nil {
		return err
	}
	if !runsAlone(s.requirements) {
		return fmt.Errorf("the step %s while other scenarios may be running, because that could not be seen in advance; set exclusive: true", disruption)
	}
	return nil
}

func (s *sharedSandbox) ChangeNode(ctx context.Context, change scenario.NodeChange) error {
	if err := s.checkDisruption(ctx, "changes a node", change.Failed != nil); err != nil {
		return err
	}
	return s.nodeChanges.ChangeNode(ctx, change)
}

// trackedController asks the guard before it starts or stops a component. It restores the component only if the scenario changed it or saw it exit.
type trackedController struct {
	engine.Controller
	name  string
	guard engine.Guard
	used  atomic.Bool
}

func (t *trackedController) Start(ctx context.Context, only string, settings map[string]any) error {
	if err := t.guard.CheckDisruption(ctx, "starts "+t.name); err != nil {
		return err
	}
	t.used.Store(true)
	return t.Controller.Start(ctx, only, settings)
}

func (t *trackedController) Stop(ctx context.Context, only string, kill bool) error {
	if err := t.guard.CheckDisruption(ctx, "stops "+t.name); err != nil {
		return err
	}
	t.used.Store(true)
	return t.Controller.Stop(ctx, only, kill)
}

func (t *trackedController) DeleteLeader(ctx context.Context, only string, kill bool) (func(context.Context) error, error) {
	if err := t.guard.CheckDisruption(ctx, "restarts the leader of "+t.name); err != nil {
		return nil, err
	}
	t.used.Store(true)
	return t.Controller.DeleteLeader(ctx, only, kill)
}

func (t *trackedController) Restore(ctx context.Context) error {
	if !t.used.Load() {
		return nil
	}
	return t.Controller.Restore(ctx)
}
