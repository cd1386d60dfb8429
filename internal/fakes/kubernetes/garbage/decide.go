package garbage

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type ownerState int

const (
	gone ownerState = iota
	alive
	deletingDependants
	orphaning
)

// fate is what becomes of a dependant, and which owners cannot go before that has happened.
type fate struct {
	doomed bool
	kept   []metav1.OwnerReference
	blocks []types.UID
}

func decide(owners []metav1.OwnerReference, stateOf func(metav1.OwnerReference) ownerState) fate {
	f := fate{doomed: true}
	for _, owner := range owners {
		switch state := stateOf(owner); {
		case state == alive:
			f.doomed, f.kept = false, append(f.kept, owner)
		case state == orphaning:
			f.doomed, f.blocks = false, append(f.blocks, owner.UID)
		case state == deletingDependants && owner.BlockOwnerDeletion != nil && *owner.BlockOwnerDeletion:
			f.blocks = append(f.blocks, owner.UID)
		}
	}
	return f
}
