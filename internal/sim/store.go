package sim

import (
	"container/list"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// entry is one state of an object. It is immutable, except for typed, which the store's lock guards.
type entry struct {
	object  *kube.Object
	created time.Time
	order   int
	typed   any
}

type objectKey struct {
	kind            kube.Kind
	namespace, name string
}

func keyOf(object *kube.Object) objectKey {
	return objectKey{object.GroupVersionKind(), object.GetNamespace(), object.GetName()}
}

// store holds a world's objects in the order of their creation.
type store struct {
	mu     sync.Mutex
	byKind map[kube.Kind]*list.List
	kinds  []kube.Kind
	byUID  map[types.UID]*list.Element
	byName map[objectKey]*list.Element
	gone   map[types.UID]bool
	count  int
	// restamps is set in a virtual world, where the API server's timestamps must be replaced with virtual times.
	restamps bool
}

func newStore() *store {
	return &store{
		byKind: map[kube.Kind]*list.List{}, byUID: map[types.UID]*list.Element{},
		byName: map[objectKey]*list.Element{}, gone: map[types.UID]bool{},
	}
}

// apply stores a change, and reports false if the store already has a later state. For a deletion, it returns the object's last known state.
func (s *store) apply(change kube.Change, now time.Time) (kube.Change, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	uid := change.Object.GetUID()
	element := s.byUID[uid]
	switch {
	case s.gone[uid]:
		return change, false
	case change.Deleted:
		s.gone[uid] = true
		if element == nil {
			return change, false
		}
		return kube.Change{Object: s.remove(element), Deleted: true}, true
	case element == nil:
		if s.restamps {
			restamp(change.Object, nil, now)
		}
		s.insert(change.Object, now)
		return change, true
	}
	old := element.Value.(*entry)
	if kube.Version(change.Object.GetResourceVersion()) <= kube.Version(old.object.GetResourceVersion()) {
		return change, false
	}
	if s.restamps {
		restamp(change.Object, old.object, now)
	}
	element.Value = &entry{object: change.Object, created: old.created, order: old.order}
	return change, true
}

func (s *store) insert(object *kube.Object, now time.Time) {
	kind := object.GroupVersionKind()
	if s.byKind[kind] == nil {
		s.byKind[kind], s.kinds = list.New(), append(s.kinds, kind)
	}
	s.count++
	element := s.byKind[kind].PushBack(&entry{object: object, created: now, order: s.count})
	s.byUID[object.GetUID()], s.byName[keyOf(object)] = element, element
}

func (s *store) remove(element *list.Element) *kube.Object {
	object := element.Value.(*entry).object
	s.byKind[object.GroupVersionKind()].Remove(element)
	delete(s.byUID, object.GetUID())
	if s.byName[keyOf(object)] == element {
		delete(s.byName, keyOf(object))
	}
	return object
}

// entries returns the entries of the given kinds, or of all kinds.
func (s *store) entries(kinds ...kube.Kind) []*entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(kinds) == 0 {
		kinds = s.kinds
	}
	var entries []*entry
	for _, kind := range kinds {
		if objects := s.byKind[kind]; objects != nil {
			for element := objects.Front(); element != nil; element = element.Next() {
				entries = append(entries, element.Value.(*entry))
			}
		}
	}
	return entries
}

func (s *store) withUID(uid types.UID) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return entryOf(s.byUID[uid])
}

func (s *store) named(key objectKey) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return entryOf(s.byName[key])
}

func (s *store) isGone(uid types.UID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gone[uid]
}

func entryOf(element *list.Element) *entry {
	if element == nil {
		return nil
	}
	return element.Value.(*entry)
}
