package observe

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
)

// history is what the cache remembers of earlier states and of deleted objects.
type history struct {
	states     map[kube.Kind][]*kube.Object
	vocabulary map[kube.Kind]*match.Vocabulary
	owned      map[types.UID]bool
}

func newHistory() history {
	return history{states: map[kube.Kind][]*kube.Object{}, vocabulary: map[kube.Kind]*match.Vocabulary{}, owned: map[types.UID]bool{}}
}

func (h history) vocabularyOf(kind kube.Kind) *match.Vocabulary {
	if h.vocabulary[kind] == nil {
		h.vocabulary[kind] = &match.Vocabulary{}
	}
	return h.vocabulary[kind]
}

// add records a change. The old entry is nil for a new object.
func (h history) add(old, e *entry, belongsToOtherScenario bool) {
	kind := e.object.GroupVersionKind()
	if !belongsToOtherScenario {
		h.vocabularyOf(kind).Add(e.object.Object)
	}
	if old == nil || old.owned != e.owned || !maps.Equal(kube.Labels(old.object), kube.Labels(e.object)) {
		h.states[kind] = append(h.states[kind], e.object)
	}
	h.owned[e.object.GetUID()] = e.owned
}

// Remember adds the words of some objects to those that Words returns. It does not store the objects.
func (c *Cache) Remember(objects []*kube.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, object := range objects {
		c.history.vocabularyOf(object.GroupVersionKind()).Add(object.Object)
	}
}

// History returns each object of a kind as it was first seen, and again after each change of its labels or its ownership.
// Those are the changes that can make a pattern select it.
func (c *Cache) History(kind kube.Kind) []*kube.Object {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Clip(c.history.states[kind])
}

// WasOwned reports whether an object was the session's when it was last seen.
func (c *Cache) WasOwned(uid types.UID) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.history.owned[uid]
}

// Words returns the keys or strings that objects of a kind have ever had at a path. Other scenarios' objects do not count.
func (c *Cache) Words(kind kube.Kind, path []string) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.history.vocabulary[kind].Words(path)
}

// TypeAt returns "string" or "number" if objects of a kind have only had that type at a path. Otherwise it returns "".
func (c *Cache) TypeAt(kind kube.Kind, path []string) string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.history.vocabulary[kind].Type(path)
}
