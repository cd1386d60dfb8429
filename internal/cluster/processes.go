package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// openWithProcesses makes a small cluster of envtest: real controllers as processes, and one
// world on the wall's clock for everything else. Scenarios use it as they would any cluster.
func (s Simulation) openWithProcesses(ctx context.Context, components []*component.Component) (Venue, error) {
	for _, c := range slices.DeleteFunc(slices.Clone(components), func(c *component.Component) bool { return !s.isReal(c) }) {
		if _, err := driver.Binary(ctx, c, c.Profile.Release); err != nil {
			return nil, err
		}
	}
	plane, info, err := s.startPlane(ctx, components)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	venue := &shared{client: plane.Client, info: info, admit: func(demand engine.Demand) error { return s.buildReleases(ctx, demand) }}
	venue.closers = append(venue.closers, func(context.Context) error { end(); return plane.Stop() })
	if err := s.populate(ctx, life, plane, venue, components); err != nil {
		return nil, errors.Join(err, venue.Close(life))
	}
	return venue, nil
}

func (s Simulation) populate(ctx, life context.Context, plane *Plane, venue *shared, components []*component.Component) error {
	processes := map[string]*processController{}
	for _, c := range components {
		if s.isReal(c) {
			var err error
			if processes[c.Name], err = installProcess(ctx, s.Setting, plane, venue, c); err != nil {
				return err
			}
		}
	}
	world, err := s.startSharedWorld(ctx, life, plane, venue, components)
	if err != nil {
		return err
	}
	venue.logs = func(_ context.Context, needs []string, _ time.Time) map[string][]byte {
		logs := map[string][]byte{"fakes.log": []byte(strings.Join(world.Log(), "\n"))}
		for _, name := range needs {
			if controller := processes[name]; controller != nil {
				logs[name+".log"] = process.Tail(controller.host.Log, 4<<20)
			}
		}
		return logs
	}
	// They start together, because one's probe may have to pass another's webhooks.
	var starting sync.WaitGroup
	problems := make([]error, len(components))
	for i, c := range components {
		if controller := processes[c.Name]; controller != nil {
			venue.controllers[c.Name] = controller
			starting.Go(func() { problems[i] = controller.Restore(ctx) })
		}
	}
	starting.Wait()
	if err := errors.Join(problems...); err != nil {
		return err
	}
	return venue.announce(ctx, s.Setting)
}

func (s Simulation) startSharedWorld(ctx, life context.Context, plane *Plane, venue *shared, components []*component.Component) (*sim.World, error) {
	world, err := sim.NewWorld(sim.Config{
		Client: plane.Client, Run: s.Run, Models: s.fakesOf(components), Kinds: kindsOf(components), Faults: s.Faults, Seed: s.Seed,
		Failed: func(object *kube.Object, err error) {
			venue.abort(err, func(demand engine.Demand) bool {
				return object == nil || object.GetNamespace() == demand.Namespace || object.GetLabels()[kube.ScenarioLabel] == demand.ID
			})
		},
	})
	if err != nil {
		return nil, err
	}
	plane.webhooks.Add("", world)
	if venue.controllers, err = s.startFakes(ctx, world, components); err == nil {
		err = world.AddNodes(ctx, s.Run, s.Profile.Simulation.Nodes)
	}
	if err == nil {
		err = world.Follow(life)
	}
	return world, err
}

// buildReleases builds the other versions that a scenario starts, before its turn and its time limits begin.
func (s Simulation) buildReleases(ctx context.Context, demand engine.Demand) error {
	for _, c := range s.Components.Named(s.Real...) {
		for _, name := range demand.Releases[c.Name] {
			release, err := c.Profile.ReleaseNamed(name)
			if err != nil || !driver.CanRun(c, release) {
				return hook.Skip(fmt.Sprintf("needs another release of %s: set components.%[1]s.releases.%s.binary in the profile", c.Name, name))
			}
			if _, err := driver.Binary(ctx, c, release); err != nil {
				return err
			}
		}
	}
	return nil
}
