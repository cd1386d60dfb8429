package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/engine/vacuity"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// resolver turns a step's templates into manifests and selections.
type resolver struct {
	scenario *scenario.Scenario
	session  *Session
}

// render replaces a template's expressions, and gives the object its namespace if its kind has one.
func (r resolver) render(template scenario.Object, vars expr.Vars) (*kube.Object, error) {
	body, err := r.scenario.Render(template, vars)
	if err != nil {
		return nil, err
	}
	object := &kube.Object{Object: body}
	r.session.options.Secrets.AddObject(object.Object)
	for _, key := range []string{"name", "namespace"} {
		if value, given := kube.Field[map[string]any](object, "metadata")[key]; given && kube.Field[string](object, "metadata", key) == "" {
			return nil, template.Errorf("metadata.%s must be text that is not empty, and is %#v", key, value)
		}
	}
	if isSubresource(object.GroupVersionKind()) {
		object.SetNamespace(cmp.Or(object.GetNamespace(), r.session.namespace))
		return object, nil
	}
	scope, err := r.session.watches.ScopeOf(object.GroupVersionKind(), object.GetNamespace())
	if refusal := r.session.refuseAPIOfFake(object.GroupVersionKind()); meta.IsNoMatchError(err) && refusal != nil {
		return nil, template.Errorf("%w", refusal)
	}
	if meta.IsNoMatchError(err) {
		return nil, template.Errorf("the cluster has no kind %s in %s; check the spelling, and the scenario's needs", object.GetKind(), object.GetAPIVersion())
	}
	if err != nil {
		return nil, template.Errorf("%w", err)
	}
	if err := r.session.checkNeeded(scope.Kind); err != nil {
		return nil, template.Errorf("%w", err)
	}
	object.SetNamespace(scope.Namespace)
	return object, nil
}

// manifest renders an object that a step writes.
func (r resolver) manifest(template scenario.Object, vars expr.Vars) (*kube.Object, error) {
	object, err := r.render(template, vars)
	if err != nil {
		return nil, err
	}
	if object.GetName() == "" {
		generateName(object)
	}
	for key, value := range kube.Labels(object) {
		if _, isText := value.(string); !isText {
			return nil, template.Errorf("the label %s is %v where text belongs; string() converts it", key, value)
		}
	}
	r.session.adapt(object)
	return object, nil
}

// drafts renders all manifests of a step before the first is written. It accepts unknown kinds, because the step may create their CRD.
// It skips a manifest that cannot be rendered, because the step reports that error later.
func (r resolver) drafts(step *scenario.Step, vars expr.Vars, times int) (drafts []*kube.Object) {
	for index := range times {
		for _, template := range step.Objects {
			body, err := r.scenario.Render(template, vars.With("index", int64(index)))
			if err != nil {
				continue
			}
			draft := &kube.Object{Object: body}
			if namespaced, err := r.session.Client().Namespaced(draft.GroupVersionKind()); namespaced || err != nil {
				draft.SetNamespace(cmp.Or(draft.GetNamespace(), r.session.namespace))
			} else {
				draft.SetNamespace("")
			}
			r.session.adapt(draft)
			drafts = append(drafts, draft)
		}
	}
	return drafts
}

// selections renders patterns, and brings the cache up to date for them.
func (r resolver) selections(ctx context.Context, patterns []scenario.Object, vars expr.Vars) ([]*assertion.Selection, error) {
	var all []*assertion.Selection
	for _, template := range patterns {
		polled, err := r.polledSelection(ctx, template, vars)
		if err != nil {
			return nil, err
		}
		if polled != nil {
			all = append(all, polled)
			continue
		}
		pattern, err := r.render(template, vars)
		if err != nil {
			return nil, err
		}
		if isSubresource(pattern.GroupVersionKind()) {
			return nil, template.Errorf("%s is a subresource, which can only be applied; select the object that it belongs to", pattern.GetKind())
		}
		schema, err := r.session.Client().Schema(ctx, pattern.GroupVersionKind())
		if err == nil {
			err = cmp.Or(schema.Check(pattern.Object), vacuity.CheckSelector(pattern))
		}
		if err != nil {
			return nil, template.Errorf("%s: %w", pattern.GetKind(), err)
		}
		if err := r.session.watches.AddNamespace(ctx, pattern.GetNamespace(), false); err != nil {
			return nil, err
		}
		all = append(all, assertion.NewSelection(template.Pos, pattern, schema, r.session.cache))
	}
	if len(all) == 1 {
		return all, r.session.Watch(ctx, all[0].NarrowScope())
	}
	return all, r.session.Watch(ctx, assertion.ScopesOf(all)...)
}

// selected returns the objects that a pattern selects now, the oldest first.
func (r resolver) selected(s *assertion.Selection) []*kube.Object {
	return slices.DeleteFunc(r.session.cache.OldestFirst(s.Scope.Kind), func(object *kube.Object) bool { return !s.Selects(object) })
}

// checkTargets checks the objects that a patch or a delete is about to change. There must be some, and the scenario must be allowed to change all.
func (r resolver) checkTargets(ctx context.Context, s *assertion.Selection, objects []*kube.Object) error {
	if r.session.polls.Has(s.Scope.Kind) {
		return s.Errorf("a %s can only be read, with expect or hold", s.Scope.Kind.Kind)
	}
	if len(objects) == 0 {
		return cmp.Or[error](r.session.refuseInstallationOfFake(s.Scope), hook.Failf("%s: there is no %s that matches", s.Pos, s))
	}
	for _, object := range objects {
		if err := r.session.checkMayChange(ctx, object); err != nil {
			return s.Errorf("%w", err)
		}
	}
	return nil
}

// matching returns the objects that a pattern selects and that have its fields, the oldest first.
func (r resolver) matching(s *assertion.Selection) []*kube.Object {
	return slices.DeleteFunc(r.selected(s), func(o *kube.Object) bool { return len(s.Differences(o)) > 0 })
}

// clientFor returns the client that a step writes with. If the step has `as`, the client impersonates that ServiceAccount, and user is its user name.
func (r resolver) clientFor(ctx context.Context, step *scenario.Step, vars expr.Vars) (client *kube.Client, user string, err error) {
	client, namespace := r.session.Client(), r.session.namespace
	if step.As == "" {
		return client, "", nil
	}
	name, err := expr.RenderText(step.As, vars)
	if err != nil {
		return nil, "", err
	}
	// Check that the account exists. The API server would deny every request of a misspelled account, so any reject step would pass.
	if _, err := client.Get(ctx, kube.ServiceAccount, namespace, name); err != nil {
		return nil, "", fmt.Errorf("as: %w", err)
	}
	client, err = client.As(namespace, name)
	return client, "system:serviceaccount:" + namespace + ":" + name, err
}
