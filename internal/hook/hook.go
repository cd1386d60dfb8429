// Package hook declares the Go code that a component.yaml can name, and what that code sees of a run.
package hook

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Hook is Go code for what a component.yaml cannot say. Every field is optional.
type Hook struct {
	// Prepare runs before a scenario that needs the component creates anything.
	Prepare func(ctx context.Context, scene *Scene) error
	// Dismantle removes what must go before a scenario's namespace does.
	// A sweep calls it too, with only the scene's Client, ID, Namespace and Wait.
	Dismantle func(ctx context.Context, scene *Scene) error
	// CleanupTime is the longest that Dismantle and the hook's other work at teardown can take.
	// A scenario that costs money is stopped early enough to leave that time.
	CleanupTime time.Duration
	// Ready is retried until it shows that the real controller does its job.
	Ready func(ctx context.Context, probe Probe) error
	// Launch runs before each start of a local process, and returns more environment variables for it.
	// The context ends when the process does.
	Launch func(ctx context.Context, launch Launch) (env map[string]string, err error)
	// Variables names the environment variables that Launch returns, so that a setting for one of them can be refused in advance.
	Variables []string
	// Reaches returns a loopback address that the controller must be able to reach from inside its network namespace.
	Reaches    func() string
	Validators map[string]Validator
}

// Launch is what a hook sees of the local cluster.
type Launch struct {
	Client *kube.Client
	// RunsPods is set if pods run their programs.
	RunsPods bool
	// Refuse ends the scenario that an object belongs to.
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
