package cluster

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// installation has the manifests of a component that the run installs itself.
type installation struct {
	component *component.Component
	options   install.Options
	// current are the objects of the release under test.
	current []*kube.Object
	// apiServices are that release's APIServices, which the local cluster leaves out of current.
	// It installs one only while it is needed, because one without a server breaks discovery and the deletion of namespaces.
	apiServices []*kube.Object
}

func (m *installation) load(ctx context.Context) (err error) {
	m.current, m.apiServices, err = m.render(ctx, m.component.Profile.Release)
	return err
}

func (m *installation) render(ctx context.Context, release profile.Release) (objects, apiServices []*kube.Object, err error) {
	if objects, err = install.Render(ctx, m.component, release, m.options); err != nil {
		return nil, nil, err
	}
	if !m.options.Local {
		replicated := lists.Filter(m.component.Controllers, func(c component.Controller) bool { return c.Replicas != 0 })
		return objects, nil, shrinkForKind(m.component.Profile.Install, objects, replicated...)
	}
	objects, err = driver.Localize(m.component, objects)
	isAPIService := func(object *kube.Object) bool { return object.GroupVersionKind() == kube.APIService }
	apiServices = lists.Filter(objects, isAPIService)
	return slices.DeleteFunc(objects, isAPIService), apiServices, err
}

func (m *installation) settings() map[string]any {
	return m.component.InstallSettings(m.options.Neighbors)
}

// install applies a component's manifests, and waits until its Deployments are rolled out and it is ready.
func (c Config) install(ctx context.Context, client *kube.Client, m *installation) error {
	ctx, cancel := clock.WithTimeout(ctx, c.Profile.Timeouts.Install.Time())
	defer cancel()
	name, namespace := m.component.Name, m.component.Profile.Namespace
	progress.Say("installing %s %s", name, m.component.Profile.Version)
	defer progress.Waitingf("waiting until %s is ready", name)()
	for _, phase := range []func() error{
		func() error { return install.Apply(ctx, client, namespace, m.current) },
		func() error { return install.WaitForJobs(ctx, client, m.component, m.current) },
		func() error { return install.WaitForRollouts(ctx, client, namespace, m.current) },
		func() error { return m.waitForOperands(ctx, client, c.Run) },
		func() error { return install.WaitForPolicies(ctx, client, m.current) },
		func() error { return c.waitUntilReady(ctx, client, m.component) },
	} {
		if err := phase(); err != nil {
			return fmt.Errorf("installing %s: %w", name, err)
		}
	}
	return nil
}

// checkReleases skips a scenario that starts a release which is not available, or which is the same as the one under test.
func checkReleases(needs []*component.Component, requirements engine.Requirements, key string, available func(*component.Component, profile.Release) bool) error {
	for _, c := range needs {
		for _, name := range requirements.Releases[c.Name] {
			release, err := c.Profile.ReleaseNamed(name)
			switch {
			case name == profile.CurrentRelease:
			case err != nil || !available(c, release):
				return hook.Skipf("needs another release of %s: set components.%[1]s.releases.%s.%s in the profile", c.Name, name, key)
			case release.IsSameAs(c.Profile.Release):
				return hook.Skipf("needs another release of %s: components.%[1]s.releases.%s is the one under test", c.Name, name)
			}
		}
	}
	return nil
}

// maxKindRequests is the most that a container of a component requests on KinD.
var maxKindRequests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("128Mi")}

// shrinkForKind lowers the requests of a component's Deployments. They are sized for production, and together
// would leave a small machine no room for the scenarios' pods. Limits stay, so a controller can use as much as before.
//
// Deployments from a released module are also scaled to one replica. The user's own manifests and chart values keep their
// replica counts, because a scenario may depend on them. So do the replicated controllers, whose count the component gives.
func shrinkForKind(from profile.Source, objects []*kube.Object, replicated ...component.Controller) error {
	released := from.Module != "" && from.Kustomization == nil && len(from.Values) == 0
	for _, object := range objects {
		if object.GroupVersionKind() != kube.Deployment {
			continue
		}
		err := install.EditDeployment(object, func(deployment *appsv1.Deployment) error {
			isReplicated := slices.ContainsFunc(replicated, func(c component.Controller) bool { return c.Deployment == deployment.Name })
			if replicas := deployment.Spec.Replicas; released && !isReplicated && replicas != nil {
				*replicas = min(*replicas, 1)
			}
			for _, container := range install.Containers(&deployment.Spec.Template.Spec) {
				capRequests(&container.Resources)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func capRequests(resources *corev1.ResourceRequirements) {
	for name, most := range maxKindRequests {
		request, isSet := resources.Requests[name]
		if !isSet {
			// If no request is set, Kubernetes defaults it to the limit.
			request = resources.Limits[name]
		}
		if request.Cmp(most) <= 0 {
			continue
		}
		if resources.Requests == nil {
			resources.Requests = corev1.ResourceList{}
		}
		resources.Requests[name] = most
	}
}
