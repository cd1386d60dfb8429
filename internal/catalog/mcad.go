package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/fakes/mcad"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func init() {
	c := &component.Component{
		Name: "mcad",
		Profile: profile.Component{
			Release: profile.Release{Version: "v1.40.0"}, Namespace: "kube-system", Deployment: "mcad-controller",
			Releases: map[string]profile.Release{"previous": {Version: "v1.36.0"}},
		},
		Params: map[string]any{"mcad": map[string]any{"api": mcad.APIVersion, "quotaAPI": mcad.QuotaAPIVersion, "backoff": int64(2)}},
		Adapt:  adaptMCADToProfile,

		Settings:  map[string]any{mcad.QuotaSetting: false, mcad.PreemptionSetting: false, mcad.BackoffSetting: int64(20)},
		Configure: configureMCAD,
		Ledger:    true,
		Process:   &component.Process{Adapt: adaptMCADLaunch},
	}
	setMCADKinds(c, kube.KindOf(mcad.APIVersion, "AppWrapper"), kube.KindOf(mcad.QuotaAPIVersion, "QuotaSubtree"))
	register(2, c)
}

func adaptMCADToProfile(c *component.Component, p profile.Profile) error {
	params, _ := p.Params["mcad"].(map[string]any)
	if seconds, _ := params["backoff"].(int64); seconds < 1 {
		return fmt.Errorf("params.mcad.backoff is %v; want a whole number of seconds from 1 up", params["backoff"])
	}
	kindIn := func(param, name string) (kube.Kind, error) {
		text, _ := params[param].(string)
		api, err := schema.ParseGroupVersion(text)
		if err != nil || api.Group == "" || api.Version == "" {
			return kube.Kind{}, fmt.Errorf("params.mcad.%s is %v; want GROUP/VERSION", param, params[param])
		}
		return api.WithKind(name), nil
	}
	wrapper, wrapperErr := kindIn("api", "AppWrapper")
	subtree, subtreeErr := kindIn("quotaAPI", "QuotaSubtree")
	setMCADKinds(c, wrapper, subtree)
	return errors.Join(wrapperErr, subtreeErr)
}

func setMCADKinds(c *component.Component, wrapper, subtree kube.Kind) {
	c.Model, c.APIs = mcad.NewModel(wrapper, subtree), []kube.Kind{wrapper, subtree}
	c.Works = func(ctx context.Context, probe component.Probe) error { return mcadWorks(ctx, probe, wrapper) }
	c.Summaries = []component.Summary{{Kind: wrapper, Settled: func(aw *kube.Object) map[string]any {
		return map[string]any{"state": kube.Field[string](aw, "status", "state")}
	}}}
}

func configureMCAD(container *corev1.Container, settings map[string]any) {
	for _, option := range []struct{ setting, variable, flag string }{
		{mcad.QuotaSetting, "QUOTA_ENABLED", "quotaEnabled"},
		{mcad.PreemptionSetting, "PREEMPTION", "preemption"},
		{mcad.BackoffSetting, "BACKOFFTIME", "backofftime"},
	} {
		value, given := settings[option.setting]
		if !given {
			continue
		}
		component.SetEnv(container, option.variable, fmt.Sprint(value))
		// A flag wins over the variable, and a later flag over an earlier one.
		if slices.ContainsFunc(slices.Concat(container.Command, container.Args), func(arg string) bool {
			name, _, _ := strings.Cut(arg, "=")
			return name == "-"+option.flag || name == "--"+option.flag
		}) {
			container.Args = append(container.Args, fmt.Sprintf("--%s=%v", option.flag, value))
		}
	}
}

func adaptMCADLaunch(_ context.Context, launch *component.Launch) error {
	launch.Args = append(launch.Args, "--kubeconfig="+launch.Kubeconfig, fmt.Sprintf("--healthProbeListenAddr=127.0.0.1:%d", launch.FreePort()))
	return nil
}

// mcadWorks creates an AppWrapper that wraps nothing, and waits for its state. MCAD's one worker starts
// once the ledger is loaded and takes AppWrappers in order, so by then it has tried all older ones.
func mcadWorks(ctx context.Context, probe component.Probe, wrapper kube.Kind) error {
	canary := kube.NewObject(wrapper, probe.Namespace, component.CanaryName())
	canary.Object["spec"] = map[string]any{"resources": map[string]any{}}
	return probe.TryStatus(ctx, canary, "state")
}
