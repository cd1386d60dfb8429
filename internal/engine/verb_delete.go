package engine

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// runDelete deletes the objects that match a pattern, the oldest first, and waits until they are gone.
func runDelete(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	timeout, err := step.Timeout.Eval(vars, e.options.Profile.Timeouts.Step.Time())
	if err != nil {
		return err
	}
	targets, err := deleteTargets(ctx, e.resolver, step, vars)
	if err != nil {
		return err
	}
	if err := e.session.Delete(ctx, targets...); err != nil || !step.Waits() {
		return err
	}
	remaining := func() []*kube.Object { return e.session.cache.Latest(targets...) }
	describe := func() string { return "waiting for the removal of " + kube.ListNames(remaining()) }
	if gone, err := e.waitForController(ctx, timeout, describe, func() (bool, error) { return len(remaining()) == 0, nil }); gone || err != nil {
		return err
	}
	left := remaining()
	message := fmt.Sprintf("not gone within %s:", timeout)
	for _, object := range left[:min(len(left), kube.MaxListed)] {
		message += fmt.Sprintf("\n  %s, with the finalizers %v", kube.Describe(object), object.GetFinalizers())
	}
	return &hook.Failure{Message: message, Objects: left}
}

func deleteTargets(ctx context.Context, r resolver, step *scenario.Step, vars expr.Vars) (targets []*kube.Object, _ error) {
	limit, err := step.Limit.Eval(vars, math.MaxInt)
	if err != nil {
		return nil, err
	}
	selections, err := r.selections(ctx, step.Objects, vars)
	if err != nil {
		return nil, err
	}
	for _, s := range selections {
		objects := r.matching(s)
		if err := r.checkTargets(ctx, s, objects); err != nil {
			return nil, err
		}
		targets = append(targets, objects[:min(limit, len(objects))]...)
	}
	if limit == 0 {
		return nil, errors.New("a limit of 0 deletes nothing")
	}
	return targets, nil
}
