package engine

import (
	"context"
	"errors"
	"testing"

	"github.com/seatrial-k8s/seatrial/internal/hook"
)

func TestValidate(t *testing.T) {
	const step = `{validate: check, with: {owner: "${{ id }}"}, timeout: 7s}`
	with := func(validator hook.Validator) func(*fakeSandbox) {
		return func(f *fakeSandbox) {
			f.options.Hooks = hook.Registry{"hook": {Validators: map[string]hook.Validator{"check": validator}}}
		}
	}
	waitFor := func(missing string) func(*fakeSandbox) {
		return with(func(ctx context.Context, scene *hook.Scene) error {
			return scene.Wait(ctx, scene.Timeout, func() (string, error) { return missing, nil })
		})
	}
	runRows(t, map[string]row{
		"a wait that ends":      {steps: step, prepare: waitFor("")},
		"a wait that times out": {steps: step, prepare: waitFor("no answer"), failure: "not true within 7s: no answer"},
		"a failure": {
			steps: step, failure: "the owner is run-1",
			prepare: with(func(_ context.Context, scene *hook.Scene) error {
				return hook.Failf("the owner is %s", scene.Args["owner"])
			}),
		},
		"an error with a secret": {
			steps: step, mistake: "bad token [hidden]",
			prepare: with(func(_ context.Context, scene *hook.Scene) error {
				scene.Hide("hunter2")
				return errors.New("bad token hunter2")
			}),
		},
		"a panic": {steps: step, mistake: "panic: oops", prepare: with(func(context.Context, *hook.Scene) error { panic("oops") })},
	})
}
