package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// WaitUntilReady runs a component's readiness probes, and then those of its hooks. It retries each probe until it succeeds.
func WaitUntilReady(ctx context.Context, probe hook.Probe, c *component.Component, hooks []hook.Hook) error {
	for _, declared := range c.Ready {
		if err := kube.Retry(ctx, func() error { return try(ctx, probe, declared, c.Vars(probe.Profile)) }); err != nil {
			return err
		}
	}
	for _, h := range hooks {
		if h.Ready == nil {
			continue
		}
		if err := kube.Retry(ctx, func() error { return h.Ready(ctx, probe) }); err != nil {
			return err
		}
	}
	return nil
}

func try(ctx context.Context, probe hook.Probe, declared component.Probe, vars expr.Vars) error {
	template := declared.Create
	if template == nil {
		template = declared.Get
	}
	fields, err := expr.Render(template, vars)
	if err != nil {
		return err
	}
	object := &kube.Object{Object: fields.(map[string]any)}
	check := func(current *kube.Object) (missing string, err error) {
		// Treat an evaluation error as not ready, because the controller may not yet have written the fields that the check reads.
		switch passes, err := declared.Passes(current.Object, vars); {
		case err != nil:
			return fmt.Sprintf("%s is not ready: %v", kube.Describe(current), err), nil
		case !passes:
			return fmt.Sprintf("%s is not ready: this is false: %s", kube.Describe(current), declared.Check), nil
		}
		return "", nil
	}
	if declared.Create != nil {
		object.SetName(hook.CanaryName())
		object.SetNamespace(cmp.Or(object.GetNamespace(), probe.Namespace))
		return probe.Try(ctx, object, check)
	}
	current, err := probe.Client.Get(ctx, object.GroupVersionKind(), cmp.Or(object.GetNamespace(), probe.Namespace), object.GetName())
	if err != nil {
		return err
	}
	if missing, _ := check(current); missing != "" {
		return errors.New(missing)
	}
	return nil
}
