package engine

import (
	"context"
	"fmt"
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
	client  *kube.Client
	cache   *cache
	watches *watches
	active  []*invariant
}

// invariant is the state of one invariant. The cache's lock guards it.
type invariant struct {
	scenario.Invariant
	kinds []kube.Kind
	vars  expr.Vars
	// violation is the first one that fresh reads have not refuted.
	violation error
	// seen has the kinds of which it has judged an object.
	seen sets.Set[kube.Kind]
}

// start judges the invariants now, and after every change until the cache drops its listeners.
func (v *invariants) start(ctx context.Context, s *scenario.Scenario, vars expr.Vars) error {
	for _, declared := range s.Invariants {
		ownVars, err := s.VarsAt(declared.Pos, declared.Includes, vars)
		if err != nil {
			return err
		}
		i := &invariant{Invariant: declared, vars: ownVars, seen: sets.New[kube.Kind]()}
		if err := v.followKinds(ctx, i); err != nil {
			return fmt.Errorf("%s: %w", i.where(), err)
		}
		if err := v.watches.syncKinds(ctx, i.kinds); err != nil {
			return err
		}
		v.cache.listen(func() { i.judge(v.cache) }, func(change kube.Change) {
			if i.violation == nil && slices.Contains(i.kinds, change.Object.GroupVersionKind()) && v.cache.ownership.owns(change.Object) {
				i.judge(v.cache)
			}
		})
		v.active = append(v.active, i)
	}
	return v.check(ctx)
}

func (v *invariants) stop() { v.active = nil }

// followKinds finds the kinds that an invariant reads with objects(), checks the fields that it reads, and follows the kinds.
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
		if err := checkFields(i.Check, schema.List(), func(from expr.Reference) bool { return from.Kind == reference.Kind }); err != nil {
			return err
		}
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
	return nil
}

// checkNotVacuous reports an invariant that never saw an object of one of its kinds.
func (v *invariants) checkNotVacuous() error {
	v.cache.Lock()
	defer v.cache.Unlock()
	for _, i := range v.active {
		for _, kind := range i.kinds {
			if !i.seen.Has(kind) && !i.NeverExists {
				return fmt.Errorf("%s: the invariant proved nothing, because it never saw a %s; if that is meant, add neverExists: true", i.where(), kind.Kind)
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
		owned := cache.owned(kind)
		lists[kind.GroupVersion().String()+" "+kind.Kind] = fieldsOf(owned)
		objects = append(objects, owned...)
		if len(owned) > 0 {
			i.seen.Insert(kind)
		}
	}
	i.vars[expr.ObjectsVar] = lists
	switch holds, err := i.Check.Bool(i.vars); {
	case err != nil:
		i.violation = fmt.Errorf("%s: the invariant cannot be worked out: %w", i.where(), err)
	case !holds:
		i.violation = &hook.Failure{Message: fmt.Sprintf("the invariant at %s is broken: %s\n  over %s", i.where(), i.Name, names(objects)), Objects: objects}
	default:
		i.violation = nil
	}
}

func (i *invariant) where() string { return i.Pos.String() + i.Includes.String() }
