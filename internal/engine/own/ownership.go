// Package own decides which objects belong to a session. It keeps the session from changing any others, and removes the session's at the end.
package own

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// Tracker knows which objects belong to a session. It is safe for concurrent use.
//
// An object belongs to the session if it is in one of the session's namespaces, if the session created it, or if it has the session's label.
// So do the dependents of these objects, and the events about them. An object that is older than the session never does, even if it is adopted.
type Tracker struct {
	id string

	mu         sync.Mutex
	client     *kube.Client
	namespaces sets.Set[string]
	// created has each object that the session created, as the API server returned it. first is the first of them.
	created map[types.UID]*kube.Object
	first   *kube.Object
	// manifests has the manifest that was last applied for each object.
	manifests map[kube.Key]*kube.Object
	// outside lists, in order of creation, the objects that deleting the session's namespaces would not remove.
	outside []*kube.Object
	// given holds the objects that the session created as cluster configuration. Teardown removes them, but they do not count as the session's own.
	given sets.Set[kube.Key]
	// disowned are the objects that teardown must leave, whatever their labels and owners say.
	disowned sets.Set[types.UID]
	// known holds the last state of each object that was seen, and nil for an owner that could not be found.
	// Deleted objects are kept, because their dependents outlive them.
	known map[types.UID]*kube.Object
}

// NewTracker returns the tracker of a session with this ID and these namespaces.
func NewTracker(id string, namespaces ...string) *Tracker {
	return &Tracker{
		id: id, namespaces: sets.New(namespaces...), created: map[types.UID]*kube.Object{}, manifests: map[kube.Key]*kube.Object{},
		given: sets.New[kube.Key](), disowned: sets.New[types.UID](), known: map[types.UID]*kube.Object{},
	}
}

// SetClient gives the tracker a client. Until then it reads no owners.
func (t *Tracker) SetClient(client *kube.Client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.client = client
}

// Owns reports whether an object belongs to the session. It sends no request, so call Resolve first for an object that no watch has delivered.
func (t *Tracker) Owns(object *kube.Object) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.owns(object, nil)
}

// CheckOwned returns an error for an object that the session must not change.
func (t *Tracker) CheckOwned(object *kube.Object) error {
	if !t.Owns(object) {
		return fmt.Errorf("%s is not this scenario's, so it stays as it is", kube.Describe(object))
	}
	return nil
}

// OwnsNamespace reports whether the session created a namespace.
func (t *Tracker) OwnsNamespace(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.namespaces.Has(name)
}

// IsSoleOwner reports whether an object has owners, and all of them are removed with the session's objects.
func (t *Tracker) IsSoleOwner(object *kube.Object) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.isSoleOwner(object, nil)
}

// hasOwnedOwner reports whether one of an object's owners belongs to the session.
func (t *Tracker) hasOwnedOwner(object *kube.Object) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(OwnersOf(object), func(owner corev1.ObjectReference) bool { return t.owns(t.known[owner.UID], nil) })
}

// HasLabel reports whether an object has the session's label. A label that a tool such as kubectl copied does not count.
func (t *Tracker) HasLabel(object *kube.Object) bool {
	return kube.Labels(object)[kube.ScenarioLabel] == t.id && !origin.IsCopiedByTool(object)
}

// BelongsToOtherScenario reports whether an object has the label of another scenario.
func (t *Tracker) BelongsToOtherScenario(object *kube.Object) bool {
	id, labelled := kube.Labels(object)[kube.ScenarioLabel]
	return labelled && id != t.id
}

// isCreatedOrLabelled reports whether the session created an object, or a controller passed the session's label on to it.
func (t *Tracker) isCreatedOrLabelled(object *kube.Object) bool {
	return !t.isDisowned(object) && (t.Created(object.GetUID()) != nil || t.HasLabel(object))
}

// isProvenOwn is stricter than isCreatedOrLabelled. It accepts a label only if the managed fields show that Seatrial wrote it.
func (t *Tracker) isProvenOwn(object *kube.Object) bool {
	return t.Created(object.GetUID()) != nil || kube.Labels(object)[kube.ScenarioLabel] == t.id && origin.HasRunsLabel(object)
}

func (t *Tracker) isDisowned(object *kube.Object) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.disowned.Has(object.GetUID())
}

// disown marks an object as not the session's. For a namespace, this also applies to the objects in it that the session did not create.
func (t *Tracker) disown(object *kube.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.disowned.Insert(object.GetUID())
	if object.GroupVersionKind() != kube.Namespace {
		return
	}
	t.namespaces.Delete(object.GetName())
	// Somebody may have recreated the namespace. Disown the earlier one too, because teardown finds volumes by the namespace's name.
	for uid, known := range t.known {
		if known != nil && kube.KeyOf(known) == kube.KeyOf(object) {
			t.disowned.Insert(uid)
		}
	}
}

// everOwned returns the last state of the session's objects of some kinds, including the deleted ones.
// It leaves out an object that also has another user's object as an owner, because that object stays.
func (t *Tracker) everOwned(kinds ...kube.Kind) (objects []*kube.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, object := range t.known {
		if object != nil && slices.Contains(kinds, object.GroupVersionKind()) && (t.isRoot(object) || t.isSoleOwner(object, nil)) {
			objects = append(objects, object)
		}
	}
	return objects
}

// Observe records the state of an object. It reports whether the object, and so its dependents, started or stopped belonging to the session.
func (t *Tracker) Observe(object *kube.Object) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old, seen := t.known[object.GetUID()]
	if old != nil && kube.Version(old.GetResourceVersion()) > kube.Version(object.GetResourceVersion()) {
		return false
	}
	t.known[object.GetUID()] = object
	return seen && t.owns(old, nil) != t.owns(object, nil)
}

// The caller of the functions below holds the lock.

// isRoot reports whether an object is the session's whatever its owners are.
func (t *Tracker) isRoot(object *kube.Object) bool {
	if len(t.given) > 0 && t.given.Has(kube.KeyOf(object)) || t.disowned.Has(object.GetUID()) {
		return false
	}
	return t.namespaces.Has(object.GetNamespace()) || t.created[object.GetUID()] != nil || t.HasLabel(object)
}

func (t *Tracker) predatesSession(object *kube.Object) bool {
	return t.first != nil && kube.IsOlder(object, t.first)
}

// owns implements Owns by following owner references. path holds the dependents that were already visited, to detect a cycle.
func (t *Tracker) owns(object *kube.Object, path []types.UID) bool {
	if object == nil || slices.Contains(path, object.GetUID()) || t.disowned.Has(object.GetUID()) {
		return false
	}
	return t.isRoot(object) || !t.predatesSession(object) && slices.ContainsFunc(OwnersOf(object), func(owner corev1.ObjectReference) bool {
		return t.owns(t.known[owner.UID], append(path, object.GetUID()))
	})
}

func (t *Tracker) isSoleOwner(object *kube.Object, path []types.UID) bool {
	if slices.Contains(path, object.GetUID()) || t.predatesSession(object) || t.disowned.Has(object.GetUID()) {
		return false
	}
	references := OwnersOf(object)
	for _, reference := range references {
		owner := t.known[reference.UID]
		if owner == nil || !t.isRoot(owner) && !t.isSoleOwner(owner, append(path, object.GetUID())) {
			return false
		}
	}
	return len(references) > 0
}

// Everything is the ownership of a session that has a whole cluster to itself.
type Everything struct{}

// Resolve has nothing to read.
func (Everything) Resolve(context.Context, *kube.Object) error { return nil }

// Observe has nothing to record.
func (Everything) Observe(*kube.Object) bool { return false }

// Owns is always true.
func (Everything) Owns(*kube.Object) bool { return true }

// BelongsToOtherScenario is always false.
func (Everything) BelongsToOtherScenario(*kube.Object) bool { return false }
