package install

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// PodsOf selects a Deployment's pods by all the labels of its template. Its selector may be wider, and take in another Deployment's.
func PodsOf(deployment *appsv1.Deployment, namespace string) kube.Scope {
	return kube.Scope{Kind: kube.Pod, Namespace: namespace, Labels: labels.Set(deployment.Spec.Template.Labels).String()}
}
