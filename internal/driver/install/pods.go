package install

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// PodsOf selects a Deployment's pods by all the labels of its template. Its selector may be wider, and match another Deployment's pods.
func PodsOf(deployment *appsv1.Deployment, namespace string) kube.Scope {
	return kube.Scope{Kind: kube.Pod, Namespace: namespace, Labels: labels.Set(deployment.Spec.Template.Labels).String()}
}

// MainContainer returns the container that kubectl would pick by default.
func MainContainer(template *corev1.PodTemplateSpec) *corev1.Container {
	name := template.Annotations["kubectl.kubernetes.io/default-container"]
	return &template.Spec.Containers[max(slices.IndexFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }), 0)]
}

// TemplateOf returns a pod as a template. The template shares its containers with the pod.
func TemplateOf(pod *corev1.Pod) *corev1.PodTemplateSpec {
	return &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}

// EditDeployment converts an unstructured Deployment to its Go type, calls edit, and stores the result back in object.
func EditDeployment(object *kube.Object, edit func(*appsv1.Deployment) error) error {
	deployment, err := kube.Typed[appsv1.Deployment](object)
	if err != nil {
		return err
	}
	if err := edit(deployment); err != nil {
		return err
	}
	edited, err := kube.Untyped(kube.Deployment, deployment)
	object.Object = edited.Object
	return err
}

// Containers returns all of a pod's containers, the init containers first.
func Containers(pod *corev1.PodSpec) (all []*corev1.Container) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}

// DeploymentNameOf returns the name of the Deployment that a pod belongs to, or "".
func DeploymentNameOf(pod metav1.Object) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "ReplicaSet" {
		return ""
	}
	if name, found := strings.CutSuffix(owner.Name, "-"+pod.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey]); found {
		return name
	}
	return ""
}

// HostnameOf returns the host name that a kubelet gives a pod.
func HostnameOf(pod *corev1.Pod) string {
	name := cmp.Or(pod.Spec.Hostname, pod.Name)
	return strings.TrimRight(name[:min(len(name), validation.DNS1123LabelMaxLength)], "-.")
}
