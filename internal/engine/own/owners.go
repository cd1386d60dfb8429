package own

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Resolve reads the owners of an object that have not been seen, and then their owners. Each is read once.
// It holds no lock during a request, so it delays only its caller.
func (t *Tracker) Resolve(ctx context.Context, object *kube.Object) error {
	for client, unseen := t.unseenOwners(object); client != nil && len(unseen) > 0; _, unseen = t.unseenOwners(object) {
		for _, reference := range unseen {
			owner, err := GetOwner(ctx, client, reference)
			if err != nil {
				return fmt.Errorf("cannot tell whether %s is this scenario's: %w", kube.Describe(object), err)
			}
			t.mu.Lock()
			// A watch may have delivered a newer state during the request.
			t.known[reference.UID] = cmp.Or(t.known[reference.UID], owner)
			t.mu.Unlock()
		}
	}
	return nil
}

// unseenOwners follows the chains of owners as far as they are known, and returns the references at which they end.
func (t *Tracker) unseenOwners(object *kube.Object) (_ *kube.Client, unseen []corev1.ObjectReference) {
	t.mu.Lock()
	defer t.mu.Unlock()
	visited := sets.New[types.UID]()
	for queue := []*kube.Object{object}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == nil || t.isRoot(queue[0]) {
			continue
		}
		for _, reference := range OwnersOf(queue[0]) {
			if visited.Has(reference.UID) {
				continue
			}
			visited.Insert(reference.UID)
			if owner, seen := t.known[reference.UID]; seen {
				queue = append(queue, owner)
			} else {
				unseen = append(unseen, reference)
			}
		}
	}
	return t.client, unseen
}

// GetOwner reads the object that an owner reference points to. It returns nil if the owner is gone, was replaced or may not be read.
func GetOwner(ctx context.Context, client *kube.Client, reference corev1.ObjectReference) (*kube.Object, error) {
	owner, err := client.Get(ctx, reference.GroupVersionKind(), reference.Namespace, reference.Name)
	switch {
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err), apierrors.IsForbidden(err), apierrors.IsMethodNotSupported(err):
		return nil, nil
	case err != nil:
		return nil, err
	case owner.GetUID() != reference.UID:
		return nil, nil
	}
	return owner, nil
}

// OwnersOf returns an object's owner references or, for an event, the object that it is about.
func OwnersOf(object *kube.Object) (owners []corev1.ObjectReference) {
	references := kube.Field[[]any](object, "metadata", "ownerReferences")
	if kube.IsEvent(object) {
		references = []any{object.Object["involvedObject"], object.Object["regarding"]}
	}
	for _, reference := range references {
		fields, _ := reference.(map[string]any)
		text := func(key string) string {
			value, _ := fields[key].(string)
			return value
		}
		if text("uid") != "" && text("name") != "" {
			owners = append(owners, corev1.ObjectReference{
				APIVersion: text("apiVersion"), Kind: text("kind"), Namespace: cmp.Or(text("namespace"), object.GetNamespace()),
				Name: text("name"), UID: types.UID(text("uid")),
			})
		}
	}
	return owners
}
