package capi

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi/inner"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func shortID(object metav1.Object) string { return string(object.GetUID())[:8] }

// innerPrefix returns the name prefix of the namespaces that make up a workload cluster.
func innerPrefix(c *cluster) string { return "in-" + shortID(c) + "-" }

func kubeconfigName(c *cluster) string { return c.Name + "-kubeconfig" }

func ensureInnerNamespace(w *sim.World, c *cluster, name string) string {
	name = innerPrefix(c) + name
	sim.Ensure(w, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	return name
}

func openWorkloadCluster(w *sim.World, c *cluster) {
	if sim.Get[corev1.Secret](w, c.Namespace, kubeconfigName(c)) != nil {
		return
	}
	ensureInnerNamespace(w, c, metav1.NamespaceDefault)
	kubeconfig, err := inner.Open(w.Client(), innerPrefix(c))
	if err != nil {
		w.Fail(err)
		return
	}
	if w.HasFault(staleKubeconfig) {
		inner.Close(innerPrefix(c))
	}
	_, _ = sim.Create(w, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: kubeconfigName(c), Labels: map[string]string{clusterLabel: c.Name}},
		Type:       "cluster.x-k8s.io/secret", Data: map[string][]byte{kube.KubeconfigKey: kubeconfig},
	})
}

func closeWorkloadCluster(w *sim.World, c *cluster) {
	inner.Close(innerPrefix(c))
	if secret := sim.Get[corev1.Secret](w, c.Namespace, kubeconfigName(c)); secret != nil {
		w.Delete(secret)
	}
	for _, namespace := range sim.List[corev1.Namespace](w) {
		if strings.HasPrefix(namespace.Name, innerPrefix(c)) {
			w.Delete(namespace)
		}
	}
}

// listInside lists the objects of a type in a workload cluster.
func listInside[T any, P sim.Pointer[T]](w *sim.World, c *cluster) []*T {
	return slices.DeleteFunc(sim.List[T](w), func(object *T) bool { return !strings.HasPrefix(P(object).GetNamespace(), innerPrefix(c)) })
}

func podsUsing(w *sim.World, c *cluster, claim *corev1.PersistentVolumeClaim) []*corev1.Pod {
	return slices.DeleteFunc(listInside[corev1.Pod](w, c), func(pod *corev1.Pod) bool {
		return pod.Namespace != claim.Namespace || !slices.Contains(inner.Claims(pod), claim.Name)
	})
}

func volumesOf(w *sim.World, c *cluster) []*corev1.PersistentVolume {
	return slices.DeleteFunc(sim.List[corev1.PersistentVolume](w), func(volume *corev1.PersistentVolume) bool {
		return volume.Spec.ClaimRef == nil || !strings.HasPrefix(volume.Spec.ClaimRef.Namespace, innerPrefix(c))
	})
}

func loadBalancerServices(w *sim.World, c *cluster) []*corev1.Service {
	return slices.DeleteFunc(listInside[corev1.Service](w, c), func(s *corev1.Service) bool { return s.Spec.Type != corev1.ServiceTypeLoadBalancer })
}

// runStorage fakes the workload cluster's CSI driver. Its default StorageClass binds a claim once a pod uses it.
func (m *manager) runStorage(w *sim.World, p parts) {
	for _, claim := range listInside[corev1.PersistentVolumeClaim](w, p.cluster) {
		used := len(podsUsing(w, p.cluster, claim)) > 0
		switch {
		case deleting(claim) && !used:
			removeFinalizers(w, claim)
		case deleting(claim), claim.Spec.VolumeName != "", w.HasFault(volumeUnbound):
			// There is nothing to bind.
		case claim.Spec.StorageClassName == nil:
			sim.Update(w, claim, func(c *corev1.PersistentVolumeClaim) { c.Spec.StorageClassName = &p.cloud.storageClass })
		case used && m.elapsed(w, claim, "creation", volumeCreation):
			bind(w, claim, p.cloud)
		}
	}
	for _, volume := range volumesOf(w, p.cluster) {
		released := w.Object(volume.Spec.ClaimRef.UID) == nil
		if released && !w.HasFault(volumeOutlivesClaim) && m.elapsed(w, volume, "removal", volumeRemoval) {
			removeFinalizers(w, volume)
			w.Delete(volume)
		}
	}
}

func bind(w *sim.World, claim *corev1.PersistentVolumeClaim, in *cloud) {
	name := "pvc-" + string(claim.UID)
	_, err := sim.Create(w, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: in.storageClass,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: in.storageDriver, VolumeHandle: name}},
		},
	})
	if err == nil {
		sim.Update(w, claim, func(c *corev1.PersistentVolumeClaim) { c.Spec.VolumeName = name })
		sim.UpdateStatus(w, claim, func(c *corev1.PersistentVolumeClaim) { c.Status.Phase = corev1.ClaimBound })
	}
}

// runBalancers fakes the workload cluster's cloud controller.
func (m *manager) runBalancers(w *sim.World, p parts) {
	for _, service := range loadBalancerServices(w, p.cluster) {
		switch {
		case p.hosted && w.HasFault(hostedNoAddress):
		case !deleting(service):
			w.SetFinalizer(service, finalizer, true)
			if m.elapsed(w, service, "start", balancerStart) {
				sim.UpdateStatus(w, service, func(s *corev1.Service) {
					if len(s.Status.LoadBalancer.Ingress) == 0 {
						s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{p.cloud.address}
					}
				})
			}
		case m.elapsed(w, service, "removal", balancerRemoval):
			if w.HasFault(balancerOutlivesService) {
				leakBalancer(w, p, service)
			}
			removeFinalizers(w, service)
		}
	}
}
