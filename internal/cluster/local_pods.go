package cluster

import (
	"context"
	"errors"
	"runtime"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/environment"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Download fetches and builds all that the runs need, so that the local cluster can then start without a network.
func (l Local) Download(ctx context.Context, runs []scenario.Run) error {
	version := l.Profile.Simulation.Kubernetes
	bin, err := Binaries(ctx, version)
	if err != nil {
		return err
	}
	if _, err := controllerBinaries(ctx, bin, version); err != nil {
		return err
	}
	for _, group := range Groups(l, runs) {
		if err := new(LocalCluster{target: l}).prepare(ctx, l.Components.Named(NeedsOf(group)...)); err != nil {
			return err
		}
	}
	for _, run := range runs {
		if err := l.downloadReleases(ctx, run); err != nil {
			return err
		}
	}
	_, err = l.environments(ctx)
	return err
}

// downloadReleases downloads and builds all other releases of a component if a step of the run selects one of its releases.
func (l Local) downloadReleases(ctx context.Context, run scenario.Run) error {
	for _, step := range run.AllSteps() {
		if step.Component == "" || step.With[scenario.ReleaseSetting] == nil {
			continue
		}
		c := l.Components.Named(step.Component)[0]
		for name := range c.Profile.Releases {
			release, err := c.Profile.ReleaseNamed(name)
			if err != nil || !c.CanRun(release) {
				continue
			}
			_, err = install.Render(ctx, c, release, install.Options{Profile: l.Profile, Local: true, Kubernetes: l.Profile.Simulation.Kubernetes})
			if err := errors.Join(err, build.Release(ctx, c, release)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l Local) environments(ctx context.Context) (environment.Set, error) {
	return cache.Carried("environments", func() (environment.Set, error) {
		return environment.Install(ctx, l.Profile.Environments, l.WantsEnvironment)
	})
}

// admitToPods skips a scenario that cannot run with --run-pods. Fakes are not allowed there, because they would also simulate the pods' work.
func admitToPods(requirements engine.Requirements, fakes []*component.Component) error {
	switch {
	case len(fakes) > 0:
		advice := "leave out --run-pods"
		if len(fakes[0].Controllers) > 0 {
			advice = "add --real=" + fakes[0].Name + "=PATH, or " + advice
		}
		return hook.Skipf("needs the real %s, because no fake runs beside pods that run their programs; %s", fakes[0].Name, advice)
	case requirements.FailsNode:
		return hook.Skip("needs a node that can fail; use --real=all in place of --run-pods")
	}
	return nil
}

// startPods makes the simulated nodes run their pods' programs.
func (c *LocalCluster) startPods(ctx, life context.Context) error {
	environments, err := c.target.environments(ctx)
	if err != nil {
		return err
	}
	memory, err := isolate.Memory()
	if err != nil {
		return err
	}
	c.machine = capacity.Amounts{corev1.ResourceCPU: 1000 * int64(runtime.NumCPU()), corev1.ResourceMemory: memory}
	nodes := &driver.Nodes{Client: c.Client, Workspace: c.workspace, Environments: environments, OnRefusal: c.refuse}
	return nodes.Start(life)
}
