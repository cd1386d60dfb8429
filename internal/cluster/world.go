package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// worldSandbox is a scenario's own world. Nothing else writes to it, so it needs no watch to stay current.
type worldSandbox struct {
	*sim.Loop
	*nodeChanges
	id          string
	controllers map[string]*fakeController
	leave       func()
	// driving is held while the loop runs, because a test written in Go may use its clients from several goroutines.
	driving sync.Mutex
}

func (s *worldSandbox) Client() *kube.Client { return s.World.Client() }

func (s *worldSandbox) Sync(ctx context.Context, scope kube.Scope) error {
	if scope.Kind.Group == eventsv1.GroupName {
		return &hook.Unmodelled{Fake: "scheduler", What: eventsv1.GroupName + ", and the simulation shows events only with apiVersion: v1", Real: "all"}
	}
	s.driving.Lock()
	defer s.driving.Unlock()
	return s.Import(ctx, scope)
}

func (s *worldSandbox) Settle(ctx context.Context) error {
	s.driving.Lock()
	defer s.driving.Unlock()
	return s.Loop.Settle(ctx)
}

func (*worldSandbox) OrderedChanges() bool { return true }

// Notify does nothing, because Wait checks its condition again whenever the fakes become idle.
func (*worldSandbox) Notify(context.Context, *kube.Client, kube.Scope, chan struct{}) error {
	return nil
}

func (s *worldSandbox) Now() time.Time { return s.World.Now() }

func (*worldSandbox) QuietPeriod() time.Duration { return 0 }

func (s *worldSandbox) Wait(ctx context.Context, limit time.Duration, _ <-chan struct{}, done func() bool) (bool, error) {
	s.driving.Lock()
	defer s.driving.Unlock()
	return s.Loop.Wait(ctx, limit, func() bool {
		s.driving.Unlock()
		defer s.driving.Lock()
		return done()
	})
}

func (s *worldSandbox) TimeoutHint() string {
	hint := "the simulation is at rest, and nothing more would happen"
	if wait, ok := s.NextChange(); ok {
		hint = fmt.Sprintf("in virtual time; the next timer is %s further on", wait)
	}
	if log := s.Log(); len(log) > 0 {
		hint += "; the fakes last said: " + log[len(log)-1]
	}
	return hint
}

// WaitForNamespace lets a fake create the default ServiceAccount.
func (s *worldSandbox) WaitForNamespace(ctx context.Context, _ string) error { return s.Settle(ctx) }

func (s *worldSandbox) WaitForRemoval(ctx context.Context, limit time.Duration, objects []*kube.Object) error {
	left := func() []*kube.Object {
		return slices.DeleteFunc(slices.Clone(objects), func(o *kube.Object) bool { return s.World.Object(o.GetUID()) == nil })
	}
	gone, err := s.Loop.Wait(ctx, limit, func() bool { return len(left()) == 0 })
	if gone || err != nil {
		return err
	}
	return s.Client().ExplainStuck(ctx, left())
}

func (s *worldSandbox) Nodes(context.Context) ([]capacity.Node, error) {
	return capacity.Nodes(sim.List[corev1.Node](s.World), sim.List[corev1.Pod](s.World)), nil
}

func (s *worldSandbox) Controller(name string) engine.Controller {
	return worldController{s.controllers[name]}
}

func (s *worldSandbox) Logs(context.Context) map[string][]byte { return fakesLog(s.Loop) }

// Leave removes the objects that could disturb the next scenario. It keeps the scenario's nodes, because no other scenario sees them.
func (s *worldSandbox) Leave(ctx context.Context) error {
	defer s.leave()
	return s.Purge(ctx, s.id)
}

// worldController is a fake that ends with its scenario.
type worldController struct{ *fakeController }

// Restore starts a stopped fake, so that it can release its finalizers.
func (c worldController) Restore(ctx context.Context) error {
	if c.component.RestartAfterUse || c.loop.World.Running(c.component.Name) || c.loop.Err() != nil {
		return nil //nolint:nilerr // A failed simulation is purged, which works without the fake.
	}
	return c.fakeController.Restore(ctx)
}
