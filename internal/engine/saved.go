package engine

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// savedObjects holds what expect steps have saved, by name.
type savedObjects struct {
	// lists is the variable `saved`.
	lists   map[string]any
	schemas map[string]*match.Schema
}

func newSavedObjects() *savedObjects {
	return &savedObjects{lists: map[string]any{}, schemas: map[string]*match.Schema{}}
}

// put saves objects. The schema of the list is nil if they may be of several kinds.
func (s *savedObjects) put(name string, objects []*kube.Object, schema *match.Schema) {
	s.lists[name] = fieldsOf(objects)
	s.schemas[name] = schema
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

// checkFields reports a field that an expression reads from a saved object, and that its kind lacks.
func (s *savedObjects) checkFields(expressions ...*expr.Expr) error {
	for _, e := range expressions {
		if err := checkFields(e, &match.Schema{Fields: s.schemas, Open: true}, rootedAt("saved")); err != nil {
			return err
		}
	}
	return nil
}

func rootedAt(variable string) func(expr.Reference) bool {
	return func(reference expr.Reference) bool { return reference.Root == variable }
}

// checkFields reports a field that an expression reads from a root, and that the root's schema lacks.
func checkFields(e *expr.Expr, schema *match.Schema, isRoot func(expr.Reference) bool) error {
	if e == nil {
		return nil
	}
	references, err := e.References()
	for _, reference := range references {
		if err == nil && isRoot(reference) {
			err = schema.CheckPath(reference.Path)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.Source, err)
	}
	return nil
}
