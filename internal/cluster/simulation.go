package cluster

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Simulation runs scenarios on envtest.
type Simulation struct {
	Setting
	Seed uint64
	// Real names the components that run as processes. Scenarios that need none of them keep their virtual clock.
	Real   []string
	Faults []*sim.Fault
}

// Clash keeps scenarios with a real controller apart from those without.
func (s Simulation) Clash(a, b *scenario.Scenario) bool {
	if overlap(a.Needs, s.Real) || overlap(b.Needs, s.Real) {
		return overlap(a.Needs, s.Real) != overlap(b.Needs, s.Real) || s.installsClash(a, b)
	}
	return s.crdsClash(a, b)
}

// Open starts a control plane.
func (s Simulation) Open(ctx context.Context, needs []string) (Venue, error) {
	components := s.Components.Named(needs...)
	if overlap(needs, s.Real) {
		return s.openWithProcesses(ctx, components)
	}
	plane, info, err := s.startPlane(ctx, components)
	if err != nil {
		return nil, err
	}
	return &worlds{Simulation: s, plane: plane, info: info, kinds: kindsOf(components)}, nil
}

func (s Simulation) isReal(c *component.Component) bool { return slices.Contains(s.Real, c.Name) }

// fakesOf returns the fakes of Kubernetes, and of those components that are not real.
func (s Simulation) fakesOf(components []*component.Component) []*sim.Model {
	var models []*sim.Model
	for _, c := range components {
		if !s.isReal(c) {
			models = append(models, c.Model)
		}
	}
	return append(models, s.Components.Core...)
}

func (s Simulation) startPlane(ctx context.Context, components []*component.Component) (*Plane, report.Cluster, error) {
	info := report.Cluster{Name: "simulation", Simulated: true}
	plane, err := StartPlane(ctx, s.Profile.Simulation.Kubernetes, slices.ContainsFunc(components, s.isReal))
	if err != nil {
		return nil, info, err
	}
	// The server builds this schema on first use, which can overlap with the rest.
	go func() { _, _ = plane.Client.Schema(ctx, kube.Job) }()
	version, err := plane.Client.Discovery().ServerVersion()
	if err == nil {
		info.Kubernetes, err = version.GitVersion, plane.addFakes(ctx, s.fakesOf(components), s.CRDs)
	}
	if err != nil {
		return nil, info, errors.Join(err, plane.Stop())
	}
	for _, c := range components {
		described := report.Component{Name: c.Name, Version: "modelled on " + c.Model.ComparedWith, Fake: !s.isReal(c)}
		if s.isReal(c) {
			described.Version = c.Profile.Version
			if c.Profile.Binary != "" {
				described.Version = "the program " + c.Profile.Binary
			}
		}
		info.Components = append(info.Components, described)
	}
	return plane, info, nil
}

func kindsOf(components []*component.Component) (kinds []sim.CustomKind) {
	for _, c := range components {
		kinds = append(kinds, c.Model.Kinds...)
	}
	return kinds
}

// startFakes starts a world's fakes with their default settings.
func (s Simulation) startFakes(ctx context.Context, world *sim.World, components []*component.Component) (map[string]engine.Controller, error) {
	var err error
	for _, model := range s.Components.Core {
		err = errors.Join(err, world.Start(ctx, model.Name, nil))
	}
	controllers := map[string]engine.Controller{}
	for _, c := range components {
		if !s.isReal(c) {
			controllers[c.Name] = fakeController{world, c}
			err = errors.Join(err, controllers[c.Name].Start(ctx, nil))
		}
	}
	return controllers, err
}

// worlds is a control plane on which each scenario has a world of its own.
type worlds struct {
	Simulation
	plane *Plane
	info  report.Cluster
	kinds []sim.CustomKind
}

func (v *worlds) Info() report.Cluster { return v.info }

// Parallelism is above the number of cores, because a world waits for each of its writes.
func (*worlds) Parallelism() int { return 2 * runtime.GOMAXPROCS(0) }

func (v *worlds) Close(context.Context) error { return v.plane.Stop() }

func (v *worlds) Enter(ctx context.Context, demand engine.Demand) (engine.Stage, error) {
	components := v.Components.Named(demand.Needs...)
	world, err := sim.NewWorld(sim.Config{
		Client: v.plane.Client, Run: v.Run, Namespace: demand.Namespace, Models: v.fakesOf(components), Kinds: v.kinds,
		Faults: demand.Faults, Seed: v.Seed, Changed: demand.Observer.OnChange,
	})
	if err != nil {
		return nil, err
	}
	stage := &worldStage{World: world, leave: v.plane.webhooks.Add(demand.ID, world)}
	if err = world.AddNodes(ctx, demand.ID, v.Profile.Simulation.Nodes); err == nil {
		stage.controllers, err = v.startFakes(ctx, world, components)
	}
	if err != nil {
		stage.leave()
		return nil, err
	}
	return stage, nil
}
