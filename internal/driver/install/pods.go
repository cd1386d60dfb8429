package install

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// PodsOf selects a Deployment's pods by all the labels of its template. Its selector may be wider, and take in another Deployment's.
func PodsOf(deployment *appsv1.Deployment, namespace string) kube.Scope {
	return kube.Scope{Kind: kube.Pod, Namespace: namespace, Labels: labels.Set(deployment.Spec.Template.Labels).String()}
}

// MainContainer is the container of a controller's pod that kubectl would pick.
func MainContainer(template *corev1.PodTemplateSpec) *corev1.Container {
	name := template.Annotations["kubectl.kubernetes.io/default-container"]
	return &template.Spec.Containers[max(slices.IndexFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }), 0)]
}

// TemplateOf views a pod as a template, which shares the pod's containers.
func TemplateOf(pod *corev1.Pod) *corev1.PodTemplateSpec {
	return &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}
