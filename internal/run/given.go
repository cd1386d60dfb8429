package run

import (
	"maps"
	"reflect"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// installation is a group of runs that need the same Kueue settings, together with the cluster configuration that has those settings.
type installation struct {
	config cluster.Config
	runs   []scenario.Run
}

// installations groups the runs by the Kueue Configuration in the files that each scenario lists under given.
func installations(setup *Setup, runs []scenario.Run) (all []installation, _ error) {
	for _, run := range runs {
		config, err := configFor(setup, run.Scenario)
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

// configFor returns the cluster configuration for a scenario, with the Kueue settings from the files that the scenario lists under given.
func configFor(setup *Setup, s *scenario.Scenario) (cluster.Config, error) {
	config, o := setup.Config, setup.Options
	if s.KueueConfig == nil {
		return config, nil
	}
	adapt := s.KueueConfig.Install
	if o.NamesCluster() {
		adapt = s.KueueConfig.Expect
	}
	kueue, err := adapt(setup.Profile.Components["kueue"])
	// Keep the configuration unchanged if Kueue is a fake, because a scenario with a Kueue Configuration is then skipped.
	if err != nil || !o.NamesCluster() && !o.Kind && !setup.real.has("kueue") {
		return config, err
	}
	config.Profile.Components = maps.Clone(config.Profile.Components)
	config.Profile.Components["kueue"] = kueue
	resolved, err := catalog.Resolve(setup.unresolved, config.Profile)
	config.Components = resolved.Components
	return config, err
}
