package catalog

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial-k8s/seatrial/internal/fakes/appwrapper"
	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kueue"
	"github.com/seatrial-k8s/seatrial/internal/fakes/mcad"
	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/fakes/yunikorn"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// fakeOf returns the fake for a component, or nil if there is none. The fake's objects include the component's extra manifests.
func fakeOf(c *component.Component, p profile.Profile) (*sim.Model, error) {
	extra, err := c.ExtraObjects(p, false)
	if err != nil {
		return nil, err
	}
	var model *sim.Model
	switch c.Name {
	case "kuberay":
		return withTarget(ray.NewModel(extra), c), checkIngressRule(p)
	case "kueue":
		model = kueue.Model
	case "appwrapper":
		model = appwrapper.Model
	case "yunikorn":
		model = yunikorn.Model
	case "aws":
		model = capi.AWS
	case "azure":
		model = capi.Azure
	case "mcad":
		model, err = mcadFake(p)
	case "kcm":
		model, err = kcmFake(c, p)
	}
	if model == nil {
		return nil, err
	}
	withExtra := withTarget(model, c)
	withExtra.Objects = slices.Concat(model.Objects, extra)
	return withExtra, nil
}

// withTarget returns a copy of a component's fake. When the copy rejects something that it does not model, its error says how to run the real component.
func withTarget(model *sim.Model, c *component.Component) *sim.Model {
	changed := *model
	changed.Real, changed.NeedsCluster = c.Name, len(c.Controllers) == 0
	if !c.CanRun(c.Profile.Release) {
		changed.Real += "=PATH"
	}
	changed.WhenReal = map[string]*sim.Model{}
	for name, other := range model.WhenReal {
		changed.WhenReal[name] = withTarget(other, c)
	}
	return &changed
}

// paramsOf wraps a profile's parameters in an object, so that kube.Field can read them.
func paramsOf(p profile.Profile) *kube.Object { return &kube.Object{Object: p.Params} }

func checkIngressRule(p profile.Profile) error {
	if rule := kube.Field[string](paramsOf(p), "ray", "ingressRule"); !slices.Contains([]string{"lenient", "strict", "none"}, rule) {
		return fmt.Errorf("params.ray.ingressRule is %q; want lenient, strict or none", rule)
	}
	return nil
}

func mcadFake(p profile.Profile) (*sim.Model, error) {
	params := kube.Field[map[string]any](paramsOf(p), "mcad")
	if seconds, _ := params["backoff"].(int64); seconds < 1 {
		return nil, fmt.Errorf("params.mcad.backoff is %v; want a whole number of seconds from 1 up", params["backoff"])
	}
	apis := map[string]schema.GroupVersion{}
	for _, param := range []string{"api", "quotaAPI"} {
		text, _ := params[param].(string)
		api, err := schema.ParseGroupVersion(text)
		if err != nil || api.Group == "" || api.Version == "" {
			return nil, fmt.Errorf("params.mcad.%s is %v; want GROUP/VERSION", param, params[param])
		}
		apis[param] = api
	}
	return mcad.NewModel(apis["api"].WithKind("AppWrapper"), apis["quotaAPI"].WithKind("QuotaSubtree")), nil
}

func kcmFake(c *component.Component, p profile.Profile) (*sim.Model, error) {
	version := kube.Field[string](paramsOf(p), "kcm", "clusterAPI")
	if version != capi.V1beta1 && version != capi.V1beta2 {
		return nil, fmt.Errorf("params.kcm.clusterAPI is %q; want v1beta1 or v1beta2", version)
	}
	if namespace := kube.Field[string](paramsOf(p), "kcm", "namespace"); namespace != c.Profile.Namespace {
		return nil, fmt.Errorf("scenarios read its namespace from params.kcm.namespace, so set that to %s too", c.Profile.Namespace)
	}
	return capi.Manager(version), nil
}
