package run

import (
	"context"
	"errors"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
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
		Simulation: cluster.Simulation{Config: s.Config, Seed: o.Seed}, Real: s.real.names, All: s.real.all, Faults: o.Faults, Crashed: o.Crash,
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

// StartKueue starts the local cluster of a check, with real Kueue and other components, on a changed copy of the profile.
func (s *Setup) StartKueue(ctx context.Context, changed profile.Profile, others ...string) (*cluster.LocalCluster, error) {
	local := s.Local()
	local.WritesInBulk = true
	return s.startKueue(ctx, local, changed, others)
}

// StartKueueForReplay is like StartKueue, for a cluster on which months pass.
func (s *Setup) StartKueueForReplay(ctx context.Context, changed profile.Profile, others ...string) (*cluster.LocalCluster, error) {
	local := s.Local()
	local.Lean = true
	return s.startKueue(ctx, local, changed, others)
}

func (s *Setup) startKueue(ctx context.Context, local cluster.Local, changed profile.Profile, others []string) (_ *cluster.LocalCluster, err error) {
	if local.Config, err = catalog.Resolve(s.unresolved, changed); err != nil {
		return nil, err
	}
	local.Run, local.KeepLog = s.Run, s.KeepLog
	opened, err := local.Start(ctx, append([]string{"kueue"}, others...))
	if err == nil && isFake(opened, "kueue") {
		return nil, errors.Join(errors.New("Kueue's program cannot be built here; give it as --real=kueue=PATH"), opened.Close(ctx)) //nolint:staticcheck // It is a name.
	}
	return opened, err
}

func isFake(opened cluster.Cluster, name string) bool {
	return slices.ContainsFunc(opened.Info().Components, func(c report.Component) bool { return c.Name == name && c.Fake })
}
