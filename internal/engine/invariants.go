package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// invariant is judged by the sight's listener, and guarded by its lock.
type invariant struct {
	scenario.Invariant
	kinds []kube.Kind
	vars  expr.Vars
	// violation is the first that has not been refuted.
	violation error
	saw       map[kube.Kind]bool
}

func (r *Run) watchInvariants() error {
	for _, declared := range r.Invariants {
		i := &invariant{Invariant: declared, vars: r.vars.With(expr.ObjectsVar, nil), saw: map[kube.Kind]bool{}}
		if err := r.findKinds(i); err != nil {
			return i.Errorf("%w", err)
		}
		if err := r.syncKinds(r.ctx, i.kinds); err != nil {
			return err
		}
		r.sight.listenFrom(func() { i.judge(r.sight) }, func(change kube.Change) {
			if i.violation == nil && slices.Contains(i.kinds, change.Object.GroupVersionKind()) && r.sight.owns(change.Object) {
				i.judge(r.sight)
			}
		})
		r.invariants = append(r.invariants, i)
	}
	return r.checkInvariants(r.ctx)
}

func (r *Run) findKinds(i *invariant) error {
	references, err := i.Check.References()
	if err != nil {
		return err
	}
	for _, reference := range references {
		if reference.Kind == nil || len(reference.Path) > 0 {
			continue
		}
		text, err := reference.Kind.Eval(r.vars)
		if err != nil {
			return err
		}
		apiVersion, name, _ := strings.Cut(fmt.Sprint(text), " ")
		kind := kube.KindOf(apiVersion, name)
		item, err := r.client.Schema(r.ctx, kind)
		if err == nil {
			err = checkFields(i.Check, item.List(), func(from expr.Reference) bool { return from.Kind == reference.Kind })
		}
		if err == nil {
			err = r.followEverywhere(kind)
		}
		if err != nil {
			return err
		}
		if !slices.Contains(i.kinds, kind) {
			i.kinds = append(i.kinds, kind)
		}
	}
	return nil
}

func (i *invariant) judge(view *sight) {
	lists := map[string]any{}
	var objects []*kube.Object
	for _, kind := range i.kinds {
		owned := view.owned(kind)
		lists[kind.GroupVersion().String()+" "+kind.Kind], objects = fieldsOf(owned), append(objects, owned...)
		i.saw[kind] = i.saw[kind] || len(owned) > 0
	}
	i.vars[expr.ObjectsVar], i.violation = lists, nil
	switch holds, err := i.Check.Bool(i.vars); {
	case err != nil:
		i.violation = i.Errorf("the invariant cannot be worked out: %w", err)
	case !holds:
		i.violation = &hook.Failure{Message: fmt.Sprintf("the invariant at %s is broken: %s\n  over %s", i.Pos, i.Name, names(objects)), Objects: objects}
	}
}

// checkInvariants returns the first violation that counts. One that spans unordered watches must survive fresh reads.
func (r *Run) checkInvariants(ctx context.Context) error {
	for _, i := range r.invariants {
		violation := locked(r.sight, func() error { return i.violation })
		if violation != nil && len(i.kinds) > 1 && !r.stage.Virtual() {
			if err := r.syncKinds(ctx, i.kinds); err != nil {
				return err
			}
			violation = locked(r.sight, func() error { i.judge(r.sight); return i.violation })
		}
		if violation != nil {
			return violation
		}
	}
	return nil
}
