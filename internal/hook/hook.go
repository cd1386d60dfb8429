// Package hook declares the Go hooks that a component.yaml can name, and the types that give them access to a run.
package hook

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Hook holds Go code for behavior that a component.yaml cannot express. Every field is optional.
type Hook struct {
	// Prepare runs before a scenario that needs the component creates anything.
	Prepare func(ctx context.Context, scene *Scene) error
	// Dismantle removes the objects that must be deleted before the scenario's namespace.
	// A sweep calls it too, and sets only the scene's Client, ID, Namespace and Wait.
	Dismantle func(ctx context.Context, scene *Scene) error
	// CleanupTime is the longest that Dismantle and the hook's other work at teardown can take.
	// A scenario that costs money is stopped early enough to leave that time.
	CleanupTime time.Duration
	// Ready checks that the real controller works. It is retried until it succeeds.
	Ready func(ctx context.Context, probe Probe) error
	// Launch runs before each start of a local process, and returns more environment variables for it.
	// The context ends when the process does.
	Launch func(ctx context.Context, launch Launch) (env map[string]string, err error)
	// Variables names the environment variables that Launch returns, so that a user's setting for one of them can be rejected before the start.
	Variables []string
	// Reaches returns a loopback address that the controller must be able to reach from inside its network namespace.
	Reaches    func() string
	Validators map[string]Validator
}

// Launch gives a Launch hook access to the local cluster.
type Launch struct {
	Client *kube.Client
	// RunsPods is set if pods run their programs.
	RunsPods bool
	// Refuse aborts the scenario that an object belongs to, with the given reason.
	Refuse func(object *kube.Object, reason error)
}

// Registry has the hooks by name.
type Registry map[string]Hook

// Named returns the hooks that have these names.
func (r Registry) Named(names []string) (hooks []Hook) {
	for _, name := range names {
		hooks = append(hooks, r[name])
	}
	return hooks
}

// Validators returns the validators of all hooks by name.
func (r Registry) Validators() map[string]Validator {
	validators := map[string]Validator{}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		maps.Copy(validators, r[name].Validators)
	}
	return validators
}
