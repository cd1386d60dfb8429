package driver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// webhookPortsAnnotation on a controller's pod lists the ports that its webhooks are called on.
const webhookPortsAnnotation = "seatrial.test/webhook-ports"

// Localize adapts a component's manifests to the local cluster, where a Host runs the controllers as processes.
func Localize(c *component.Component, objects []*kube.Object) ([]*kube.Object, error) {
	objects = slices.DeleteFunc(objects, func(object *kube.Object) bool { return isOmitted(c, object) })
	objects, err := issueCertificates(objects)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		exemptControllers(object)
		if err := localizeJob(c, object); err != nil {
			return nil, fmt.Errorf("%s: %w", kube.Describe(object), err)
		}
		if object.GroupVersionKind() != kube.Deployment {
			continue
		}
		if err := install.EditDeployment(object, func(d *appsv1.Deployment) error { return localizeDeployment(c, d, objects) }); err != nil {
			return nil, fmt.Errorf("%s: %w", kube.Describe(object), err)
		}
	}
	return objects, nil
}

// isOmitted reports whether a controller's local leaves out an object.
func isOmitted(c *component.Component, object *kube.Object) bool {
	return slices.ContainsFunc(c.Controllers, func(controller component.Controller) bool {
		return controller.Local != nil && slices.Contains(controller.Local.Omit, object.GetKind())
	})
}

// exemptControllers changes a webhook configuration, so that its webhooks do not apply to the controllers' own Deployments and pods.
// This lets each component start and stop whether or not another component is running.
func exemptControllers(configuration *kube.Object) {
	for _, webhook := range kube.Entries(configuration, "webhooks") {
		selector := kube.Part(webhook, "objectSelector")
		expressions := append(kube.Field[[]any](selector, "matchExpressions"), map[string]any{"key": kube.ControllerLabel, "operator": "DoesNotExist"})
		webhook.Object["objectSelector"] = profile.Merge(selector.Object, map[string]any{"matchExpressions": expressions})
	}
}

// bindToHost puts a pod on the host's node, where it takes no capacity from the scenarios.
func bindToHost(pod *corev1.PodSpec) {
	pod.NodeName, pod.NodeSelector, pod.Affinity = NodeName, nil, nil
	for _, container := range install.Containers(pod) {
		container.Resources = corev1.ResourceRequirements{}
	}
}

// localizeJob gives a Job to the host, if the component lists it. It ignores any other object.
func localizeJob(c *component.Component, object *kube.Object) error {
	index := slices.IndexFunc(c.Jobs, func(job component.InstallJob) bool { return job.Name == object.GetName() })
	if object.GroupVersionKind() != kube.Job || index < 0 {
		return nil
	}
	job, err := kube.Typed[batchv1.Job](object)
	if err != nil {
		return err
	}
	label := map[string]string{kube.ControllerLabel: controllerID(c, len(c.Controllers)+index)}
	kube.AddLabels(job, label)
	kube.AddLabels(&job.Spec.Template, label)
	bindToHost(&job.Spec.Template.Spec)
	localized, err := kube.Untyped(kube.Job, job)
	object.Object = localized.Object
	return err
}

// localizeDeployment binds a Deployment to the host's node. It gets one replica, unless the component asks for more.
// If the Deployment is not one of the component's controllers, its pod is only simulated.
func localizeDeployment(c *component.Component, deployment *appsv1.Deployment, objects []*kube.Object) error {
	template := &deployment.Spec.Template
	deployment.Spec.Replicas = new(int32(1))
	bindToHost(&template.Spec)
	if index := slices.IndexFunc(c.Controllers, func(controller component.Controller) bool { return controller.Deployment == deployment.Name }); index >= 0 {
		deployment.Spec.Replicas = new(max(c.Controllers[index].Replicas, 1))
		label := map[string]string{kube.ControllerLabel: controllerID(c, index)}
		kube.AddLabels(deployment, label)
		kube.AddLabels(template, label)
		ports, err := webhookPorts(deployment, objects)
		if err != nil {
			return err
		}
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, webhookPortsAnnotation, strings.Join(ports, " "))
	}
	return nil
}

// webhookPorts returns the ports of a Deployment's pods that the manifests' webhooks call.
func webhookPorts(deployment *appsv1.Deployment, objects []*kube.Object) ([]string, error) {
	called := calledServices(objects)
	ports := sets.New[string]()
	for _, object := range objects {
		if object.GroupVersionKind() != kube.KindOf("v1", "Service") {
			continue
		}
		service, err := kube.Typed[corev1.Service](object)
		if err != nil {
			return nil, err
		}
		service.Namespace = cmp.Or(service.Namespace, deployment.Namespace)
		for _, port := range service.Spec.Ports {
			if called.Has(fmt.Sprint(service.Name, ":", port.Port)) && selects(service, deployment.Namespace, deployment.Spec.Template.Labels) {
				target := cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
				ports.Insert(target.String())
			}
		}
	}
	return sets.List(ports), nil
}

// calledServices returns each Service that a webhook calls, as NAME:PORT.
func calledServices(objects []*kube.Object) sets.Set[string] {
	const defaultPort = 443
	called := sets.New[string]()
	for _, object := range objects {
		for _, config := range clientConfigs(object) {
			service, _ := config["service"].(map[string]any)
			port, _ := service["port"].(int64)
			called.Insert(fmt.Sprint(service["name"], ":", cmp.Or(port, defaultPort)))
		}
	}
	return called
}

// clientConfigs returns the places where a webhook configuration or a CRD names the server to call.
func clientConfigs(object *kube.Object) (configs []map[string]any) {
	for _, webhook := range append(kube.Entries(object, "webhooks"), kube.Part(object, "spec", "conversion", "webhook")) {
		if config := kube.Field[map[string]any](webhook, "clientConfig"); config != nil {
			configs = append(configs, config)
		}
	}
	return configs
}
