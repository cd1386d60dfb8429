// Package catalog holds the built-in components, and attaches the fakes and the Go hooks to components by name.
package catalog

import (
	"context"
	"embed"
	"fmt"
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/fixtures"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/provision"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

//go:embed kubernetes/component.yaml
var kubernetesFS embed.FS

// RunPodsProfile is the default profile for --run-pods. It has the pods' environments, and the parameters that suit them.
//
//go:embed run-pods.yaml
var RunPodsProfile string

// BuiltIn loads the components of the built-in scenarios.
func BuiltIn() (component.Set, error) {
	core, err := component.LoadAll(scenario.Root{FS: kubernetesFS, Shown: "catalog"})
	if err != nil {
		return component.Set{}, err
	}
	components, err := component.LoadAll(scenario.Root{FS: fixtures.FS, Shown: "fixtures"})
	return component.Set{Kubernetes: core[0]}.With(components...), err
}

// Hooks returns the Go code that a component.yaml can name, for one run.
func Hooks() hook.Registry {
	hooks := provision.Hooks()
	hooks["ray-dashboard"] = hook.Hook{
		Launch:     standInForRay,
		Variables:  []string{"HTTP_PROXY"},
		Validators: map[string]hook.Validator{"sdk-can-look": sdkCanLook, "sdk-takes-down": sdkTakesDown},
	}
	hooks["yunikorn-canary"] = hook.Hook{Ready: yuniKornIsReady}
	return hooks
}

// standInForRay fakes the programs in Ray's pods that KubeRay depends on. It does nothing if the pods really run.
func standInForRay(ctx context.Context, launch hook.Launch) (map[string]string, error) {
	if launch.RunsPods {
		return nil, nil
	}
	go ray.EndRedisCleanups(ctx, launch.Client)
	proxy, err := ray.ServeDashboard(ctx, launch.Client, launch.Refuse)
	return map[string]string{"HTTP_PROXY": proxy}, err
}

// Resolve adapts components to a profile, and gives each its fake.
func Resolve(set component.Set, p profile.Profile) (cluster.Config, error) {
	config := cluster.Config{Profile: p, Hooks: Hooks(), Fakes: map[string]*sim.Model{}}
	var err error
	if config.Components, err = set.Resolve(p, slices.Sorted(maps.Keys(config.Hooks))); err != nil {
		return config, err
	}
	for _, c := range config.Components.Components {
		model, err := fakeOf(c, p)
		if err != nil {
			return config, fmt.Errorf("the profile's settings for %s: %w", c.Name, err)
		}
		if model == nil {
			continue
		}
		config.Fakes[c.Name] = model
		c.FakeKinds = append(c.FakeKinds, lists.Map(model.Kinds, func(custom sim.CustomKind) kube.Kind { return custom.Kind })...)
	}
	return config, nil
}
