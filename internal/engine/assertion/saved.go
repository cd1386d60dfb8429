package assertion

import (
	"maps"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Saved has the objects that expect steps have saved, by name. A Saved is never modified, so watches can read it without a lock.
type Saved struct {
	// Lists is the variable `saved`.
	Lists   map[string]any
	Kinds   map[string][]Subject
	Objects map[string][]*kube.Object
}

// NewSaved returns a Saved with nothing in it.
func NewSaved() Saved {
	return Saved{map[string]any{}, map[string][]Subject{}, map[string][]*kube.Object{}}
}

// With returns a copy that has these objects under a name.
func (s Saved) With(name string, objects []*kube.Object, kinds []Subject) Saved {
	s = Saved{maps.Clone(s.Lists), maps.Clone(s.Kinds), maps.Clone(s.Objects)}
	s.Lists[name], s.Kinds[name], s.Objects[name] = kube.Contents(objects), kinds, append([]*kube.Object{}, objects...)
	return s
}
