package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// lookups asks the sandbox whether a check looks for something that a fake never writes, and returns an error if it does.
type lookups struct{ *execution }

// checkStep checks what a step looks for. It ignores a template that cannot be rendered, because the step reports that error when it runs.
func (l lookups) checkStep(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	if step.Write == scenario.Apply {
		return nil
	}
	for i, template := range slices.Concat(step.Objects, step.Aborts) {
		pattern, err := l.Render(template, vars)
		if err != nil {
			continue
		}
		lookup := hook.Lookup{Kind: (&kube.Object{Object: pattern}).GroupVersionKind(), Pattern: pattern}
		isAbort := i >= len(step.Objects)
		if !isAbort {
			addReads(&lookup, step.CheckExpr, expr.Reference{Root: "self"})
		}
		if err := l.check(ctx, step.Pos, lookup); err != nil {
			return template.Errorf("%w", err)
		}
		if step.Save == "" || isAbort {
			continue
		}
		if err := l.checkSaved(ctx, step.Save, lookup); err != nil {
			return err
		}
	}
	return nil
}

// checkSaved checks the fields that any step reads from the objects that are about to be saved.
// The check cannot wait until the reading step runs, because a field that a fake never writes could make its `when` false and skip it.
func (l lookups) checkSaved(ctx context.Context, name string, saving hook.Lookup) error {
	preview := newPreview(l.Run, l.vars)
	for _, step := range l.AllSteps() {
		for _, e := range expressionsOf(step) {
			lookup := hook.Lookup{Kind: saving.Kind, Pattern: saving.Pattern}
			if !addReads(&lookup, e, expr.Reference{Root: "saved", Path: []string{name, match.Item}}) || !preview.mayRun(step) {
				continue
			}
			if err := l.check(ctx, step.Pos, lookup); err != nil {
				return step.Errorf("%s: %w", e.Source, err)
			}
		}
	}
	return nil
}

func (l lookups) checkInvariant(ctx context.Context, invariant scenario.Invariant, vars expr.Vars) error {
	// Ignore the error, because invariants.add reports it later.
	lists, _ := objectLists(invariant.Check, vars)
	for _, list := range lists {
		lookup := hook.Lookup{Kind: list.kind}
		list.Path = []string{match.Item}
		addReads(&lookup, invariant.Check, list.Reference)
		if err := l.check(ctx, invariant.Pos, lookup); err != nil {
			return invariant.Errorf("%w", err)
		}
	}
	return nil
}

// check asks the sandbox to check a lookup. Most lookups pass at once, so it collects the scenario's writes only for a refused lookup, and then asks again.
func (l lookups) check(ctx context.Context, at yamlfile.Pos, lookup hook.Lookup) error {
	if l.session.sandbox.CheckLookup(lookup) == nil || l.isMisspelled(ctx, lookup) {
		return nil
	}
	lookup.Written = l.writtenOf(lookup.Kind)
	err := l.session.sandbox.CheckLookup(lookup)
	if caveat, isCaveat := errors.AsType[hook.Caveat](err); isCaveat {
		l.warn(at, "%s", caveat)
		return nil
	}
	return err
}

// isMisspelled reports whether the lookup has a kind or a field that does not exist. No real controller would write that either.
func (l lookups) isMisspelled(ctx context.Context, lookup hook.Lookup) bool {
	schema, err := l.session.Client().Schema(ctx, lookup.Kind)
	if err != nil {
		return false
	}
	paths := slices.ContainsFunc(lookup.Paths, func(path []string) bool { return schema.CheckPath(path) != nil })
	return paths || lookup.Pattern != nil && schema.Check(lookup.Pattern) != nil
}

// writtenOf returns the manifests of a kind that the scenario has applied, and those that its steps will apply or patch, as far as they are known.
func (l lookups) writtenOf(kind kube.Kind) (written []map[string]any) {
	written = l.session.appliedOf(kind)
	preview := newPreview(l.Run, l.vars)
	for _, step := range l.AllSteps() {
		if step.Verb != scenario.Apply && step.Verb != scenario.Patch {
			continue
		}
		for _, template := range step.Objects {
			vars := preview.objectVars(template, preview.stepVars(step))
			if found, _ := kindOf(template, vars); found != kind {
				continue
			}
			body, rendered := renderOrUnknown(template.Body, vars).(map[string]any)
			if !rendered {
				body = template.Body
			}
			if step.Verb == scenario.Patch {
				body = withoutName(body)
			}
			written = append(written, body)
		}
	}
	return written
}

// withoutName returns a copy of a patch without metadata.name, so that the patch does not count as creating the named object.
func withoutName(patch map[string]any) map[string]any {
	metadata := maps.Clone(kube.Field[map[string]any](&kube.Object{Object: patch}, "metadata"))
	delete(metadata, "name")
	patch = maps.Clone(patch)
	patch["metadata"] = metadata
	return patch
}

// addReads adds to lookup the paths that an expression reads under root. It reports whether the expression reads the objects at root at all.
func addReads(lookup *hook.Lookup, e *expr.Expr, root expr.Reference) bool {
	if e == nil {
		return false
	}
	// condition(self, TYPE) reads an object without naming a field.
	reads := len(root.Path) == 0 && e.Uses(root.Root)
	references, _ := e.References()
	for _, reference := range references {
		depth := len(root.Path)
		if reference.Root == root.Root && reference.Kind == root.Kind && len(reference.Path) >= depth && slices.Equal(reference.Path[:depth], root.Path) {
			lookup.Paths = append(lookup.Paths, reference.Path[depth:])
			reads = true
		}
	}
	if reads {
		lookup.Texts, lookup.Reasons = e.Quoted(), e.QuotedFor("reason")
	}
	return reads
}

// expressionsOf returns a step's `when` and `check`, either of which may be nil, and the expressions in its objects.
func expressionsOf(step *scenario.Step) []*expr.Expr {
	all := []*expr.Expr{step.WhenExpr, step.CheckExpr}
	for _, object := range slices.Concat(step.Objects, step.Aborts) {
		all = slices.Concat(all, expressionsIn(object.Body), expressionsIn(object.With))
	}
	return all
}

func expressionsIn(template any) (found []*expr.Expr) {
	switch v := template.(type) {
	case string:
		parsed, _ := expr.ParseTemplate(v)
		return parsed.Exprs
	case []any:
		for _, item := range v {
			found = append(found, expressionsIn(item)...)
		}
	case map[string]any:
		for _, field := range v {
			found = append(found, expressionsIn(field)...)
		}
	}
	return found
}
