package capi

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// cleanUp is cleanupOnDeletion. It reports whether the cluster's load balancers and volumes are gone.
func cleanUp(w *sim.World, c *cluster) bool {
	services := balancedServices(w, c)
	if w.Has(balancerHoldsVPC) {
		services = nil
	}
	for _, service := range services {
		w.Delete(service)
	}
	for _, claim := range inside[corev1.PersistentVolumeClaim](w, c) {
		for _, pod := range usersOf(w, c, claim) {
			w.Delete(pod)
		}
		w.Delete(claim)
	}
	return len(services) == 0 && (len(volumesOf(w, c)) == 0 || w.Has(volumeSurvives))
}

// abandon is the end of a deleted cluster's cloud controller and CSI driver. Its volumes stay for good,
// and its load balancers are left to the provider, which collects them with the network.
func abandon(w *sim.World, p parts) {
	for _, service := range balancedServices(w, p.cluster) {
		if w.Has(balancerHoldsVPC) {
			leakBalancer(w, p, service)
		}
		release(w, service)
	}
	for _, claim := range inside[corev1.PersistentVolumeClaim](w, p.cluster) {
		release(w, claim)
	}
}

func leakBalancer(w *sim.World, p parts, service *corev1.Service) {
	if p.cloud == aws && !p.hosted && p.infrastructure != nil {
		w.UpdateObject(p.infrastructure, func(o *kube.Object) { o.SetAnnotations(map[string]string{leakAnnotation: service.Name}) })
	}
}
