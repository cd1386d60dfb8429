package engine

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// savedObjects holds what expect steps have saved, by name.
type savedObjects struct {
	// lists is the variable `saved`.
	lists map[string]any
	// kinds has the kinds that each list may hold.
	kinds map[string][]subject
}

func newSavedObjects() *savedObjects {
	return &savedObjects{lists: map[string]any{}, kinds: map[string][]subject{}}
}

func (s *savedObjects) put(name string, objects []*kube.Object, kinds []subject) {
	s.lists[name] = fieldsOf(objects)
	s.kinds[name] = kinds
}

func (s *savedObjects) byUID(name string) (map[types.UID]*kube.Object, error) {
	list, ok := s.lists[name].([]any)
	if !ok {
		return nil, fmt.Errorf("the step that saves %q was left out", name)
	}
	objects := map[types.UID]*kube.Object{}
	for _, fields := range list {
		object := &kube.Object{Object: fields.(map[string]any)}
		objects[object.GetUID()] = object
	}
	return objects, nil
}

// check holds what expressions read from saved objects to their schemas.
func (s *savedObjects) check(vars expr.Vars, expressions ...*expr.Expr) error {
	for _, e := range expressions {
		if err := (subjects{saved: s.kinds}).check(e, vars); err != nil {
			return err
		}
	}
	return nil
}
