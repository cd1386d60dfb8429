package install

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// generateDeployments returns manifests for a component whose own manifests have no Deployment. Each program runs as a cluster admin.
func generateDeployments(c *component.Component) ([]*kube.Object, error) {
	var objects []*kube.Object
	for _, controller := range c.Controllers {
		identity := metav1.ObjectMeta{Name: controller.Deployment, Namespace: controller.Namespace}
		binding := &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "seatrial-" + c.Name + "-" + controller.Deployment},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: identity.Name, Namespace: identity.Namespace}},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		}
		for kind, typed := range map[kube.Kind]any{
			kube.ServiceAccount: &corev1.ServiceAccount{ObjectMeta: identity},
			kube.Deployment:     plainDeployment(identity),
			rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"): binding,
		} {
			object, err := kube.Untyped(kind, typed)
			if err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// plainDeployment returns a minimal Deployment. It sets NAMESPACE and POD_NAMESPACE, because controllers commonly read one of them.
func plainDeployment(identity metav1.ObjectMeta) *appsv1.Deployment {
	selector := map[string]string{"app.kubernetes.io/name": identity.Name}
	container := corev1.Container{
		Name: "controller", Image: identity.Name,
		Env: []corev1.EnvVar{{Name: "NAMESPACE", Value: identity.Namespace}, {Name: "POD_NAMESPACE", Value: identity.Namespace}},
	}
	return &appsv1.Deployment{ObjectMeta: identity, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: selector},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: selector},
			Spec:       corev1.PodSpec{ServiceAccountName: identity.Name, TerminationGracePeriodSeconds: new(int64(2)), Containers: []corev1.Container{container}},
		},
	}}
}
