package cluster

import (
	"context"
	"maps"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func isCurrent(release string) bool { return release == "" || release == profile.CurrentRelease }

// applyRelease installs a release's CRDs, RBAC, webhooks and configuration, and returns its manifests.
// It does nothing for a component that the run has not installed, where only the image can change.
func (d *deploymentController) applyRelease(ctx context.Context, name string) ([]*kube.Object, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.installation == nil || isCurrent(name) && isCurrent(d.release) {
		return nil, nil
	}
	objects := d.installation.current
	if !isCurrent(name) {
		release, err := d.component.Profile.ReleaseNamed(name)
		if err != nil {
			return nil, err
		}
		if err := d.component.CheckManifests(name, release); err != nil {
			return nil, err
		}
		if objects, _, err = d.installation.render(ctx, release); err != nil {
			return nil, err
		}
	}
	if name == d.release {
		return objects, nil
	}
	d.release = name
	if d.host != nil {
		d.host.SetMode(d.component.Name, func(mode *driver.Mode) { mode.Release = name })
		d.host.ExpectJobs(objects)
	}
	others := slices.DeleteFunc(slices.Clone(objects), func(o *kube.Object) bool { return o.GroupVersionKind() == kube.Deployment })
	if err := install.RemoveJobs(ctx, d.client, d.component.Profile.Namespace, others); err != nil {
		return nil, err
	}
	return objects, install.Apply(ctx, d.client, d.component.Profile.Namespace, others)
}

// deploymentToStart returns a controller's Deployment in a release, with the scenario's own changes on top.
// A release other than the current one keeps its image, because the step has asked for that program.
func (d *deploymentController) deploymentToStart(index int, original *appsv1.Deployment, release string, objects []*kube.Object) (*appsv1.Deployment, error) {
	template, err := d.templateOf(index, original, release, objects)
	if err != nil {
		return nil, err
	}
	released := original.DeepCopy()
	released.Spec.Template = *template
	edited, err := d.withEdits(index, released)
	if err != nil || isCurrent(release) || d.installation.isOperand(index) {
		return edited, err
	}
	main, containers := install.MainContainer(template), edited.Spec.Template.Spec.Containers
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == main.Name }); i >= 0 {
		containers[i].Image = main.Image
	}
	metav1.SetMetaDataAnnotation(&edited.Spec.Template.ObjectMeta, install.ReleaseAnnotation, release)
	return edited, nil
}

// templateOf returns a controller's pod template in a release. The objects are that release's manifests, if they are known.
func (d *deploymentController) templateOf(index int, original *appsv1.Deployment, name string, objects []*kube.Object) (*corev1.PodTemplateSpec, error) {
	template := original.Spec.Template.DeepCopy()
	if isCurrent(name) || d.installation.isOperand(index) {
		return template, nil
	}
	release, err := d.component.Profile.ReleaseNamed(name)
	if err != nil {
		return nil, err
	}
	if objects != nil {
		object, err := install.DeploymentIn(objects, d.component.Controllers[index])
		if err != nil {
			return nil, err
		}
		deployment, err := kube.Typed[appsv1.Deployment](object)
		if err != nil {
			return nil, err
		}
		// Keep the original labels, because a Deployment's selector is immutable.
		template.Spec, template.Annotations = deployment.Spec.Template.Spec, deployment.Spec.Template.Annotations
	}
	if image := d.component.ImageOf(index, release); image != "" {
		install.MainContainer(template).Image = image
	}
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, install.ReleaseAnnotation, name)
	return template, nil
}

func (d *deploymentController) configMaps(ctx context.Context, index int) func(name string) (*kube.Object, error) {
	return func(name string) (*kube.Object, error) {
		return d.client.Get(ctx, kube.ConfigMap, d.component.Controllers[index].Namespace, name)
	}
}

// configure writes settings into a pod template, and creates the ConfigMap that holds them. The ConfigMap has the run's label, so a sweep can find it.
func (d *deploymentController) configure(ctx context.Context, index int, template *corev1.PodTemplateSpec, settings map[string]any) error {
	if d.installation.isOperand(index) && len(d.component.SettingsOf(index, settings)) > 0 {
		return install.NotConfigurable(d.component.Controllers[index])
	}
	copied, err := install.Configure(d.component, index, template, settings, d.configMaps(ctx, index))
	if copied == nil {
		return err
	}
	copied.SetLabels(map[string]string{kube.RunLabel: d.config.Run})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.copies = append(d.copies, copied)
	// The name includes a hash of the content, so an existing ConfigMap with this name is identical.
	_, err = d.client.Create(ctx, copied)
	return ctrlclient.IgnoreAlreadyExists(err)
}

func (d *deploymentController) removeCopies(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	copies := d.copies
	d.copies = nil
	return d.client.Remove(ctx, copies...)
}

// checkSettings skips the scenario if a preinstalled component lacks a setting that the run would have set when installing it.
func (d *deploymentController) checkSettings(ctx context.Context, settings map[string]any) error {
	return d.each(ctx, "", func(index int, found *appsv1.Deployment) error {
		for _, name := range d.component.SettingsOf(index, settings) {
			wanted := found.Spec.Template.DeepCopy()
			copied, err := install.Configure(d.component, index, wanted, map[string]any{name: settings[name]}, d.configMaps(ctx, index))
			if err != nil {
				return err
			}
			has, wants := install.MainContainer(&found.Spec.Template), install.MainContainer(wanted)
			hasArgs := sets.New(slices.Concat(has.Command, has.Args)...).HasAll(wants.Args...)
			if copied != nil || !hasArgs || !reflect.DeepEqual(has.Env, wants.Env) {
				return hook.Skipf("needs %s with the setting %s: %v, which the cluster's does not have", d.component.Name, name, settings[name])
			}
		}
		return nil
	})
}

// requireItems skips the scenario if a list in the component's configuration lacks an item. needed maps each setting's name to its required items.
// If the configuration cannot be read, for example because the user lacks permission, the scenario runs anyway.
func (d *deploymentController) requireItems(ctx context.Context, needed map[string][]any) error {
	if len(needed) == 0 {
		return nil
	}
	return d.each(ctx, "", func(index int, found *appsv1.Deployment) error {
		config, err := install.ReadConfig(d.component.Controllers[index], &found.Spec.Template, d.configMaps(ctx, index))
		if err != nil {
			return nil //nolint:nilerr // See above.
		}
		for _, name := range slices.Sorted(maps.Keys(needed)) {
			if missing := d.component.MissingItems(index, config, name, needed[name]); len(missing) > 0 {
				return hook.Skipf("needs %s with the setting %s: %v, which the cluster's does not have", d.component.Name, name, missing)
			}
		}
		return nil
	})
}
