// Package install installs a component on any cluster, and waits until the component is ready.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// ReleaseAnnotation on a controller's pod names its release, unless that is the current one.
const ReleaseAnnotation = "seatrial.test/release"

// ErrNoDeployment means that a component cannot run in a container, because its manifests have no Deployment.
var ErrNoDeployment = errors.New("its manifests have no Deployment")

// Options describe the cluster that manifests are for.
type Options struct {
	Profile profile.Profile
	// Neighbors are the components that are installed on the same cluster.
	Neighbors []*component.Component
	// Local is set for the local cluster, where a controller needs no image.
	Local bool
	// Kubernetes is the cluster's version, which charts can read. It may be empty.
	Kubernetes string
}

// Render returns the objects that install a release of a component, with the profile's image and settings.
func Render(ctx context.Context, c *component.Component, release profile.Release, options Options) ([]*kube.Object, error) {
	defer progress.Waitingf("reading the manifests of %s", c.Name)()
	isUnderTest := release.IsSameAs(c.Profile.Release)
	// A release that is only a program or an image has no version of its own.
	release.Version = cmp.Or(release.Version, c.Profile.Version)
	objects, err := render(ctx, c, release, options)
	// Another release may lack a Job, as the one before a new migration does.
	if err == nil && isUnderTest {
		err = checkJobs(c, objects)
	}
	if err != nil {
		return nil, c.Errorf("cannot install %s: %w", c.Name, err)
	}
	return objects, nil
}

func render(ctx context.Context, c *component.Component, release profile.Release, options Options) ([]*kube.Object, error) {
	objects, err := cache.Carried([]any{c.Name, c.Profile.Install, release}, func() ([]*kube.Object, error) {
		return remembered(c.Profile.Install, release, func() ([]*kube.Object, error) { return readSource(ctx, c, release, options.Kubernetes) })
	})
	if err != nil {
		return nil, err
	}
	extra, err := c.ExtraObjects(options.Profile, options.Local)
	if err != nil {
		return nil, err
	}
	objects = append(objects, extra...)
	settings := c.InstallSettings(options.Neighbors)
	if len(c.Controllers) > 0 && !slices.ContainsFunc(objects, isDeployment) {
		if !options.Local {
			return nil, ErrNoDeployment
		}
		generated, err := generateDeployments(c)
		if err != nil {
			return nil, err
		}
		objects = append(objects, generated...)
		settings = profile.Merge(c.Defaults(), settings)
	}
	for index, controller := range c.Controllers {
		if isLeftToOperator(c, index, objects) {
			if names := c.SettingsOf(index, settings); len(names) > 0 || controller.Replicas != 0 {
				return nil, NotConfigurable(controller)
			}
			continue
		}
		if objects, err = adaptDeployment(objects, c, index, release, settings); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// adaptDeployment writes the image and the settings into a controller's Deployment.
func adaptDeployment(objects []*kube.Object, c *component.Component, index int, release profile.Release, settings map[string]any) ([]*kube.Object, error) {
	controller := c.Controllers[index]
	object, err := DeploymentIn(objects, controller)
	if err != nil {
		return nil, err
	}
	readConfigMap := func(name string) (*kube.Object, error) {
		i := slices.IndexFunc(objects, func(o *kube.Object) bool { return o.GroupVersionKind() == kube.ConfigMap && o.GetName() == name })
		if i < 0 {
			return nil, fmt.Errorf("the manifests have no ConfigMap %s", name)
		}
		return objects[i], nil
	}
	err = EditDeployment(object, func(deployment *appsv1.Deployment) error {
		deployment.Namespace = controller.Namespace
		if controller.Replicas != 0 {
			deployment.Spec.Replicas = &controller.Replicas
		}
		if image := c.ImageOf(index, release); image != "" {
			// IfNotPresent lets a node use an image that was loaded into it, instead of pulling the image.
			container := MainContainer(&deployment.Spec.Template)
			container.Image, container.ImagePullPolicy = image, corev1.PullIfNotPresent
		}
		config, err := Configure(c, index, &deployment.Spec.Template, settings, readConfigMap)
		if config != nil {
			objects = append(objects, config)
		}
		return err
	})
	return objects, err
}

// isLeftToOperator reports whether the manifests lack a controller's Deployment because another controller creates it.
// It is false for a name that is probably a mistake, such as one without kustomize's prefix.
func isLeftToOperator(c *component.Component, index int, objects []*kube.Object) bool {
	wanted := c.Controllers[index].Deployment
	var unclaimed []string
	hasOperator := false
	for _, object := range lists.Filter(objects, isDeployment) {
		switch name := object.GetName(); {
		case name == wanted:
			return false
		case slices.ContainsFunc(c.Controllers, func(other component.Controller) bool { return other.Deployment == name }):
			hasOperator = true
		default:
			unclaimed = append(unclaimed, name)
		}
	}
	return hasOperator && Lookalike(wanted, unclaimed) == ""
}

// Lookalike returns the name that a Deployment's name was probably meant to be, or "". It differs by a typo, or by a prefix such as kustomize's.
func Lookalike(wanted string, names []string) string {
	if nearest, isTypo := match.Nearest(wanted, names); isTypo {
		return nearest
	}
	return lists.Find(names, func(name string) bool { return strings.HasSuffix(name, "-"+wanted) })
}

// NotConfigurable returns the error for an attempt to configure a controller whose Deployment an operator creates.
func NotConfigurable(controller component.Controller) error {
	return fmt.Errorf("the manifests have no Deployment %q, so it cannot get settings or replicas; configure the operator that creates it", controller.Deployment)
}

func checkJobs(c *component.Component, objects []*kube.Object) error {
	names := lists.Map(jobsAmong(objects, ""), (*kube.Object).GetName)
	for _, job := range c.Jobs {
		if !slices.Contains(names, job.Name) {
			return fmt.Errorf("the manifests have no Job %q; %s", job.Name, yamlfile.Suggest(job.Name, names))
		}
	}
	return nil
}

func isDeployment(object *kube.Object) bool { return object.GroupVersionKind() == kube.Deployment }

// DeploymentIn finds a controller's Deployment among manifests.
func DeploymentIn(objects []*kube.Object, controller component.Controller) (*kube.Object, error) {
	var names []string
	for _, object := range objects {
		switch {
		case !isDeployment(object):
		case object.GetName() != controller.Deployment:
			names = append(names, object.GetName())
		case cmp.Or(object.GetNamespace(), controller.Namespace) != controller.Namespace:
			return nil, fmt.Errorf("its namespace is %s, but the manifests put the Deployment %s into %s", controller.Namespace, object.GetName(), object.GetNamespace())
		default:
			return object, nil
		}
	}
	return nil, fmt.Errorf("the manifests have no Deployment %q; %s", controller.Deployment, yamlfile.Suggest(controller.Deployment, names))
}
