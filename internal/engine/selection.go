package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// selection is a pattern, split into what selects and what must match.
type selection struct {
	yamlfile.Pos
	scope  kube.Scope
	name   string
	labels map[string]any
	rest   map[string]any
	schema *match.Schema
}

// render gives an object its values, and its namespace if its kind has one.
func (r *Run) render(template scenario.Object, vars expr.Vars) (*kube.Object, error) {
	body, err := r.Render(template, vars)
	if err != nil {
		return nil, err
	}
	object := &kube.Object{Object: body}
	r.secrets.learn(object)
	for _, key := range []string{"name", "namespace"} {
		if value, given := kube.Field[map[string]any](object, "metadata")[key]; given && kube.Field[string](object, "metadata", key) == "" {
			return nil, template.Errorf("metadata.%s must be text that is not empty, and is %#v", key, value)
		}
	}
	scope, err := r.scopeOf(object.GroupVersionKind(), object.GetNamespace())
	if meta.IsNoMatchError(err) {
		return nil, template.Errorf("the cluster has no kind %s in %s; check the spelling, and the scenario's needs", object.GetKind(), object.GetAPIVersion())
	}
	if err == nil {
		err = r.checkNeeded(scope.Kind)
	}
	if err != nil {
		return nil, template.Errorf("%w", err)
	}
	object.SetNamespace(scope.Namespace)
	return object, nil
}

// checkNeeded refuses a kind that no controller would act on in simulation, though on a cluster one would.
func (r *Run) checkNeeded(kind kube.Kind) error {
	var owners []string
	for _, c := range r.options.Components.Components {
		for _, custom := range c.Model.Kinds {
			if custom.Kind == kind {
				owners = append(owners, c.Name)
			}
		}
	}
	if len(owners) == 0 || slices.ContainsFunc(owners, func(name string) bool { return slices.Contains(r.Needs, name) }) {
		return nil
	}
	return fmt.Errorf("%s belongs to %s, which is not in the scenario's needs", kind.Kind, owners[0])
}

func (r *Run) selections(templates []scenario.Object) ([]*selection, error) {
	var all []*selection
	for _, template := range templates {
		object, err := r.render(template, r.vars)
		if err != nil {
			return nil, err
		}
		s := &selection{Pos: template.Pos, scope: kube.Scope{Kind: object.GroupVersionKind(), Namespace: object.GetNamespace()}, name: object.GetName()}
		if s.schema, err = r.client.Schema(r.ctx, s.scope.Kind); err == nil {
			err = s.schema.Check(object.Object)
		}
		if err != nil {
			return nil, template.Errorf("%s: %w", object.GetKind(), err)
		}
		s.rest = object.Object
		metadata := kube.Field[map[string]any](object, "metadata")
		if s.name == "" {
			s.labels = labelsOf(object)
			delete(metadata, "labels")
		}
		delete(metadata, "name")
		delete(metadata, "namespace")
		maps.DeleteFunc(s.rest, func(key string, _ any) bool {
			return key == "apiVersion" || key == "kind" || key == "metadata" && len(metadata) == 0
		})
		all = append(all, s)
	}
	return all, r.sync(r.ctx, scopesOf(all)...)
}

func scopesOf(selections []*selection) []kube.Scope {
	scopes := make([]kube.Scope, len(selections))
	for i, s := range selections {
		scopes[i] = s.scope
	}
	return scopes
}

// selects never takes an object of another scenario. It needs the sight's lock.
func (s *selection) selects(object *kube.Object, view *sight) bool {
	labels := labelsOf(object)
	switch owner, labelled := labels[kube.ScenarioLabel]; {
	case object.GroupVersionKind() != s.scope.Kind, object.GetNamespace() != s.scope.Namespace, labelled && owner != view.id:
		return false
	case s.name != "":
		return object.GetName() == s.name
	case len(s.labels) == 0:
		return view.owns(object)
	}
	for key, value := range s.labels {
		if labels[key] != value {
			return false
		}
	}
	return true
}

// current returns the selected objects, the oldest first.
func (s *selection) current(view *sight) []*kube.Object {
	view.Lock()
	defer view.Unlock()
	var objects []*kube.Object
	for _, object := range view.objects[s.scope.Kind] {
		if s.selects(object, view) {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, view.byAge)
	return objects
}

// everSelected needs the sight's lock.
func (s *selection) everSelected(view *sight) bool {
	return slices.ContainsFunc(view.past[s.scope.Kind], func(o *kube.Object) bool { return s.selects(o, view) })
}

func (s *selection) differences(object *kube.Object) []string {
	var lines []string
	for _, difference := range match.Diff(s.rest, object.Object, s.schema) {
		if s.scope.Kind == kube.Secret && !strings.HasPrefix(difference.Path, "metadata") {
			difference.Want, difference.Got = "one value", "another"
		}
		lines = append(lines, difference.String())
	}
	return lines
}

func (s *selection) String() string {
	switch {
	case s.name != "":
		return fmt.Sprintf("%s named %s", s.scope.Kind.Kind, s.name)
	case len(s.labels) > 0:
		return fmt.Sprintf("%s with the labels %s", s.scope.Kind.Kind, strings.TrimPrefix(fmt.Sprint(s.labels), "map"))
	}
	return s.scope.Kind.Kind + " of this scenario"
}

func rootedAt(variable string) func(expr.Reference) bool {
	return func(from expr.Reference) bool { return from.Root == variable }
}

// checkFields reports the fields that an expression reads from a root, and that the schema lacks.
func checkFields(e *expr.Expr, schema *match.Schema, isRoot func(expr.Reference) bool) error {
	if e == nil {
		return nil
	}
	references, err := e.References()
	for _, reference := range references {
		if isRoot(reference) && err == nil {
			err = schema.CheckPath(reference.Path)
		}
	}
	if err != nil {
		return errors.New(e.Source + ": " + err.Error())
	}
	return nil
}
