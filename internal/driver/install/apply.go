package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// MainContainer is the container of a controller's pod that kubectl would pick.
func MainContainer(template *corev1.PodTemplateSpec) *corev1.Container {
	name := template.Annotations["kubectl.kubernetes.io/default-container"]
	return &template.Spec.Containers[max(slices.IndexFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }), 0)]
}

// DeploymentIn returns the index of the component's Deployment, or -1.
func DeploymentIn(objects []*kube.Object, c *component.Component) int {
	return slices.IndexFunc(objects, func(o *kube.Object) bool {
		return o.GroupVersionKind() == kube.Deployment && o.GetName() == c.Profile.Deployment
	})
}

// setImage also lets a node use an image that was loaded into it.
func setImage(objects []*kube.Object, c *component.Component) error {
	i := DeploymentIn(objects, c)
	if i < 0 || c.Profile.Image == "" {
		return nil
	}
	deployment, err := kube.Typed[appsv1.Deployment](objects[i])
	if err != nil {
		return err
	}
	container := MainContainer(&deployment.Spec.Template)
	container.Image, container.ImagePullPolicy = c.Profile.TaggedImage(), corev1.PullIfNotPresent
	objects[i], err = kube.Untyped(kube.Deployment, deployment)
	return err
}

// Webhooks come last, so that they cannot refuse the objects of a controller that is not yet there to answer.
var applyOrder = map[string]int{
	"Namespace": -2, "CustomResourceDefinition": -1, "Deployment": 1, "MutatingWebhookConfiguration": 2, "ValidatingWebhookConfiguration": 2,
}

// Apply creates or updates objects. One that needs a namespace and has none gets the given one, which is created.
func Apply(ctx context.Context, client *kube.Client, namespace string, objects []*kube.Object) error {
	if namespace != "" && !slices.ContainsFunc(objects, func(o *kube.Object) bool { return o.GetKind() == "Namespace" && o.GetName() == namespace }) {
		objects = append(slices.Clip(objects), kube.NewObject(kube.Namespace, "", namespace))
	}
	var pending []*kube.Object
	awaitCRDs := func() error {
		for ; len(pending) > 0; pending = pending[1:] {
			if err := client.AwaitCRD(ctx, pending[0]); err != nil {
				return err
			}
		}
		return nil
	}
	for _, object := range slices.SortedStableFunc(slices.Values(objects), func(a, b *kube.Object) int {
		return cmp.Compare(applyOrder[a.GetKind()], applyOrder[b.GetKind()])
	}) {
		if object.GroupVersionKind() == kube.CRD {
			pending = append(pending, object)
		} else if err := awaitCRDs(); err != nil {
			return err
		}
		if err := apply(ctx, client, namespace, object); err != nil {
			return fmt.Errorf("cannot install %s: %w", kube.Describe(object), err)
		}
	}
	return awaitCRDs()
}

func apply(ctx context.Context, client *kube.Client, namespace string, object *kube.Object) error {
	namespaced, err := client.Namespaced(object.GroupVersionKind())
	if err != nil {
		return err
	}
	if namespace = cmp.Or(object.GetNamespace(), namespace); !namespaced {
		namespace = ""
	}
	object.SetNamespace(namespace)
	resource, err := client.ResourceOf(object)
	if err == nil {
		_, err = resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "seatrial", Force: true})
	}
	return err
}
