package sim

import (
	"slices"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// versions lets fakes see each custom kind in its stored version only, whichever version a step writes or reads.
type versions struct {
	kinds []CustomKind
	// inUse has the older versions that the scenario has asked for.
	inUse sync.Map
}

// storedKind returns the stored version of a kind. That is the first entry of kinds with the same group and name.
func storedKind(kinds []CustomKind, kind kube.Kind) kube.Kind {
	if i := slices.IndexFunc(kinds, func(k CustomKind) bool { return k.Kind.GroupKind() == kind.GroupKind() }); i >= 0 {
		return kinds[i].Kind
	}
	return kind
}

// convert returns an object in another version of its kind. It does not modify the object.
func convert(kinds []CustomKind, object *kube.Object, to kube.Kind) *kube.Object {
	from := object.GroupVersionKind()
	if from == to {
		return object
	}
	converted := object.DeepCopy()
	converted.SetGroupVersionKind(to)
	for _, kind := range kinds {
		if kind.Kind == from && kind.ToStored != nil {
			kind.ToStored(converted)
		}
	}
	for _, kind := range kinds {
		if kind.Kind == to && kind.FromStored != nil {
			kind.FromStored(converted)
		}
	}
	return converted
}

// toStored converts a change that a step made in an older version.
func (v *versions) toStored(change kube.Change) kube.Change {
	kind := change.Object.GroupVersionKind()
	if stored := storedKind(v.kinds, kind); stored != kind {
		change.Object = convert(v.kinds, change.Object, stored)
	}
	return change
}

// inOlder returns a change in each older version of its kind that is in use, as a watch of that version would report it.
func (v *versions) inOlder(change kube.Change) (changes []kube.Change) {
	v.inUse.Range(func(key, _ any) bool {
		if older := key.(kube.Kind); older.GroupKind() == change.Object.GroupVersionKind().GroupKind() {
			changes = append(changes, kube.Change{Object: convert(v.kinds, change.Object, older), Deleted: change.Deleted})
		}
		return true
	})
	return changes
}

// reportInVersion passes the world's objects of a kind to OnChange in that version, now and after each later change.
// It does nothing for the stored version.
func (l *Loop) reportInVersion(kind kube.Kind) {
	stored := storedKind(l.versions.kinds, kind)
	if stored == kind || l.World.config.OnChange == nil {
		return
	}
	if _, already := l.versions.inUse.LoadOrStore(kind, true); already {
		return
	}
	for _, object := range l.World.Objects(stored) {
		l.World.config.OnChange(kube.Change{Object: convert(l.versions.kinds, object, kind)})
	}
}
