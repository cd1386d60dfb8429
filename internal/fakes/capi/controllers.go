package capi

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const systemSuffix = "-kcm-system"

// SystemNamespace returns the namespace that replaces kcm-system for one scenario, because scenarios cannot share one.
// The fake installs its controllers there once the namespace exists.
func SystemNamespace(scenarioNamespace string) string { return scenarioNamespace + systemSuffix }

// Providers are the Cluster API providers that the fake installs.
var Providers = []string{"cluster-api", "infrastructure-aws", "infrastructure-azure"}

// installControllers creates the manager's Deployment at once, and the providers' Deployments after the delay providerInstall.
func (m *manager) installControllers(w *sim.World) {
	for _, namespace := range sim.List[corev1.Namespace](w) {
		if !strings.HasSuffix(namespace.Name, systemSuffix) || deleting(namespace) {
			continue
		}
		ensureController(w, namespace.Name, "app.kubernetes.io/name", "kcm", true)
		if !m.elapsed(w, namespace, "providers", providerInstall) {
			continue
		}
		for i, provider := range Providers {
			if last := i == len(Providers)-1; !last || !w.HasFault(providerMissing) {
				ensureController(w, namespace.Name, "cluster.x-k8s.io/provider", provider, !last || !w.HasFault(providerDown))
			}
		}
	}
}

func ensureController(w *sim.World, namespace, label, value string, runs bool) {
	name, labels := value+"-controller-manager", map[string]string{label: value}
	pod := corev1.PodSpec{
		Containers:  []corev1.Container{{Name: "manager", Image: value}},
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
	}
	if !runs {
		pod.NodeSelector = map[string]string{"seatrial.test/node": "none"}
	}
	sim.Ensure(w, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
		},
	})
}
