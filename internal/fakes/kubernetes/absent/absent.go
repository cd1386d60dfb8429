// Package absent is the model of the controllers that have no fake.
// It refuses the objects that they would act on, and declares what they would write.
package absent

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const (
	storage    = "PersistentVolumes and their claims"
	queueLabel = "kueue.x-k8s.io/queue-name"
	queued     = "the label " + queueLabel + " unless kueue is in the scenario's needs or without"
)

// Model describes the fake, which never acts.
var Model = &sim.Model{
	Name: "controller-manager", ComparedWith: sim.KubernetesRelease,
	Watches: []kube.Kind{kube.PersistentVolumeClaim, kube.PersistentVolume},
	Writes: []sim.Writes{
		{Kind: kube.KindOf("v1", "Endpoints"), Missing: true},
		{Kind: kube.KindOf("discovery.k8s.io/v1", "EndpointSlice"), Missing: true},
		{Kind: kube.KindOf("coordination.k8s.io/v1", "Lease"), Missing: true},
		{Kind: kube.KindOf("storage.k8s.io/v1", "StorageClass"), Missing: true},
		{Kind: kube.KindOf("rbac.authorization.k8s.io/v1", "ClusterRole"), MissingFields: []string{"aggregationRule"}},
		{Kind: kube.KindOf("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"), Owner: true},
	},
	RefusedKinds: []kube.Kind{kube.KindOf("v1", "ResourceQuota"), kube.KindOf("v1", "LimitRange"), kube.KindOf("policy/v1", "PodDisruptionBudget")},
	RefusedUses:  []string{storage, queued},
	Refuses:      refuses,
	Start:        sim.Stateless(func(*sim.World) {}),
}

func refuses(w *sim.World, object *kube.Object) string {
	switch kind := object.GroupVersionKind(); {
	case kind == kube.PersistentVolume && object.GetLabels()[kube.ScenarioLabel] != "", kind == kube.PersistentVolumeClaim && !isInWorkloadCluster(w, object):
		return storage
	case w.Lacks("kueue") && kube.Field[string](object, "metadata", "labels", queueLabel) != "":
		return queued
	}
	return ""
}

// isInWorkloadCluster reports whether a fake created the object's namespace. Such a fake also provides the storage in that namespace.
func isInWorkloadCluster(w *sim.World, object *kube.Object) bool {
	namespace := sim.Get[corev1.Namespace](w, "", object.GetNamespace())
	return namespace != nil && w.Made(namespace)
}
