package engine

import (
	"context"
	"errors"
	"testing"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestTeardown(t *testing.T) {
	const (
		needs = "needs: [queue, ledger]"
		steps = "apply: {QUEUE, metadata: {name: q}}\nCHECK"
	)
	calls := []string{"restore", "delete", "await removal", "leave", "dismantle", "before", "after"}
	withHook := func(f *fakeSandbox) {
		withUnseen(kube.Secret, "s")(f)
		f.options.Components.Components[0].Hooks = []string{"hook"}
		f.options.Hooks = hook.Registry{"hook": {
			Dismantle: func(context.Context, *hook.Scene) error { return f.call("dismantle") },
			Prepare: func(_ context.Context, scene *hook.Scene) error {
				scene.BeforeTeardown(func(context.Context) error { return f.call("before") })
				scene.AfterTeardown(func(context.Context) error { return f.call("after") })
				return nil
			},
		}}
	}
	everything := wantCalls(calls, "restore nodes", "restore queue", "before", "dismantle", "delete Queue q", "delete Namespace seatrial-run-1",
		"await removal of Queue q", "await removal of Namespace seatrial-run-1", "after", "restore ledger", "leave")
	noRemoval := wantCalls(calls, "restore nodes", "restore queue", "restore ledger", "leave")
	runRows(t, map[string]row{
		"has a fixed order": {header: needs, steps: steps, prepare: withHook, verify: everything},
		"goes on after an error": {
			header: needs, steps: steps, mistake: "teardown: no node", verify: everything,
			prepare: func(f *fakeSandbox) {
				withHook(f)
				f.errors["restore nodes"] = errors.New("no node")
			},
		},
		"keeps the objects of a failure if asked": {
			header: needs, steps: "expect: {POD}", prepare: func(f *fakeSandbox) { f.options.Keep = true }, verify: noRemoval,
			failure: "kept:     namespace seatrial-run-1; remove it with: ",
		},
		"removes nothing once the controllers have ended": {
			header: needs, steps: steps, prepare: failCall("settle", errors.New("a fake loops")), mistake: "a fake loops", verify: noRemoval,
		},
		"names what is stuck": {
			steps: "apply: {QUEUE, metadata: {name: q, finalizers: [example.com/hold]}}\nCHECK", mistake: "teardown: Queue q is stuck",
		},
	})
}
