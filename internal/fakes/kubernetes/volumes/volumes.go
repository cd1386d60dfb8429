// Package volumes is the fake of a storage provisioner. The real controller manager binds the volumes that it makes.
package volumes

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const (
	provisioner          = "seatrial.test/volumes"
	selectedNode         = "volume.kubernetes.io/selected-node"
	requestedProvisioner = "volume.kubernetes.io/storage-provisioner"
	provisionedBy        = "pv.kubernetes.io/provisioned-by"
)

// Model describes the fake. Its StorageClass is the default one. Like KinD's, it waits for a claim's first pod.
var Model = &sim.Model{
	Name: "volumes", ComparedWith: sim.KubernetesRelease,
	Watches: []kube.Kind{kube.PersistentVolumeClaim, kube.PersistentVolume},
	Objects: []*kube.Object{{Object: map[string]any{
		"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass",
		"metadata":    map[string]any{"name": "standard", "annotations": map[string]any{"storageclass.kubernetes.io/is-default-class": "true"}},
		"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer",
	}}},
	Writes: []sim.Writes{{Kind: kube.PersistentVolumeClaim, MissingEvents: []string{"Provisioning", "ProvisioningSucceeded"}}},
	Start:  sim.Stateless(pass),
}

func pass(w *sim.World) {
	for _, claim := range sim.List[corev1.PersistentVolumeClaim](w) {
		waits := claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil
		if waits && claim.Annotations[requestedProvisioner] == provisioner && claim.Annotations[selectedNode] != "" {
			provision(w, claim)
		}
	}
	for _, volume := range sim.List[corev1.PersistentVolume](w) {
		if volume.Annotations[provisionedBy] == provisioner && volume.Status.Phase == corev1.VolumeReleased {
			w.Delete(volume)
		}
	}
}

func provision(w *sim.World, claim *corev1.PersistentVolumeClaim) {
	name := "pvc-" + string(claim.UID)
	sim.Ensure(w, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedBy: provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
			StorageClassName: *claim.Spec.StorageClassName, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:               &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/nowhere/" + name}},
		},
	})
}
