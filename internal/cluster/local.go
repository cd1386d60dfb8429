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

// Local is the target that runs a control plane on this machine, with real controllers as processes and with simulated nodes.
// A scenario that needs none of its real components stays in the simulation, unless All is set.
type Local struct {
	Simulation
	// Real names the components that run their real programs.
	Real []string
	// All runs every scenario on the local cluster, and uses the real program of every component for which that is possible.
	All bool
	// Faults names the faults to enable in the components that remain fakes.
	Faults []string
	// Tapped, which may be empty, names the component that scenarios will crash, or whose view they will make stale.
	Tapped string
	Clock  ClockChoice
	// WritesInBulk is set for work that makes many thousands of writes while little time passes.
	WritesInBulk bool
	// Lean is set for a cluster that only runs Jobs. It has no events and no garbage collector, and its nodes cannot fail.
	Lean bool
	// AsShipped runs the controllers without their optional local, and installs their APIServices, because nothing is known of what the cluster's users need.
	AsShipped bool
	// RunPods makes the nodes run the pods' programs. It requires All and isolate.Enclose. WantsEnvironment selects the environments to install.
	RunPods          bool
	WantsEnvironment func(key string) bool
}

func (l Local) isReal(c *component.Component) bool {
	onlyManifests := len(c.Controllers) == 0 && l.Fakes[c.Name] == nil
	return onlyManifests || slices.Contains(l.Real, c.Name) || l.All && c.CanRun(c.Profile.Release)
}

func (l Local) serves(needs []string) bool { return l.All || overlap(l.WithCompanions(needs), l.Real) }

// WithCompanions returns the names, plus each real component that must run together with the fake of a named component.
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

// Clash reports whether two scenarios need different control planes. They always do if only one of them runs on the local cluster.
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

// Start builds the components' programs, starts the control plane and installs the components.
func (l Local) Start(ctx context.Context, needs []string) (*LocalCluster, error) {
	cluster := &LocalCluster{target: l, core: fakekubernetes.Nodes}
	if l.RunPods {
		cluster.core = fakekubernetes.NodesBesidePods(driver.NodeName)
	}
	if l.Lean {
		cluster.core = fakekubernetes.KubeletsOnly
	}
	// Read the manifests while the control plane starts, because both take about as long.
	var preparing errgroup.Group
	components := l.Components.Named(l.WithCompanions(needs)...)
	preparing.Go(func() error { return cluster.prepare(ctx, components) })
	if err := cluster.startControlPlane(ctx, l, components); err != nil {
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

// BuildAhead builds the other releases that a scenario will start. It ignores errors, because the scenario gets the same error from Enter.
func (c *LocalCluster) BuildAhead(ctx context.Context, requirements engine.Requirements) {
	_ = c.admit(ctx, requirements)
}

// admit skips a scenario that cannot run with the fakes here. It also builds the other releases that the scenario starts, before its timeouts begin.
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
			// This cannot fail, because checkReleases has already found the release.
			release, _ := needed.Profile.ReleaseNamed(name)
			if err := build.Release(ctx, needed, release); err != nil {
				return err
			}
		}
	}
	return nil
}
