package run

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// installation is some runs, and the configuration that their clusters are opened with.
type installation struct {
	config cluster.Config
	runs   []scenario.Run
}

// installations splits the runs by the Configuration of Kueue among their given files.
func (p *Plan) installations() (all []installation, _ error) {
	for _, run := range p.runs {
		config, err := p.configFor(run.Scenario)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(all, func(other installation) bool { return sameKueue(other.config, config) })
		if i < 0 {
			i, all = len(all), append(all, installation{config: config})
		}
		all[i].runs = append(all[i].runs, run)
	}
	return all, nil
}

func sameKueue(a, b cluster.Config) bool {
	return reflect.DeepEqual(a.Profile.Components["kueue"].Settings, b.Profile.Components["kueue"].Settings)
}

// configFor returns the plan's configuration, with the settings that a scenario's given files have for Kueue.
func (p *Plan) configFor(s *scenario.Scenario) (cluster.Config, error) {
	config := p.Config
	if s.KueueConfig == nil {
		return config, nil
	}
	adapt := s.KueueConfig.Install
	isExisting := p.flags.onCluster() && !p.flags.Kind
	if isExisting {
		adapt = s.KueueConfig.Expect
	}
	kueue, err := adapt(p.Profile.Components["kueue"])
	// A scenario with a Configuration is skipped where Kueue is a fake.
	if err != nil || !isExisting && !p.flags.Kind && !p.allReal && !slices.Contains(p.real, "kueue") {
		return config, err
	}
	config.Profile.Components = maps.Clone(config.Profile.Components)
	config.Profile.Components["kueue"] = kueue
	resolved, err := catalog.Resolve(p.unresolved, config.Profile)
	config.Components = resolved.Components
	return config, err
}

// useConfig closes the fleet's clusters if their Kueue has other settings, and makes it open the next ones with the configuration.
func (f *fleet) useConfig(ctx context.Context, config cluster.Config) error {
	if sameKueue(f.config, config) {
		return nil
	}
	f.config = config
	switch target := f.target.(type) {
	case cluster.Local:
		target.Config = config
		f.target = target
	case cluster.Kind:
		target.Config = config
		f.target = target
	case cluster.Existing:
		target.Config = config
		f.target = target
	}
	return f.close(ctx)
}
