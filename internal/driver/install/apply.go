package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// Webhooks are applied last, because they would reject other objects while their controller is not yet running.
var applyOrder = map[string]int{
	"Namespace": -2, "CustomResourceDefinition": -1, "Deployment": 1, "MutatingWebhookConfiguration": 2, "ValidatingWebhookConfiguration": 2,
}

// Apply creates or updates objects. It also creates the given namespace, which is the default for namespaced objects that have none.
func Apply(ctx context.Context, client *kube.Client, namespace string, objects []*kube.Object) error {
	if namespace != "" && !slices.ContainsFunc(objects, func(o *kube.Object) bool { return o.GetKind() == "Namespace" && o.GetName() == namespace }) {
		objects = append(slices.Clip(objects), kube.NewObject(kube.Namespace, "", namespace))
	}
	phases := map[int][]*kube.Object{}
	for _, object := range objects {
		phase := applyOrder[object.GetKind()]
		phases[phase] = append(phases[phase], object)
	}
	for _, phase := range slices.Sorted(maps.Keys(phases)) {
		if err := applyPhase(ctx, client, namespace, phases[phase]); err != nil {
			return err
		}
	}
	return nil
}

func applyPhase(ctx context.Context, client *kube.Client, namespace string, objects []*kube.Object) error {
	for _, object := range objects {
		if err := apply(ctx, client, namespace, object.DeepCopy()); err != nil {
			return fmt.Errorf("cannot install %s: %w", kube.Describe(object), err)
		}
	}
	for _, object := range lists.Filter(objects, func(o *kube.Object) bool { return o.GroupVersionKind() == kube.CRD }) {
		if err := client.WaitForCRD(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func apply(ctx context.Context, client *kube.Client, namespace string, object *kube.Object) error {
	namespaced, err := client.Namespaced(object.GroupVersionKind())
	if err != nil {
		return err
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	if !namespaced {
		object.SetNamespace("")
	}
	resource, err := client.ResourceOf(object)
	if err != nil {
		return err
	}
	_, err = resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "seatrial", Force: true})
	return err
}

// RemoveJobs deletes the Jobs among some manifests, so that they run again when the manifests are applied. Helm does the same with its hooks.
// Another release could not be applied otherwise, because a Job's template is immutable.
func RemoveJobs(ctx context.Context, client *kube.Client, namespace string, objects []*kube.Object) error {
	return client.Remove(ctx, jobsAmong(objects, namespace)...)
}

func jobsAmong(objects []*kube.Object, namespace string) (jobs []*kube.Object) {
	for _, object := range objects {
		if object.GroupVersionKind() == kube.Job {
			jobs = append(jobs, kube.NewObject(kube.Job, cmp.Or(object.GetNamespace(), namespace), object.GetName()))
		}
	}
	return jobs
}
