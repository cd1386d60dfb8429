package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// deleteVerb deletes the objects that match a pattern, the oldest first, and waits until they are gone.
type deleteVerb struct {
	client   *kube.Client
	resolver *resolver
	cache    *cache
	waiter   *waiter
	timeout  time.Duration
	// existing is set for a cluster that other people use.
	existing bool
}

func (v deleteVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	timeout, err := step.Timeout.Eval(vars, v.timeout)
	if err != nil {
		return err
	}
	targets, err := v.targets(ctx, step, vars)
	if err != nil {
		return err
	}
	for _, object := range targets {
		if err := v.checkOthers(ctx, object); err != nil {
			return fmt.Errorf("%s: %w", kube.Describe(object), err)
		}
	}
	for _, object := range targets {
		if err := v.delete(ctx, object); err != nil {
			return fmt.Errorf("%s: %w", kube.Describe(object), err)
		}
	}
	if !step.Waits() {
		return nil
	}
	describe := func() string { return "waiting for the end of " + names(v.cache.remaining(targets)) }
	gone, err := v.waiter.until(ctx, timeout, describe, func() (bool, error) { return len(v.cache.remaining(targets)) == 0, nil })
	if gone || err != nil {
		return err
	}
	left := v.cache.remaining(targets)
	message := fmt.Sprintf("not gone within %s:", timeout)
	for _, object := range left[:min(len(left), objectsShown)] {
		message += fmt.Sprintf("\n  %s, with the finalizers %v", kube.Describe(object), object.GetFinalizers())
	}
	return &hook.Failure{Message: message, Objects: left}
}

// delete removes the objects of a CRD before the CRD. The API server would do that by itself, but unseen by a feed that only records writes.
func (v deleteVerb) delete(ctx context.Context, object *kube.Object) error {
	if object.GroupVersionKind() != kube.CRD {
		return v.client.Delete(ctx, object)
	}
	var instances []*kube.Object
	if kinds := kube.KindsOf(object); len(kinds) > 0 {
		var err error
		instances, err = v.client.List(ctx, kube.Scope{Kind: kinds[0]})
		if err != nil {
			return err
		}
	}
	for _, instance := range instances {
		if err := v.client.Delete(ctx, instance); err != nil {
			return err
		}
	}
	return v.client.Delete(ctx, object)
}

func (v deleteVerb) targets(ctx context.Context, step *scenario.Step, vars expr.Vars) (targets []*kube.Object, _ error) {
	limit, err := step.Limit.Eval(vars, math.MaxInt)
	if err != nil {
		return nil, err
	}
	selections, err := v.resolver.selections(ctx, step.Objects, vars)
	if err != nil {
		return nil, err
	}
	for _, s := range selections {
		objects := slices.DeleteFunc(s.current(), func(o *kube.Object) bool { return len(s.differences(o)) > 0 })
		if err := s.checkTargets(objects); err != nil {
			return nil, err
		}
		targets = append(targets, objects[:min(limit, len(objects))]...)
	}
	if limit == 0 {
		return nil, errors.New("a limit of 0 deletes nothing")
	}
	return targets, nil
}
