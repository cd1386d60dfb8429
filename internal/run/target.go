package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// target returns the target that the options select, sized for the runs. failed decides whether --keep keeps a KinD cluster.
func (s *Setup) target(config cluster.Config, runs []scenario.Run, failed func() bool) cluster.Target {
	switch o := s.Options; {
	case o.Kind:
		return cluster.Kind{Config: config, Engine: cluster.Docker{}, LargestRoom: engine.LargestRoom(runs, s.Profile), Keep: func() bool { return o.Keep && failed() }}
	case o.NamesCluster():
		existing := s.Existing()
		existing.Config = config
		return existing
	case len(o.Real) > 0 || o.RunPods:
		local := s.Local(runs...)
		local.Config = config
		return local
	}
	return cluster.Simulation{Config: config, Seed: s.Options.Seed}
}

// Existing returns the existing cluster that the options name.
func (s *Setup) Existing() cluster.Existing {
	o := s.Options
	return cluster.Existing{Config: s.Config, Kubeconfig: o.Path(o.Kubeconfig), Context: o.Context, AllowDisruptive: o.AllowDisruptive, Secrets: o.Secrets}
}

// Local returns the local cluster that the options describe. If runs are given, it installs only the environments that they use.
func (s *Setup) Local(runs ...scenario.Run) cluster.Local {
	o := s.Options
	return cluster.Local{
		Simulation: cluster.Simulation{Config: s.Config, Seed: o.Seed}, Real: s.real.names, All: s.real.all, Faults: o.Faults, Tapped: cmp.Or(o.Crash, o.Stale),
		Clock: o.Clock, RunPods: o.RunPods, WantsEnvironment: func(key string) bool { return len(runs) == 0 || mayUseEnvironment(runs, s.Profile, key) },
	}
}

// mayUseEnvironment is false only if the environment belongs to one of the profile's images, and no run names that image.
func mayUseEnvironment(runs []scenario.Run, settings profile.Profile, key string) bool {
	ofProfile := false
	for name, image := range settings.Images {
		if found, _ := profile.EnvironmentOf(settings.Environments, image); found != key {
			continue
		}
		ofProfile = true
		if slices.ContainsFunc(runs, func(run scenario.Run) bool { return run.Reads("images", name) || run.Mentions(key) }) {
			return true
		}
	}
	return !ofProfile
}

// Starter returns a function that starts the local cluster of a check, with a real scheduler and other components, on a changed copy of the profile.
func (s *Setup) Starter(scheduler string) check.Starter {
	local := s.Local()
	local.WritesInBulk = true
	return s.starter(local, scheduler)
}

// StarterForReplay is like Starter, for a cluster on which months pass.
func (s *Setup) StarterForReplay(scheduler string) check.Starter {
	local := s.Local()
	local.Lean = true
	return s.starter(local, scheduler)
}

func (s *Setup) starter(template cluster.Local, scheduler string) check.Starter {
	return func(ctx context.Context, changed profile.Profile, others ...string) (_ *cluster.LocalCluster, err error) {
		local := template
		if local.Config, err = catalog.Resolve(s.unresolved, changed); err != nil {
			return nil, err
		}
		local.Run, local.KeepLog = s.Run, s.KeepLog
		opened, err := local.Start(ctx, slices.Concat([]string{scheduler}, local.Components.Named(scheduler)[0].Needs, others))
		if err == nil && isFake(opened, scheduler) {
			return nil, errors.Join(fmt.Errorf("the program of %s cannot be built here; give it as --real=%[1]s=PATH", scheduler), opened.Close(ctx))
		}
		return opened, err
	}
}

// NamedReal returns the components that Options.Real names.
func (s *Setup) NamedReal() []string { return s.real.names }

func isFake(opened cluster.Cluster, name string) bool {
	return slices.ContainsFunc(opened.Info().Components, func(c report.Component) bool { return c.Name == name && c.Fake })
}
