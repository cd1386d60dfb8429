package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/engine/vacuity"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// invariants checks, after each change, what must hold until the scenario ends: its invariants, and the patterns with neverExists.
type invariants struct {
	session *Session
	warn    vacuity.Warn

	mu     sync.Mutex
	saved  assertion.Saved
	active []*invariant
	// hasNeverExists is set once a step with neverExists has run. neverExistsViolation is the first violation of such a step.
	hasNeverExists       bool
	neverExistsViolation error
	// actions counts the steps that have changed something.
	actions int
	// outdated holds the positions of neverExists patterns in hold steps that matched an object which appeared because of a later step.
	outdated []yamlfile.Pos
}

type invariant struct {
	scenario.Invariant
	kinds    []kube.Kind
	subjects assertion.Subjects
	vars     expr.Vars
	// violation is the invariant's first violation. It is cleared if the invariant holds after the watches are synced.
	violation error
	// seen has the kinds of which the invariant has seen an object.
	seen sets.Set[kube.Kind]
}

// violation is a failed assertion that belongs to the whole scenario, and not to one step.
type violation struct {
	*hook.Failure
	// step is set if a step made the assertion, with neverExists.
	step *scenario.Step
}

func (v violation) Unwrap() error { return v.Failure }

// objectList is one call of objects() in an expression.
type objectList struct {
	expr.Reference
	kind kube.Kind
}

func objectLists(e *expr.Expr, vars expr.Vars) (lists []objectList, _ error) {
	references, err := e.References()
	for _, reference := range references {
		if reference.Kind == nil || len(reference.Path) > 0 {
			continue
		}
		text, err := reference.Kind.Eval(vars)
		if err != nil {
			return nil, err
		}
		apiVersion, kind, _ := strings.Cut(fmt.Sprint(text), " ")
		lists = append(lists, objectList{reference, kube.KindOf(apiVersion, kind)})
	}
	return lists, err
}

func (v *invariants) setSaved(saved assertion.Saved) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.saved = saved
}

// add evaluates an invariant now, and after every change from now on. It returns the kinds that the invariant reads.
func (v *invariants) add(ctx context.Context, declared scenario.Invariant, vars expr.Vars) (assertion.Subjects, error) {
	i := &invariant{Invariant: declared, vars: maps.Clone(vars), seen: sets.New[kube.Kind]()}
	i.subjects = assertion.Subjects{Lists: map[*expr.Expr]assertion.Subject{}, Saved: v.saved.Kinds}
	if err := v.watchKinds(ctx, i); err != nil {
		return i.subjects, fmt.Errorf("%s: %w", i.where(), err)
	}
	if err := v.sync(ctx, i); err != nil {
		return i.subjects, err
	}
	v.active = append(v.active, i)
	v.session.cache.Subscribe(func() { v.evaluate(i) }, func(change kube.Change) {
		v.mu.Lock()
		defer v.mu.Unlock()
		if i.violation == nil && slices.Contains(i.kinds, change.Object.GroupVersionKind()) && v.sees(change.Object) {
			v.evaluate(i)
		}
	})
	return i.subjects, nil
}

// watchKinds watches the kinds that an invariant reads with objects(), and checks the invariant against their schemas.
func (v *invariants) watchKinds(ctx context.Context, i *invariant) error {
	lists, err := objectLists(i.Check, i.vars)
	if err != nil {
		return err
	}
	for _, list := range lists {
		schema, err := v.session.Client().Schema(ctx, list.kind)
		if err != nil {
			return err
		}
		i.subjects.Lists[list.Kind] = assertion.Subject{Kind: list.kind, Schema: schema}
		if err := v.session.WatchKind(ctx, list.kind); err != nil {
			return err
		}
		if !slices.Contains(i.kinds, list.kind) {
			i.kinds = append(i.kinds, list.kind)
		}
	}
	return i.subjects.Check(i.Check, i.vars)
}

func (v *invariants) sync(ctx context.Context, i *invariant) error {
	return v.session.Watch(ctx, v.session.watches.Scopes(i.kinds...)...)
}

// sees reports whether objects() includes an object. It includes Nodes, although they belong to no scenario, because every scenario runs on them.
func (v *invariants) sees(object *kube.Object) bool {
	return object.GroupVersionKind() == kube.Node || v.session.tracker.Owns(object)
}

// check returns the first violation.
// Separate watches can deliver changes out of order, so a violation that involves several kinds counts only if it remains after the watches are synced.
func (v *invariants) check(ctx context.Context) error {
	for _, i := range v.active {
		err := v.violationOf(i, false)
		if err != nil && len(i.kinds) > 1 && !v.session.sandbox.OrderedChanges() {
			if err = v.sync(ctx, i); err == nil {
				err = v.violationOf(i, true)
			}
		}
		if err != nil {
			return err
		}
	}
	return v.checkNeverExists()
}

func (v *invariants) violationOf(i *invariant, evaluateAgain bool) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if evaluateAgain {
		v.evaluate(i)
	}
	return i.violation
}

// stop forgets all violations. The caller must have ended the subscriptions.
func (v *invariants) stop() { v.active, v.neverExistsViolation = nil, nil }

// checkNotVacuous returns an error for an invariant that never saw an object of one of its kinds.
func (v *invariants) checkNotVacuous() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, i := range v.active {
		for _, kind := range i.kinds {
			switch {
			case i.seen.Has(kind):
			case !i.NeverExists:
				return fmt.Errorf("%s: the invariant proved nothing, because it never saw a %s; if that is meant, add neverExists: true", i.where(), kind.Kind)
			case len(v.session.cache.History(kind)) > 0:
				v.warn(i.Pos, "the invariant saw no %s, because objects() lists only the scenario's own; hold can select others by name or labels", kind.Kind)
			}
		}
	}
	return nil
}

// evaluate sets an invariant's violation from the objects as they are now.
func (v *invariants) evaluate(i *invariant) {
	all := slices.DeleteFunc(v.session.cache.List(i.kinds...), func(o *kube.Object) bool { return !v.sees(o) })
	slices.SortFunc(all, kube.ByName)
	lists := map[string]any{}
	var objects []*kube.Object
	for _, kind := range i.kinds {
		list := slices.DeleteFunc(slices.Clone(all), func(o *kube.Object) bool { return o.GroupVersionKind() != kind })
		lists[kind.GroupVersion().String()+" "+kind.Kind] = kube.Contents(list)
		if objects = append(objects, list...); len(list) > 0 {
			i.seen.Insert(kind)
		}
	}
	i.vars[expr.ObjectsVar], i.vars["saved"] = lists, v.saved.Lists
	switch holds, err := i.Check.Bool(i.vars); {
	case err != nil:
		i.violation = fmt.Errorf("%s: the invariant cannot be worked out: %w", i.where(), err)
	case !holds:
		i.violation = violation{Failure: &hook.Failure{Message: v.describe(i, objects), Objects: objects}}
	default:
		i.violation = nil
	}
}

func (v *invariants) describe(i *invariant, objects []*kube.Object) string {
	lines := []string{fmt.Sprintf("the invariant at %s is broken: %s", i.where(), i.Name), "  over " + kube.ListNames(objects)}
	values := assertion.Values{Check: i.Check, Subjects: assertion.Subjects{Lists: i.subjects.Lists, Saved: v.saved.Kinds}, Secrets: v.session.options.Secrets}
	for _, operand := range values.Operands(i.vars) {
		lines = append(lines, "    "+operand)
	}
	for _, object := range objects[:min(len(objects), assertion.MaxValues)] {
		if fields := values.Fields(object, expr.ObjectsVar); len(fields) > 0 {
			lines = append(lines, fmt.Sprintf("    %s %s: %s", object.GetKind(), object.GetName(), strings.Join(fields, "; ")))
		}
	}
	return strings.Join(lines, "\n")
}

func (i *invariant) where() string { return fmt.Sprintf("%s%s", i.Pos, i.Includes) }
