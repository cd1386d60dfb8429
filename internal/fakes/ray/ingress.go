package ray

import (
	"errors"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// IngressRule says which values of enableIngress a RayCluster may have. KubeRay itself has no such rule.
type IngressRule string

// Both rules refuse true and accept false.
const (
	Strict  IngressRule = "strict"
	Lenient IngressRule = "lenient"
)

func (r IngressRule) webhook() sim.Webhook {
	return sim.Webhook{
		Name: "ray-ingress.seatrial.test", Kind: RayCluster, Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Validate: func(w *sim.World, object, old *kube.Object) error {
			cluster, err := kube.Typed[rayCluster](object)
			switch {
			case err != nil:
				return err
			case w.Has(needWorkers) && len(cluster.Spec.Workers) == 0:
				return errors.New("panic: index out of range")
			case w.Has(admitIngress), w.Has(skipUnqueuedUpdate) && old != nil && cluster.Labels["kueue.x-k8s.io/queue-name"] == "":
				return nil
			}
			return checkIngress(cluster, (r == Lenient) != w.Has(misjudgeUnset))
		},
	}
}

// checkIngress spares a RayCluster that is being deleted, whose finalizers must be free to go.
func checkIngress(cluster *rayCluster, allowUnset bool) error {
	enabled := cluster.Spec.Head.EnableIngress
	if cluster.DeletionTimestamp != nil || enabled == nil && allowUnset || enabled != nil && !*enabled {
		return nil
	}
	return errors.New("spec.headGroupSpec.enableIngress must be false: a RayCluster may not be exposed through an Ingress")
}
