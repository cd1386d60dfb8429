package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// ownership decides which objects are the scenario's. They are those in its namespaces, those that it created or that
// have its label, and all that these own through a chain of owner references. An event belongs to the object that it is about.
// An object that was there before the scenario never becomes the scenario's, whatever adopts it.
type ownership struct {
	id string

	mu sync.Mutex
	// client is nil until the scenario has a sandbox.
	client     *kube.Client
	namespaces sets.Set[string]
	created    sets.Set[types.UID]
	// given are those that the scenario created only because the cluster is the run's. They are removed, but are not its own.
	given sets.Set[objectKey]
	// disowned are those that teardown must leave, whatever their labels and owners say.
	disowned sets.Set[types.UID]
	// first is the first object that the scenario created, or nil.
	first *kube.Object
	// known has the last state of each object that was seen, and nil for an owner that could not be found.
	// Deleted objects stay, because their dependents outlive them.
	known map[types.UID]*kube.Object
}

func newOwnership(id, namespace string) *ownership {
	return &ownership{
		id: id, namespaces: sets.New(namespace), created: sets.New[types.UID](), given: sets.New[objectKey](), disowned: sets.New[types.UID](),
		known: map[types.UID]*kube.Object{},
	}
}

func (o *ownership) connect(client *kube.Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.client = client
}

func (o *ownership) takeAsGiven(object *kube.Object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.given.Insert(keyOf(object))
}

// owns answers from what is known, and never blocks. Call resolve first for an object that the cache has not seen.
func (o *ownership) owns(object *kube.Object) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.leadsToScenario(object, nil)
}

// check returns an error for an object that the scenario must not change.
func (o *ownership) check(object *kube.Object) error {
	if !o.owns(object) {
		return fmt.Errorf("%s is not this scenario's, so it stays as it is", kube.Describe(object))
	}
	return nil
}

// isSoleOwner reports whether an object has owners, and all of them go when the scenario's objects do.
func (o *ownership) isSoleOwner(object *kube.Object) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.leadsOnlyToScenario(object, nil)
}

// wrote reports whether the scenario created an object itself, or passed its label on to it.
func (o *ownership) wrote(object *kube.Object) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.disowned.Has(object.GetUID()) && (o.created.Has(object.GetUID()) || o.hasLabel(object))
}

// isProvenOwn is stricter than wrote. It accepts a label only if the API server's record shows that this program wrote it.
func (o *ownership) isProvenOwn(object *kube.Object) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.created.Has(object.GetUID()) || labelsOf(object)[kube.ScenarioLabel] == o.id && origin.HasRunsLabel(object)
}

func (o *ownership) hasLabel(object *kube.Object) bool {
	return labelsOf(object)[kube.ScenarioLabel] == o.id && !origin.IsCopiedByTool(object)
}

// disown gives up an object. For a namespace, it also gives up what the scenario has not put into it.
func (o *ownership) disown(object *kube.Object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.disowned.Insert(object.GetUID())
	if object.GroupVersionKind() != kube.Namespace {
		return
	}
	o.namespaces.Delete(object.GetName())
	// The scenario's namespace of this name may have been replaced by somebody's. Its volumes are found by that name.
	for uid, known := range o.known {
		if known != nil && keyOf(known) == keyOf(object) {
			o.disowned.Insert(uid)
		}
	}
}

// everOwned returns the last state of the scenario's objects of some kinds, including those that are gone.
func (o *ownership) everOwned(kinds ...kube.Kind) (objects []*kube.Object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, object := range o.known {
		if object != nil && slices.Contains(kinds, object.GroupVersionKind()) && o.leadsToScenario(object, nil) {
			objects = append(objects, object)
		}
	}
	return objects
}

func (o *ownership) ownsNamespace(name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.namespaces.Has(name)
}

// isRoot reports whether an object is the scenario's whatever its owners are. It needs the lock.
func (o *ownership) isRoot(object *kube.Object) bool {
	if len(o.given) > 0 && o.given.Has(keyOf(object)) || o.disowned.Has(object.GetUID()) {
		return false
	}
	return o.namespaces.Has(object.GetNamespace()) || o.created.Has(object.GetUID()) || o.hasLabel(object)
}

// predatesScenario needs the lock.
func (o *ownership) predatesScenario(object *kube.Object) bool {
	return o.first != nil && kube.IsOlder(object, o.first)
}

// leadsToScenario needs the lock. The path has the dependents through which it came, so that a cycle ends.
func (o *ownership) leadsToScenario(object *kube.Object, path []types.UID) bool {
	if object == nil || slices.Contains(path, object.GetUID()) || o.disowned.Has(object.GetUID()) {
		return false
	}
	if o.isRoot(object) {
		return true
	}
	return !o.predatesScenario(object) && slices.ContainsFunc(ownersOf(object), func(owner corev1.ObjectReference) bool {
		return o.leadsToScenario(o.known[owner.UID], append(path, object.GetUID()))
	})
}

// leadsOnlyToScenario needs the lock.
func (o *ownership) leadsOnlyToScenario(object *kube.Object, path []types.UID) bool {
	if slices.Contains(path, object.GetUID()) || o.predatesScenario(object) || o.disowned.Has(object.GetUID()) {
		return false
	}
	references := ownersOf(object)
	for _, reference := range references {
		owner := o.known[reference.UID]
		if owner == nil || !o.isRoot(owner) && !o.leadsOnlyToScenario(owner, append(path, object.GetUID())) {
			return false
		}
	}
	return len(references) > 0
}

// remember notes the state of an object. It reports whether that changes an earlier answer about it, and so about its dependents.
func (o *ownership) remember(object *kube.Object) (changed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	old, seen := o.known[object.GetUID()]
	if old != nil && kube.Version(old.GetResourceVersion()) > kube.Version(object.GetResourceVersion()) {
		return false
	}
	o.known[object.GetUID()] = object
	return seen && o.leadsToScenario(old, nil) != o.leadsToScenario(object, nil)
}

// rememberCreated notes an object that the scenario has created. It reports whether that may change an earlier answer.
func (o *ownership) rememberCreated(object *kube.Object) (changed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	old, seen := o.known[object.GetUID()]
	changed = seen && !o.leadsToScenario(old, nil)
	if old == nil {
		o.known[object.GetUID()] = object
	}
	o.created.Insert(object.GetUID())
	o.first = cmp.Or(o.first, object)
	if object.GroupVersionKind() == kube.Namespace && !o.given.Has(keyOf(object)) {
		o.namespaces.Insert(object.GetName())
		return true
	}
	return changed
}

// resolve reads those owners of an object that have not been seen, and theirs in turn. Each is read once.
// It holds no lock during a request, so it delays only its caller.
func (o *ownership) resolve(ctx context.Context, object *kube.Object) error {
	client, unseen := o.unseenOwners(object)
	for client != nil && len(unseen) > 0 {
		for _, reference := range unseen {
			owner, err := getOwner(ctx, client, reference)
			if err != nil {
				return fmt.Errorf("cannot tell whether %s is this scenario's: %w", kube.Describe(object), err)
			}
			o.rememberOwner(reference.UID, owner)
		}
		client, unseen = o.unseenOwners(object)
	}
	return nil
}

// rememberOwner keeps a state that a watch delivered while the owner was being read.
func (o *ownership) rememberOwner(uid types.UID, owner *kube.Object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.known[uid] == nil {
		o.known[uid] = owner
	}
}

// unseenOwners follows the chains of owners as far as they are known, and returns where they break off.
func (o *ownership) unseenOwners(object *kube.Object) (_ *kube.Client, unseen []corev1.ObjectReference) {
	o.mu.Lock()
	defer o.mu.Unlock()
	visited := sets.New[types.UID]()
	for queue := []*kube.Object{object}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == nil || o.isRoot(queue[0]) {
			continue
		}
		for _, reference := range ownersOf(queue[0]) {
			if visited.Has(reference.UID) {
				continue
			}
			visited.Insert(reference.UID)
			if owner, seen := o.known[reference.UID]; seen {
				queue = append(queue, owner)
			} else {
				unseen = append(unseen, reference)
			}
		}
	}
	return o.client, unseen
}

// getOwner returns nil for an owner that is gone, was replaced or may not be read.
func getOwner(ctx context.Context, client *kube.Client, reference corev1.ObjectReference) (*kube.Object, error) {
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

// ownersOf returns an object's owner references or, for an event, the object that it is about.
func ownersOf(object *kube.Object) (owners []corev1.ObjectReference) {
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
