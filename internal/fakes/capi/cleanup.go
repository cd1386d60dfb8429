package capi

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// cleanUp implements cleanupOnDeletion: it deletes the cluster's load balancers and volumes, and reports whether they are gone.
// As the real manager does, it first waits for the cluster's API server, if the cluster's network already exists.
func cleanUp(w *sim.World, c *cluster) bool {
	hasNetwork := c.Status.InfrastructureReady || c.Status.Initialization.InfrastructureProvisioned
	if hasNetwork && sim.Get[corev1.Secret](w, c.Namespace, kubeconfigName(c)) == nil {
		return false
	}
	services := loadBalancerServices(w, c)
	if w.HasFault(balancerHoldsVPC) {
		services = nil
	}
	for _, service := range services {
		w.Delete(service)
	}
	for _, claim := range listInside[corev1.PersistentVolumeClaim](w, c) {
		for _, pod := range podsUsing(w, c, claim) {
			w.Delete(pod)
		}
		w.Delete(claim)
	}
	return len(services) == 0 && (len(volumesOf(w, c)) == 0 || w.HasFault(volumeSurvives))
}

// stopCloudControllers simulates stopping the cloud controller and the CSI driver of a deleted cluster. Nothing removes the cluster's
// volumes after that. The infrastructure provider removes its load balancers together with the network.
func stopCloudControllers(w *sim.World, p parts) {
	for _, service := range loadBalancerServices(w, p.cluster) {
		if w.HasFault(balancerHoldsVPC) {
			leakBalancer(w, p, service)
		}
		removeFinalizers(w, service)
	}
	for _, claim := range listInside[corev1.PersistentVolumeClaim](w, p.cluster) {
		removeFinalizers(w, claim)
	}
}

func leakBalancer(w *sim.World, p parts, service *corev1.Service) {
	if p.cloud == aws && !p.hosted && p.infrastructure != nil {
		w.UpdateObject(p.infrastructure, func(o *kube.Object) { o.SetAnnotations(map[string]string{leakAnnotation: service.Name}) })
	}
}
