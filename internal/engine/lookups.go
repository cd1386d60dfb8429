package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// checkStepLookups lets the sandbox refuse a step that looks for something that a fake never writes.
// It passes over a mistake in the step, which the verb then reports.
func (s *session) checkStepLookups(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	if step.Verb == scenario.Apply || step.Verb == scenario.Reject {
		return nil
	}
	for i, template := range slices.Concat(step.Objects, step.Aborts) {
		pattern, err := s.Render(template, vars)
		if err != nil {
			continue
		}
		lookup := hook.Lookup{Kind: (&kube.Object{Object: pattern}).GroupVersionKind(), Pattern: pattern}
		isAbort := i >= len(step.Objects)
		if !isAbort {
			addReads(&lookup, step.CheckExpr, expr.Reference{Root: "self"})
		}
		if err := s.checkLookup(ctx, step.Pos, lookup); err != nil {
			return template.Errorf("%w", err)
		}
		if step.Save == "" || isAbort {
			continue
		}
		if err := s.checkSavedLookups(ctx, step.Save, lookup); err != nil {
			return err
		}
	}
	return nil
}

// checkSavedLookups judges what any step reads from the objects that are about to be saved.
// That cannot wait for the reading step, because a `when` that is wrongly false would leave it out.
func (s *session) checkSavedLookups(ctx context.Context, name string, saving hook.Lookup) error {
	preview := newPreview(s.Run, s.vars)
	for _, step := range s.AllSteps() {
		for _, e := range expressionsOf(step) {
			lookup := hook.Lookup{Kind: saving.Kind, Pattern: saving.Pattern}
			if !addReads(&lookup, e, expr.Reference{Root: "saved", Path: []string{name, match.Item}}) || !preview.mayRun(step) {
				continue
			}
			if err := s.checkLookup(ctx, step.Pos, lookup); err != nil {
				return step.Errorf("%s: %w", e.Source, err)
			}
		}
	}
	return nil
}

// checkInvariantLookups does the same for the invariants.
func (s *session) checkInvariantLookups(ctx context.Context) error {
	for _, invariant := range s.Invariants {
		vars, err := s.VarsAt(invariant.Pos, invariant.Includes, s.vars)
		if err != nil {
			return err
		}
		references, _ := invariant.Check.References()
		for _, reference := range references {
			if reference.Kind == nil || len(reference.Path) > 0 {
				continue
			}
			text, _ := reference.Kind.Eval(vars)
			apiVersion, kind, _ := strings.Cut(fmt.Sprint(text), " ")
			lookup := hook.Lookup{Kind: kube.KindOf(apiVersion, kind)}
			reference.Path = []string{match.Item}
			addReads(&lookup, invariant.Check, reference)
			if err := s.checkLookup(ctx, invariant.Pos, lookup); err != nil {
				return invariant.Errorf("%w", err)
			}
		}
	}
	return nil
}

// checkLookup asks the sandbox. Most lookups are accepted at once, so only a refused one is looked at more closely.
func (s *session) checkLookup(ctx context.Context, at yamlfile.Pos, lookup hook.Lookup) error {
	if s.sandbox.CheckLookup(lookup) == nil || s.isMisspelt(ctx, lookup) {
		return nil
	}
	lookup.Written = s.writtenOf(lookup.Kind)
	err := s.sandbox.CheckLookup(lookup)
	if caveat, isCaveat := errors.AsType[hook.Caveat](err); isCaveat {
		s.warnings.add(at, "%s", caveat)
		return nil
	}
	return err
}

// isMisspelt reports whether the lookup has a kind or a field that does not exist. No real controller would write that either.
func (s *session) isMisspelt(ctx context.Context, lookup hook.Lookup) bool {
	schema, err := s.sandbox.Client().Schema(ctx, lookup.Kind)
	if err != nil {
		return false
	}
	paths := slices.ContainsFunc(lookup.Paths, func(path []string) bool { return schema.CheckPath(path) != nil })
	return paths || lookup.Pattern != nil && schema.Check(lookup.Pattern) != nil
}

// writtenOf returns what the scenario has applied of a kind, and what its steps will apply or patch, as far as that is known.
func (s *session) writtenOf(kind kube.Kind) (written []map[string]any) {
	for _, object := range s.writer.applied {
		if object.GroupVersionKind() == kind {
			written = append(written, object.Object)
		}
	}
	preview := newPreview(s.Run, s.vars)
	for _, step := range s.AllSteps() {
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

// withoutName keeps a patch from counting as the creation of the object that it names.
func withoutName(patch map[string]any) map[string]any {
	metadata := maps.Clone(kube.Field[map[string]any](&kube.Object{Object: patch}, "metadata"))
	delete(metadata, "name")
	patch = maps.Clone(patch)
	patch["metadata"] = metadata
	return patch
}

// addReads adds what an expression reads from the objects at a root, and reports whether it reads them.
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

// expressionsOf returns a step's conditions, of which either may be nil, and the expressions in its objects.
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
