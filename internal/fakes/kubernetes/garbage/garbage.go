// Package garbage is the fake of the garbage collector.
package garbage

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// Model describes the fake.
var Model = &sim.Model{
	Name: "garbage-collector", ComparedWith: sim.KubernetesRelease,
	Writes: []sim.Writes{{Kind: kube.Pod, MissingEvents: []string{"OwnerRefInvalidNamespace"}}},
	Start:  sim.Stateless(pass),
}

func pass(w *sim.World) {
	var waiting []*kube.Object
	blocked := map[types.UID]bool{}
	for _, object := range w.Objects() {
		if isTerminatingWith(object, metav1.FinalizerDeleteDependents) || isTerminatingWith(object, metav1.FinalizerOrphanDependents) {
			waiting = append(waiting, object)
		}
		if owners := object.GetOwnerReferences(); len(owners) > 0 {
			collect(w, object, owners, blocked)
		}
	}
	for _, owner := range waiting {
		if !blocked[owner.GetUID()] {
			w.UpdateObject(owner, func(o *kube.Object) {
				o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), func(name string) bool {
					return name == metav1.FinalizerDeleteDependents || name == metav1.FinalizerOrphanDependents
				}))
			})
		}
	}
}

// collect deletes or orphans one dependent, and adds the owners that must still wait for it to blocked.
func collect(w *sim.World, object *kube.Object, owners []metav1.OwnerReference, blocked map[types.UID]bool) {
	d := decide(owners, func(reference metav1.OwnerReference) ownerState {
		switch owner := w.Object(reference.UID); {
		case owner != nil && owner.GetNamespace() != "" && object.GetNamespace() == "":
			// A cluster-scoped object cannot have a namespaced owner, and is never collected because of one.
			return alive
		case owner != nil && owner.GetNamespace() != "" && owner.GetNamespace() != object.GetNamespace():
			// An owner in another namespace counts as absent.
			return gone
		case isTerminatingWith(owner, metav1.FinalizerOrphanDependents):
			return orphaning
		case isTerminatingWith(owner, metav1.FinalizerDeleteDependents):
			return deletingDependents
		case w.OwnerExists(reference, object.GetNamespace()):
			return alive
		}
		return gone
	})
	for _, uid := range d.blocks {
		blocked[uid] = true
	}
	switch {
	case d.shouldDelete:
		w.Delete(object)
	case len(d.kept) < len(owners):
		w.UpdateObject(object, func(o *kube.Object) { o.SetOwnerReferences(d.kept) })
	}
}

func isTerminatingWith(object *kube.Object, finalizer string) bool {
	return object != nil && kube.Field[string](object, "metadata", "deletionTimestamp") != "" && slices.Contains(object.GetFinalizers(), finalizer)
}

type ownerState int

const (
	gone ownerState = iota
	alive
	deletingDependents
	orphaning
)

// decision is what the collector does with a dependent.
type decision struct {
	shouldDelete bool
	// kept are the owner references that the dependent keeps if it stays.
	kept []metav1.OwnerReference
	// blocks are the owners whose deletion must wait until the dependent is deleted or orphaned.
	blocks []types.UID
}

func decide(owners []metav1.OwnerReference, stateOf func(metav1.OwnerReference) ownerState) decision {
	d := decision{shouldDelete: true}
	for _, owner := range owners {
		switch state := stateOf(owner); {
		case state == alive:
			d.shouldDelete = false
			d.kept = append(d.kept, owner)
		case state == orphaning:
			d.shouldDelete = false
			d.blocks = append(d.blocks, owner.UID)
		case state == deletingDependents && owner.BlockOwnerDeletion != nil && *owner.BlockOwnerDeletion:
			d.blocks = append(d.blocks, owner.UID)
		}
	}
	return d
}
