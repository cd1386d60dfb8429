package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// admitFakes returns an error if a scenario cannot run with these components as fakes, or with fakes of Kubernetes' controllers.
func (c Config) admitFakes(requirements engine.Requirements, fakes []*component.Component, fakeKubernetes bool) error {
	var missing, unfit []*component.Component
	for _, fake := range fakes {
		if tap := requirements.Crash; tap != nil && tap.Component == fake.Name && c.Fakes[fake.Name] != nil {
			if err := refusePart(fake, tap.Deployment); err != nil {
				return err
			}
		}
		if view := requirements.Stale; view != nil && strings.HasPrefix(view.Name+"/", fake.Name+"/") {
			return fmt.Errorf("%s is a fake here, and has no cache that could be stale; run the real one with --real", fake.Name)
		}
		asksForSettings := func(other *component.Component) bool { return other.Configures[fake.Name] != nil }
		if c.Fakes[fake.Name] == nil {
			missing = append(missing, fake)
		} else if requirements.Real || slices.ContainsFunc(c.Components.Named(requirements.Needs...), asksForSettings) {
			unfit = append(unfit, fake)
		}
	}
	advice := hook.Advice(c.realFlags(slices.Concat(missing, unfit)), !requirements.FailsNode)
	switch {
	case len(missing) > 0:
		return hook.Skipf("needs the real %s, which has no fake; %s", missing[0].Name, advice)
	case len(unfit) > 0:
		return hook.Skipf("needs the real %s; %s", unfit[0].Name, advice)
	case fakeKubernetes && requirements.Real:
		return hook.Skipf("needs Kubernetes' real controllers; %s", advice)
	case fakeKubernetes && requirements.FailsNode:
		return &hook.Unmodelled{Fake: "taints", What: "a failed node", Real: "all", LocalOnly: true}
	}
	return nil
}

// admitFakes is like Config.admitFakes, but never suggests the local cluster as a way to get Kubernetes' real controllers.
// The local cluster uses fakes of those controllers only when the real programs could not be installed.
func (l Local) admitFakes(requirements engine.Requirements, fakes []*component.Component, fakeKubernetes bool) error {
	const lacking = "needs Kubernetes' real controllers, which could not be installed on this machine; "
	switch {
	case fakeKubernetes && requirements.FailsNode:
		return hook.Skip(lacking + "a node can fail only on the local cluster of a machine that has them")
	case fakeKubernetes && requirements.Real:
		return hook.Skip(lacking + hook.Advice("", true))
	}
	return l.Config.admitFakes(requirements, fakes, false)
}

// realFlags returns the flags that run all these components' real programs, or "" if one of them cannot run as a process.
func (c Config) realFlags(components []*component.Component) string {
	var flags []string
	for _, each := range components {
		switch {
		case len(each.Controllers) == 0 && c.Fakes[each.Name] != nil:
			return ""
		case len(each.Controllers) > 0 && !each.CanRun(each.Profile.Release):
			flags = append(flags, "--real="+each.Name+"=PATH")
		}
	}
	if len(flags) < len(components) || len(components) == 0 {
		flags = slices.Insert(flags, 0, "--real=all")
	}
	return strings.Join(flags, " ")
}

func (c Config) describeFakes(components []*component.Component) (described []report.Component) {
	for _, each := range components {
		if model := c.Fakes[each.Name]; model != nil {
			described = append(described, report.Component{Name: each.Name, Version: "modelled on " + model.ComparedWith, Fake: true, Settings: each.Profile.Settings})
		}
	}
	return described
}

// addFakes installs the suite's CRDs and the fakes' objects, and serves the fakes' webhooks. It returns the version of Kubernetes.
func (c Config) addFakes(ctx context.Context, plane *ControlPlane, components []*component.Component, core []*sim.Model) (string, error) {
	// Request the schema in the background, because the server builds it on first use and that takes time.
	go func() { _, _ = plane.Client.Schema(ctx, kube.Job) }()
	version, err := plane.Client.Discovery().ServerVersion()
	if err != nil {
		return "", err
	}
	ctx, cancel := clock.WithTimeout(ctx, c.Profile.Timeouts.Install.Time())
	defer cancel()
	models := slices.Concat(c.fakesOf(components), core)
	objects, err := crdsOf(models...)
	if err != nil {
		return "", err
	}
	objects = slices.Concat(objects, lists.FlatMap(models, func(model *sim.Model) []*kube.Object { return model.Objects }), c.CRDs)
	if err := install.Apply(ctx, plane.Client, metav1.NamespaceDefault, objects); err != nil {
		return "", err
	}
	if err := backdateCRDs(ctx, plane.Client, objects); err != nil {
		return "", err
	}
	if err := plane.serveWebhooks(ctx, models); err != nil {
		return "", err
	}
	return version.GitVersion, install.WaitForPolicies(ctx, plane.Client, objects)
}

func (p *ControlPlane) serveWebhooks(ctx context.Context, models []*sim.Model) error {
	if p.server != nil {
		p.server.Close()
	}
	// Any user of the machine can connect to the port, and the API server sends no credentials to a conversion
	// webhook. So all paths begin with a secret.
	secret := "/" + rand.Text()
	p.server = httptest.NewUnstartedServer(http.StripPrefix(secret, p.webhooks))
	caBundle := kube.StartTLS(p.server)
	return p.webhooks.Register(ctx, p.Client, models, p.server.URL+secret, caBundle)
}

// startFakes starts the fakes of Kubernetes, and those of the components with the profile's settings.
func (c Config) startFakes(ctx context.Context, loop *sim.Loop, components []*component.Component, core []*sim.Model) (map[string]*fakeController, error) {
	for _, model := range core {
		if err := loop.Start(ctx, model.Name, nil); err != nil {
			return nil, err
		}
	}
	controllers := map[string]*fakeController{}
	for _, each := range components {
		controllers[each.Name] = &fakeController{loop: loop, component: each, model: c.Fakes[each.Name]}
		if err := controllers[each.Name].Start(ctx, "", nil); err != nil {
			return nil, err
		}
	}
	return controllers, nil
}

func fakesLog(loop *sim.Loop) map[string][]byte {
	return map[string][]byte{"fakes.log": []byte(strings.Join(loop.Log(), "\n"))}
}

// fakeController starts and stops a fake. Both take effect immediately.
type fakeController struct {
	loop      *sim.Loop
	component *component.Component
	model     *sim.Model
}

// Start starts the fake. It ignores the release setting, because a fake is the same for all releases.
func (c *fakeController) Start(ctx context.Context, _ string, given map[string]any) error {
	settings := profile.Merge(c.component.Profile.Settings, given)
	delete(settings, scenario.ReleaseSetting)
	if err := c.model.CheckSettings(settings); err != nil {
		return err
	}
	return c.loop.Start(ctx, c.component.Name, profile.Merge(c.component.Defaults(), settings))
}

func (c *fakeController) Stop(_ context.Context, only string, _ bool) error {
	if err := refusePart(c.component, only); err != nil {
		return err
	}
	c.loop.Stop(c.component.Name)
	return nil
}

func (c *fakeController) Restore(ctx context.Context) error { return c.Start(ctx, "", nil) }

func (*fakeController) WaitForStart(context.Context, string) error { return nil }

func (*fakeController) WaitForStop(context.Context, string) error { return nil }

func (c *fakeController) SetReplicas(_ string, replicas int32) error {
	if replicas > 1 {
		return &hook.Unmodelled{Fake: c.component.Name, What: "replicas", Real: c.component.Name}
	}
	return nil
}

func (c *fakeController) DeleteLeader(context.Context, string, bool) (func(context.Context) error, error) {
	return nil, &hook.Unmodelled{Fake: c.component.Name, What: "leader election", Real: c.component.Name}
}

// refusePart refuses to stop one of several controllers of a fake, because a fake does the work of all.
func refusePart(c *component.Component, only string) error {
	if only != "" && len(c.Controllers) > 1 {
		return &hook.Unmodelled{Fake: c.Name, What: "the controller " + only + " apart from the others", Real: c.Name}
	}
	return nil
}
