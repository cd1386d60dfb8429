package garbage

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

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
