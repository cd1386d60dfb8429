package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// sight is what a scenario has seen of the cluster. Its lock also guards what its listeners keep.
type sight struct {
	id      string
	abort   context.CancelCauseFunc
	secrets *secrets
	changed chan struct{}

	sync.Mutex
	namespaces map[string]bool
	objects    map[kube.Kind]map[types.UID]*kube.Object
	// past has one state for each name and set of labels that was ever seen.
	past      map[kube.Kind][]*kube.Object
	firstSeen map[types.UID]uint64
	listeners []*func(kube.Change)
	gaps      int
}

func newSight(namespace, id string, abort context.CancelCauseFunc, secrets *secrets) *sight {
	return &sight{
		id: id, abort: abort, secrets: secrets, changed: make(chan struct{}, 1), namespaces: map[string]bool{namespace: true},
		objects: map[kube.Kind]map[types.UID]*kube.Object{}, past: map[kube.Kind][]*kube.Object{}, firstSeen: map[types.UID]uint64{},
	}
}

func (s *sight) OnChange(change kube.Change) {
	s.Lock()
	defer s.Unlock()
	object, kind := change.Object, change.Object.GroupVersionKind()
	if s.objects[kind] == nil {
		s.objects[kind] = map[types.UID]*kube.Object{}
	}
	if old := s.objects[kind][object.GetUID()]; old == nil || !maps.Equal(labelsOf(old), labelsOf(object)) {
		s.past[kind] = append(s.past[kind], object)
	}
	s.firstSeen[object.GetUID()] = cmp.Or(s.firstSeen[object.GetUID()], kube.Version(object.GetResourceVersion()))
	if s.objects[kind][object.GetUID()] = object; change.Deleted {
		delete(s.objects[kind], object.GetUID())
	}
	s.secrets.learn(object)
	// A listener may run in a watch's goroutine, where a panic would end the process without teardown.
	if err := guard(func() error {
		for _, listener := range s.listeners {
			(*listener)(change)
		}
		return nil
	}); err != nil {
		s.abort(err)
	}
	kube.Notify(s.changed)
}

func (s *sight) OnRelist() {
	s.Lock()
	defer s.Unlock()
	s.gaps++
	kube.Notify(s.changed)
}

func (s *sight) OnWatchError(err error) { s.abort(err) }

// listen calls the listener, under the lock, for each change until stop is called.
func (s *sight) listen(listener func(kube.Change)) (stop func()) {
	return s.listenFrom(func() {}, listener)
}

// listenFrom first calls start under the same lock, so that no change falls between the two.
func (s *sight) listenFrom(start func(), listener func(kube.Change)) (stop func()) {
	s.Lock()
	defer s.Unlock()
	start()
	s.listeners = append(s.listeners, &listener)
	return func() {
		s.Lock()
		defer s.Unlock()
		s.listeners = slices.DeleteFunc(s.listeners, func(l *func(kube.Change)) bool { return l == &listener })
	}
}

// locked reads what the lock guards.
func locked[T any](s *sight, read func() T) T {
	s.Lock()
	defer s.Unlock()
	return read()
}

// owns reports whether an object is the scenario's. It needs the lock.
func (s *sight) owns(object *kube.Object) bool {
	return s.namespaces[object.GetNamespace()] || labelsOf(object)[kube.ScenarioLabel] == s.id
}

// owned returns the scenario's objects of a kind, by name. It needs the lock.
func (s *sight) owned(kind kube.Kind) []*kube.Object {
	objects := slices.DeleteFunc(slices.Collect(maps.Values(s.objects[kind])), func(o *kube.Object) bool { return !s.owns(o) })
	slices.SortFunc(objects, byName)
	return objects
}

// byAge needs the lock. A creation time has only seconds, so the version at first sight decides within one.
func (s *sight) byAge(a, b *kube.Object) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(s.firstSeen[a.GetUID()], s.firstSeen[b.GetUID()]))
}

func (s *sight) ownNamespaces() []string {
	return locked(s, func() []string { return slices.Sorted(maps.Keys(s.namespaces)) })
}

func byName(a, b *kube.Object) int {
	return cmp.Or(cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetNamespace(), b.GetNamespace()))
}

func labelsOf(object *kube.Object) map[string]any {
	return kube.Field[map[string]any](object, "metadata", "labels")
}
