package catalog

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/fakes/appwrapper"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func init() {
	const module = "github.com/project-codeflare/appwrapper"
	register(1, &component.Component{
		Name: "appwrapper",
		// Both define appwrappers.workload.codeflare.dev.
		Conflicts: []string{"mcad"},
		Profile: profile.Component{
			Release:   profile.Release{Version: "v1.2.3", Image: "quay.io/ibm/appwrapper"},
			Namespace: "appwrapper-system", Deployment: "appwrapper-controller-manager",
			Install: profile.Source{Module: module, Kustomize: "config/default"},
		},
		Model: appwrapper.Model,
		// Its webhook server takes port 9443 of every interface, and has no setting for that.
		Process: &component.Process{Package: module + "/cmd", WithoutWebhooks: true, Adapt: adaptAppWrapper},
		APIs:    []kube.Kind{appwrapper.Kind},
		Works:   appWrapperWorks,
		Summaries: []component.Summary{{Kind: appwrapper.Kind, Settled: func(wrapper *kube.Object) map[string]any {
			return map[string]any{"state": cmp.Or(kube.Field[string](wrapper, "status", "phase"), "Pending")}
		}}},
	})
}

// adaptAppWrapper gives the controller a ConfigMap of its own, since it reads its settings from the API server.
func adaptAppWrapper(life context.Context, launch *component.Launch) error {
	off := map[string]any{"bindAddress": "0"}
	settings, err := json.Marshal(map[string]any{"webhooksEnabled": false, "controllerManager": map[string]any{"health": off, "metrics": off}})
	if err != nil {
		return err
	}
	config := kube.NewObject(kube.KindOf("v1", "ConfigMap"), launch.Profile.Components["appwrapper"].Namespace, "seatrial-process")
	config.Object["data"] = map[string]any{"config.yaml": string(settings)}
	launch.Env["NAMESPACE"] = config.GetNamespace()
	launch.Args = append(launch.Args, "--config="+config.GetName())
	return install.Apply(life, launch.Client, "", []*kube.Object{config})
}

// appWrapperWorks has the controller give a phase to a suspended AppWrapper, which creates nothing.
func appWrapperWorks(ctx context.Context, probe component.Probe) error {
	canary := kube.NewObject(appwrapper.Kind, probe.Namespace, component.CanaryName())
	pod := kube.NewObject(kube.Pod, "", canary.GetName())
	pod.Object["spec"] = canaryPodSpec(probe)
	canary.Object["spec"] = map[string]any{"suspend": true, "components": []any{map[string]any{"template": pod.Object}}}
	return probe.TryStatus(ctx, canary, "phase")
}
