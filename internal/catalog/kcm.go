package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/catalog/provision"
	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

const (
	kcm       = "kcm"
	kcmSystem = "kcm-system"
)

func init() {
	var providers []any
	for _, name := range capi.Providers {
		providers = append(providers, name)
	}
	register(5, &component.Component{
		Name:       kcm,
		Profile:    profile.Component{Release: profile.Release{Version: "1.11.0"}, Namespace: kcmSystem, Deployment: "kcm-controller-manager"},
		Params:     map[string]any{kcm: map[string]any{"clusterAPI": capi.V1beta2, "providers": providers, "namespace": kcmSystem}},
		Adapt:      adaptKCM,
		Model:      capi.Manager(capi.V1beta2),
		APIs:       []kube.Kind{capi.ClusterDeployment},
		Works:      kcmWorks,
		Prepare:    prepareKCM,
		Dismantle:  removeClusters,
		Validators: clusterValidators(),
	})
}

func clusterValidators() map[string]hook.Validator {
	clusters := provision.New()
	return map[string]hook.Validator{
		"controllers-ready":         controllersReady,
		"cluster-created":           clusters.ClusterCreated,
		"cluster-deleted":           clusters.ClusterDeleted,
		"mark-infrastructure-ready": clusters.MarkInfrastructureReady,
	}
}

// provisioningParams gives access to a profile's parameters through kube.Field.
func provisioningParams(p profile.Profile) *kube.Object { return &kube.Object{Object: p.Params} }

func adaptKCM(c *component.Component, p profile.Profile) error {
	version := kube.Field[string](provisioningParams(p), kcm, "clusterAPI")
	if version != capi.V1beta1 && version != capi.V1beta2 {
		return fmt.Errorf("params.kcm.clusterAPI is %q; want v1beta1 or v1beta2", version)
	}
	if namespace := kube.Field[string](provisioningParams(p), kcm, "namespace"); namespace != c.Profile.Namespace {
		return fmt.Errorf("scenarios read its namespace from params.kcm.namespace, so set that to %s too", c.Profile.Namespace)
	}
	// Each run gets validators with a memory of their own.
	c.Model, c.Validators = capi.Manager(version), clusterValidators()
	byCondition := func(object *kube.Object) map[string]any {
		return map[string]any{"state": firstCondition(object, "Pending", "Ready")}
	}
	byPhase := func(object *kube.Object) map[string]any {
		return map[string]any{"state": kube.Field[string](object, "status", "phase")}
	}
	byFlag := func(flag string) func(*kube.Object) map[string]any {
		return func(object *kube.Object) map[string]any {
			return map[string]any{flag: kube.Field[bool](object, "status", flag)}
		}
	}
	c.Summaries = []component.Summary{
		{Kind: capi.ClusterTemplate, Settled: byFlag("valid")},
		{Kind: capi.Credential, Settled: byFlag("ready")},
		{Kind: capi.Region, Settled: byCondition},
		{Kind: capi.ClusterDeployment, Settled: byCondition},
		{Kind: capi.ClusterAPI(version, "Cluster"), Settled: byPhase},
		{Kind: capi.ClusterAPI(version, "Machine"), Settled: func(machine *kube.Object) map[string]any {
			return profile.Merge(byPhase(machine), map[string]any{"name": kube.Field[string](machine, "spec", "clusterName") + "-*"})
		}},
	}
	return nil
}

// kcmWorks waits for the providers too, which the manager installs by itself.
func kcmWorks(ctx context.Context, probe component.Probe) error {
	management, err := probe.Client.Get(ctx, capi.ClusterDeployment.GroupVersion().WithKind("Management"), "", kcm)
	if err == nil && !match.Condition(management.Object, "Ready") {
		err = errors.New("the Management kcm is not ready")
	}
	return err
}

func kcmNamespace(scene *hook.Scene) string {
	if scene.Faked(kcm) {
		return capi.SystemNamespace(scene.Namespace)
	}
	return scene.Profile.Components[kcm].Namespace
}

func controllersReady(ctx context.Context, scene *hook.Scene) error {
	wanted := provision.Controllers{Namespace: kcmNamespace(scene), Manager: "app.kubernetes.io/name=kcm"}
	for _, name := range kube.Field[[]any](provisioningParams(scene.Profile), kcm, "providers") {
		wanted.Providers = append(wanted.Providers, fmt.Sprint(name))
	}
	return provision.ControllersReady(ctx, scene, wanted)
}

func prepareKCM(ctx context.Context, scene *hook.Scene) error {
	if !scene.Faked(kcm) {
		return nil
	}
	// Like a world's nodes, it goes with the control plane.
	system := kube.NewObject(kube.Namespace, "", kcmNamespace(scene))
	system.SetLabels(scene.Labels)
	_, err := scene.Client.Create(ctx, system)
	return err
}

// removeClusters comes before the namespace is deleted, because a cluster needs its Credential and its host until it is gone.
// Each round removes what nothing else depends on.
func removeClusters(ctx context.Context, scene *hook.Scene) error {
	const limit = 20 * time.Minute
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deployments := kube.Scope{Kind: capi.ClusterDeployment, Namespace: scene.Namespace}
	credentials := kube.Scope{Kind: capi.Credential, Namespace: scene.Namespace}
	regions := kube.Scope{Kind: capi.Region, Labels: kube.ScenarioLabel + "=" + scene.ID}
	all, err := scene.Client.List(ctx, credentials)
	if err != nil {
		return err
	}
	regional := map[string]bool{}
	for _, credential := range all {
		regional[credential.GetName()] = kube.Field[string](credential, "spec", "region") != ""
	}
	remove := func(scope kube.Scope, keep func(*kube.Object) bool) error {
		list := func() ([]*kube.Object, error) {
			found, err := scene.Client.List(ctx, scope)
			return slices.DeleteFunc(found, keep), err
		}
		doomed, err := list()
		for _, object := range doomed {
			err = errors.Join(err, scene.Client.Delete(ctx, object))
		}
		if err != nil || len(doomed) == 0 {
			return err
		}
		return scene.Wait(ctx, limit, func() (string, error) {
			left, err := list()
			if len(left) > 0 {
				return kube.Describe(left[0]) + " is still there", err
			}
			return "", err
		})
	}
	none := func(*kube.Object) bool { return false }
	return errors.Join(
		remove(deployments, func(d *kube.Object) bool { return !regional[kube.Field[string](d, "spec", "credential")] }),
		remove(credentials, func(c *kube.Object) bool { return !regional[c.GetName()] }),
		remove(regions, none),
		remove(deployments, none),
	)
}
