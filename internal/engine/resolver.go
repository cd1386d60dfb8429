package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// resolver turns a step's templates into manifests and selections.
type resolver struct {
	config
	client  *kube.Client
	cache   *cache
	watches *watches
}

// render replaces a template's expressions, and gives the object its namespace if its kind has one.
func (r *resolver) render(template scenario.Object, vars expr.Vars) (*kube.Object, error) {
	body, err := r.Render(template, vars)
	if err != nil {
		return nil, err
	}
	object := &kube.Object{Object: body}
	r.cache.secrets.learn(object)
	for _, key := range []string{"name", "namespace"} {
		if value, given := kube.Field[map[string]any](object, "metadata")[key]; given && kube.Field[string](object, "metadata", key) == "" {
			return nil, template.Errorf("metadata.%s must be text that is not empty, and is %#v", key, value)
		}
	}
	scope, err := r.watches.scopeOf(object.GroupVersionKind(), object.GetNamespace())
	if meta.IsNoMatchError(err) {
		return nil, template.Errorf("the cluster has no kind %s in %s; check the spelling, and the scenario's needs", object.GetKind(), object.GetAPIVersion())
	}
	if err != nil {
		return nil, template.Errorf("%w", err)
	}
	if err := r.checkNeeded(scope.Kind); err != nil {
		return nil, template.Errorf("%w", err)
	}
	object.SetNamespace(scope.Namespace)
	return object, nil
}

// checkNeeded refuses a kind whose component the scenario does not need. Its fake would not act, though a real controller would.
func (r *resolver) checkNeeded(kind kube.Kind) error {
	actsOnKind := func(c *component.Component) bool { return slices.Contains(c.FakeKinds, kind) }
	all := r.options.Components.Components
	i := slices.IndexFunc(all, actsOnKind)
	if i < 0 || slices.ContainsFunc(r.needs, actsOnKind) {
		return nil
	}
	return fmt.Errorf("%s belongs to %s, which is not in the scenario's needs", kind.Kind, all[i].Name)
}

// manifest renders an object that a step writes.
func (r *resolver) manifest(template scenario.Object, vars expr.Vars) (*kube.Object, error) {
	object, err := r.render(template, vars)
	if err != nil {
		return nil, err
	}
	// The name is chosen here and not by the server, so that a repeated request cannot make a second object.
	if object.GetName() == "" {
		object.SetName(object.GetGenerateName() + rand.String(5))
	}
	for key, value := range labelsOf(object) {
		if _, isText := value.(string); !isText {
			return nil, template.Errorf("the label %s is %v where text belongs; string() converts it", key, value)
		}
	}
	addPlacement(object.Object, vars["cluster"].(map[string]any))
	r.adaptNamespace(object)
	return object, nil
}

// drafts renders all manifests of a step before its first write, which may be that of a CRD for the others.
// It leaves out what cannot be rendered, since that fails the step when its turn comes.
func (r *resolver) drafts(step *scenario.Step, vars expr.Vars, times int) (drafts []*kube.Object) {
	for index := range times {
		for _, template := range step.Objects {
			body, err := r.Render(template, vars.With("index", int64(index)))
			if err != nil {
				continue
			}
			draft := &kube.Object{Object: body}
			if namespaced, err := r.client.Namespaced(draft.GroupVersionKind()); namespaced || err != nil {
				draft.SetNamespace(cmp.Or(draft.GetNamespace(), r.namespace))
			} else {
				draft.SetNamespace("")
			}
			addPlacement(body, vars["cluster"].(map[string]any))
			r.adaptNamespace(draft)
			drafts = append(drafts, draft)
		}
	}
	return drafts
}

// selections renders patterns, and brings the cache up to date for them.
func (r *resolver) selections(ctx context.Context, patterns []scenario.Object, vars expr.Vars) ([]*selection, error) {
	var all []*selection
	for _, template := range patterns {
		pattern, err := r.render(template, vars)
		if err != nil {
			return nil, err
		}
		schema, err := r.client.Schema(ctx, pattern.GroupVersionKind())
		if err == nil {
			err = cmp.Or(schema.Check(pattern.Object), checkSelector(pattern))
		}
		if err != nil {
			return nil, template.Errorf("%s: %w", pattern.GetKind(), err)
		}
		if err := r.watches.addNamespace(ctx, pattern.GetNamespace(), false); err != nil {
			return nil, err
		}
		all = append(all, newSelection(template.Pos, pattern, schema, r.cache))
	}
	return all, r.watches.sync(ctx, scopesOf(all)...)
}

// clientFor returns the client that a step writes with. It impersonates the ServiceAccount that the step names in `as`.
func (r *resolver) clientFor(ctx context.Context, step *scenario.Step, vars expr.Vars) (*kube.Client, error) {
	if step.As == "" {
		return r.client, nil
	}
	name, err := expr.RenderText(step.As, vars)
	if err != nil {
		return nil, err
	}
	// The account must exist. A misspelt one would be refused everything, and so pass any reject.
	if _, err := r.client.Get(ctx, kube.ServiceAccount, r.namespace, name); err != nil {
		return nil, fmt.Errorf("as: %w", err)
	}
	return r.client.As(r.namespace, name)
}
