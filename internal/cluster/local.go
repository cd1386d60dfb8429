package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	fakekubernetes "github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Local is a control plane of this machine, with real controllers as processes and simulated nodes.
// A scenario that needs none of its real components stays in the simulation, unless All is set.
type Local struct {
	Simulation
	// Real names the components that run their real programs.
	Real []string
	// All sends every scenario to the local cluster, and makes every component real that can be.
	All bool
	// Faults are switched on in the fakes that remain.
	Faults []string
	// Crashed, which may be empty, names the component that scenarios will crash.
	Crashed string
	// RunPods has the nodes run pods' programs, which needs All and an enclosed run. WantsEnvironment says which to install.
	RunPods          bool
	WantsEnvironment func(key string) bool
}

func (l Local) isReal(c *component.Component) bool {
	onlyManifests := len(c.Controllers) == 0 && l.Fakes[c.Name] == nil
	return slices.Contains(l.Real, c.Name) || l.All && (c.CanRun(c.Profile.Release) || onlyManifests)
}

func (l Local) serves(needs []string) bool { return l.All || overlap(l.WithCompanions(needs), l.Real) }

// WithCompanions adds to some components the real ones that run beside their fakes.
func (l Local) WithCompanions(names []string) []string {
	all := slices.Clone(names)
	for _, c := range l.Components.Named(names...) {
		for _, companion := range l.Components.Named(c.BesideFake...) {
			if !l.isReal(c) && l.isReal(companion) && !slices.Contains(all, companion.Name) {
				all = append(all, companion.Name)
			}
		}
	}
	return all
}

// Clash keeps the scenarios of the local cluster apart from those of the simulation.
func (l Local) Clash(a, b *scenario.Scenario) bool {
	if l.serves(a.Needs) != l.serves(b.Needs) {
		return true
	}
	if l.serves(a.Needs) {
		return l.installsClash(a, b)
	}
	return l.Simulation.Clash(a, b)
}

// Open starts a local cluster with the components, or the simulation if none of them is real.
func (l Local) Open(ctx context.Context, needs []string) (Cluster, error) {
	if !l.serves(needs) {
		return l.Simulation.Open(ctx, needs)
	}
	return l.Start(ctx, needs)
}

// Start builds the components' programs, starts the control plane and installs them.
func (l Local) Start(ctx context.Context, needs []string) (*LocalCluster, error) {
	cluster := &LocalCluster{target: l, core: fakekubernetes.Nodes}
	if l.RunPods {
		cluster.core = fakekubernetes.NodesBesidePods(driver.NodeName)
	}
	// Reading the manifests takes about as long as the control plane's start, so they overlap.
	var preparing errgroup.Group
	preparing.Go(func() error { return cluster.prepare(ctx, l.Components.Named(l.WithCompanions(needs)...)) })
	if err := cluster.startControlPlane(ctx); err != nil {
		return nil, cmp.Or(preparing.Wait(), err)
	}
	if err := preparing.Wait(); err != nil {
		return nil, errors.Join(err, cluster.Stop())
	}
	cluster.share()
	began := time.Now()
	defer func() { cluster.InstallTime = time.Since(began) }()
	if err := cluster.populate(ctx); err != nil {
		return nil, errors.Join(err, cluster.Close(context.WithoutCancel(ctx)))
	}
	return cluster, nil
}

// BuildAhead builds the other releases that a scenario will start. It reports nothing, because the scenario gets the same error when it enters.
func (c *LocalCluster) BuildAhead(ctx context.Context, requirements engine.Requirements) {
	_ = c.admit(ctx, requirements)
}

// admit skips a scenario that a fake cannot serve. It builds the other releases that the scenario starts, before its time limits begin.
func (c *LocalCluster) admit(ctx context.Context, requirements engine.Requirements) error {
	needs := c.target.Components.Named(requirements.Needs...)
	fakes := slices.DeleteFunc(slices.Clone(needs), c.target.isReal)
	if err := c.target.admitFakes(requirements, fakes, c.fakeKubernetes); err != nil {
		return err
	}
	if err := admitToPods(requirements, fakes); err != nil && c.target.RunPods {
		return err
	}
	if tap := requirements.Crash; tap != nil && slices.ContainsFunc(fakes, func(fake *component.Component) bool { return fake.Name == tap.Component }) {
		return fmt.Errorf("on the local cluster only a real program can crash; add %s, or use the simulation", c.target.realFlags(c.target.Components.Named(tap.Component)))
	}
	programs := slices.DeleteFunc(needs, func(needed *component.Component) bool { return !c.target.isReal(needed) })
	for _, needed := range programs {
		if reason := c.unavailable[needed.Name]; reason != nil {
			return hook.Skipf("needs %s: %v; %s", needed.Name, reason, hook.Advice("", true))
		}
	}
	if err := checkReleases(programs, requirements, "binary", (*component.Component).CanRun); err != nil {
		return err
	}
	for _, needed := range programs {
		for _, name := range requirements.Releases[needed.Name] {
			// checkReleases has found it.
			release, _ := needed.Profile.ReleaseNamed(name)
			if err := build.Release(ctx, needed, release); err != nil {
				return err
			}
		}
	}
	return nil
}
