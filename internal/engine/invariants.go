package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// invariants judges a scenario's invariants after each change of its objects.
type invariants struct {
	client    *kube.Client
	cache     *cache
	watches   *watches
	saved     *savedObjects
	negatives *negatives
	// absences are the invariants that steps add with neverExists.
	absences *absences
	active   []*invariant
}

// invariant is the state of one invariant. The cache's lock guards it.
type invariant struct {
	scenario.Invariant
	kinds    []kube.Kind
	subjects subjects
	vars     expr.Vars
	// violation is the first one that fresh reads have not refuted.
	violation error
	// seen has the kinds of which it has judged an object.
	seen sets.Set[kube.Kind]
}

// breach is a failed assertion that belongs to no one step, but to the whole scenario.
type breach struct {
	*hook.Failure
	// step is set if a step made the assertion, with neverExists.
	step *scenario.Step
}

func (b breach) Unwrap() error { return b.Failure }

// start judges the invariants now, and after every change until the cache drops its listeners.
func (v *invariants) start(ctx context.Context, s *scenario.Scenario, vars expr.Vars) error {
	for _, declared := range s.Invariants {
		ownVars, err := s.VarsAt(declared.Pos, declared.Includes, vars)
		if err != nil {
			return err
		}
		i := &invariant{Invariant: declared, vars: ownVars, seen: sets.New[kube.Kind]()}
		i.subjects = subjects{lists: map[*expr.Expr]subject{}, saved: v.saved.kinds}
		if err := v.followKinds(ctx, i); err != nil {
			return fmt.Errorf("%s: %w", i.where(), err)
		}
		if err := i.subjects.check(i.Check, i.vars); err != nil {
			return fmt.Errorf("%s: %w", i.where(), err)
		}
		v.negatives.addCheck(i.Pos, i.Check, i.subjects, i.vars, true, i.NeverExists)
		if err := v.watches.syncKinds(ctx, i.kinds); err != nil {
			return err
		}
		v.cache.listen(func() { i.judge(v.cache) }, func(change kube.Change) {
			if i.violation == nil && slices.Contains(i.kinds, change.Object.GroupVersionKind()) && isJudged(v.cache, change.Object) {
				i.judge(v.cache)
			}
		})
		v.active = append(v.active, i)
	}
	return v.check(ctx)
}

// isJudged reports whether invariants see an object. Nodes belong to no scenario, but each runs on them.
func isJudged(cache *cache, object *kube.Object) bool {
	return object.GroupVersionKind() == kube.Node || cache.ownership.owns(object)
}

func (v *invariants) stop() {
	v.active = nil
	v.absences.stop()
}

// followKinds finds the kinds that an invariant reads with objects(), and follows them.
func (v *invariants) followKinds(ctx context.Context, i *invariant) error {
	references, err := i.Check.References()
	if err != nil {
		return err
	}
	for _, reference := range references {
		if reference.Kind == nil || len(reference.Path) > 0 {
			continue
		}
		text, err := reference.Kind.Eval(i.vars)
		if err != nil {
			return err
		}
		apiVersion, name, _ := strings.Cut(fmt.Sprint(text), " ")
		kind := kube.KindOf(apiVersion, name)
		schema, err := v.client.Schema(ctx, kind)
		if err != nil {
			return err
		}
		i.subjects.lists[reference.Kind] = subject{kind, schema}
		if err := v.watches.followEverywhere(ctx, kind); err != nil {
			return err
		}
		if !slices.Contains(i.kinds, kind) {
			i.kinds = append(i.kinds, kind)
		}
	}
	return nil
}

// check returns the first violation. One that spans unordered watches counts only if fresh reads confirm it.
func (v *invariants) check(ctx context.Context) error {
	for _, i := range v.active {
		violation := locked(v.cache, func() error { return i.violation })
		if violation != nil && len(i.kinds) > 1 && !v.watches.ordered() {
			if err := v.watches.syncKinds(ctx, i.kinds); err != nil {
				return err
			}
			violation = locked(v.cache, func() error {
				i.judge(v.cache)
				return i.violation
			})
		}
		if violation != nil {
			return violation
		}
	}
	return v.absences.check()
}

// checkNotVacuous reports an invariant that never saw an object of one of its kinds.
func (v *invariants) checkNotVacuous() error {
	v.cache.Lock()
	defer v.cache.Unlock()
	for _, i := range v.active {
		for _, kind := range i.kinds {
			if i.seen.Has(kind) {
				continue
			}
			if !i.NeverExists {
				return fmt.Errorf("%s: the invariant proved nothing, because it never saw a %s; if that is meant, add neverExists: true", i.where(), kind.Kind)
			}
			if len(v.cache.history[kind]) > 0 {
				v.negatives.warnings.add(i.Pos, "the invariant saw no %s, because objects() lists only the scenario's own; hold can select others by name or labels", kind.Kind)
			}
		}
	}
	return nil
}

// judge sets the violation from the objects as they are now. It needs the cache's lock.
func (i *invariant) judge(cache *cache) {
	lists := map[string]any{}
	var objects []*kube.Object
	for _, kind := range i.kinds {
		judged := slices.DeleteFunc(slices.Collect(maps.Values(cache.objects[kind])), func(o *kube.Object) bool { return !isJudged(cache, o) })
		slices.SortFunc(judged, byName)
		lists[kind.GroupVersion().String()+" "+kind.Kind] = fieldsOf(judged)
		objects = append(objects, judged...)
		if len(judged) > 0 {
			i.seen.Insert(kind)
		}
	}
	i.vars[expr.ObjectsVar] = lists
	switch holds, err := i.Check.Bool(i.vars); {
	case err != nil:
		i.violation = fmt.Errorf("%s: the invariant cannot be worked out: %w", i.where(), err)
	case !holds:
		i.violation = breach{Failure: &hook.Failure{Message: i.describe(objects, cache.secrets), Objects: objects}}
	default:
		i.violation = nil
	}
}

// describe says that the invariant is broken, with the values that it saw.
func (i *invariant) describe(objects []*kube.Object, secrets *secrets) string {
	lines := []string{fmt.Sprintf("the invariant at %s is broken: %s", i.where(), i.Name), "  over " + names(objects)}
	seen := valuesSeen{check: i.Check, subjects: i.subjects, secrets: secrets}
	for _, operand := range seen.operands(i.vars) {
		lines = append(lines, "    "+operand)
	}
	for _, object := range objects[:min(len(objects), valuesShown)] {
		if fields := seen.fields(object, expr.ObjectsVar); len(fields) > 0 {
			lines = append(lines, fmt.Sprintf("    %s %s: %s", object.GetKind(), object.GetName(), strings.Join(fields, "; ")))
		}
	}
	return strings.Join(lines, "\n")
}

func (i *invariant) where() string { return fmt.Sprintf("%s%s", i.Pos, i.Includes) }
