package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// worldStage is a scenario's own world. Nobody else writes to it, so its writes alone keep it current.
type worldStage struct {
	*sim.World
	controllers map[string]engine.Controller
	leave       func()
}

func (s *worldStage) Sync(ctx context.Context, scope kube.Scope) error {
	if scope.Kind.Group == eventsv1.GroupName {
		return errors.New("the simulation shows events only with apiVersion: v1")
	}
	return s.Import(ctx, scope)
}

func (*worldStage) Virtual() bool { return true }

func (s *worldStage) Wait(ctx context.Context, limit time.Duration, _ <-chan struct{}, done func() bool) (bool, error) {
	return s.World.Wait(ctx, limit, done)
}

func (s *worldStage) Outlook() string {
	outlook := "the simulation is at rest, and nothing more would happen"
	if wait, ok := s.NextChange(); ok {
		outlook = fmt.Sprintf("in virtual time; the next timer is %s further on", wait)
	}
	if log := s.Log(); len(log) > 0 {
		outlook += "; the fakes last said: " + log[len(log)-1]
	}
	return outlook
}

func (s *worldStage) Rooms(context.Context) ([]capacity.Node, error) {
	return capacity.Nodes(sim.List[corev1.Node](s.World), sim.List[corev1.Pod](s.World)), nil
}

func (s *worldStage) Controller(name string) engine.Controller { return s.controllers[name] }

func (s *worldStage) Logs(context.Context) map[string][]byte {
	return map[string][]byte{"fakes.log": []byte(strings.Join(s.Log(), "\n"))}
}

// Leave keeps the world's nodes: no other world sees them, and they go with the control plane.
func (s *worldStage) Leave(context.Context) error {
	s.leave()
	return nil
}

// fakeController starts and stops a fake, which takes no time.
type fakeController struct {
	world     *sim.World
	component *component.Component
}

func (c fakeController) Start(ctx context.Context, settings map[string]any) error {
	return c.world.Start(ctx, c.component.Name, profile.Merge(c.component.Settings, settings))
}

func (c fakeController) Stop(context.Context, bool) error {
	c.world.Stop(c.component.Name)
	return nil
}

func (c fakeController) Restore(ctx context.Context) error { return c.Start(ctx, nil) }

func (fakeController) AwaitStart(context.Context) error { return nil }

func (fakeController) AwaitStop(context.Context) error { return nil }
