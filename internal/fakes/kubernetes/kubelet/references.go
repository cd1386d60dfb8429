package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/accounts"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// reference is a ConfigMap or Secret without which a pod's containers cannot start.
type reference struct{ kind, name string }

func requiredBy(pod *corev1.PodSpec) (required []reference) {
	need := func(kind, name string, optional *bool) {
		if optional == nil || !*optional {
			required = append(required, reference{kind, name})
		}
	}
	for _, volume := range pod.Volumes {
		if from := volume.ConfigMap; from != nil {
			need("ConfigMap", from.Name, from.Optional)
		}
		if from := volume.Secret; from != nil {
			need("Secret", from.SecretName, from.Optional)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if from := source.ConfigMap; from != nil {
				need("ConfigMap", from.Name, from.Optional)
			}
			if from := source.Secret; from != nil {
				need("Secret", from.Name, from.Optional)
			}
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, source := range container.EnvFrom {
			if from := source.ConfigMapRef; from != nil {
				need("ConfigMap", from.Name, from.Optional)
			}
			if from := source.SecretRef; from != nil {
				need("Secret", from.Name, from.Optional)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				need("ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
			} else if from != nil && from.SecretKeyRef != nil {
				need("Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
			}
		}
	}
	return required
}

func (r reference) exists(w *sim.World, namespace string) bool {
	if r.kind == "Secret" {
		return sim.Get[corev1.Secret](w, namespace, r.name) != nil
	}
	// Kubernetes puts this one into every namespace.
	return r.name == accounts.RootCA || sim.Get[corev1.ConfigMap](w, namespace, r.name) != nil
}

// canStart says once what keeps a pod from starting.
func (k *kubelet) canStart(w *sim.World, pod *corev1.Pod) bool {
	for _, r := range requiredBy(&pod.Spec) {
		if !r.exists(w, pod.Namespace) {
			if k.lacks[pod.UID] != r {
				k.lacks[pod.UID] = r
				w.Event(pod, corev1.EventTypeWarning, "Failed", fmt.Sprintf("%s %q not found", strings.ToLower(r.kind), r.name))
			}
			return false
		}
	}
	return true
}
