package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// maxKindRequests is the most that a container of a component requests on KinD.
var maxKindRequests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("128Mi")}

// shrinkForKind lowers the requests of a component's Deployments. They are sized for production, and together
// would leave a small machine no room for the scenarios' pods. Limits stay, so a controller can use as much as before.
//
// Deployments from a released module are also scaled to one replica. The user's own manifests and chart values keep their
// replica counts, because a scenario may depend on them.
func shrinkForKind(from profile.Source, objects []*kube.Object) error {
	released := from.Module != "" && from.Kustomization == nil && len(from.Values) == 0
	for _, object := range objects {
		if object.GroupVersionKind() != kube.Deployment {
			continue
		}
		err := install.EditDeployment(object, func(deployment *appsv1.Deployment) error {
			if replicas := deployment.Spec.Replicas; released && replicas != nil {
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
