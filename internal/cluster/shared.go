package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/cluster/lease"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// shared is a cluster whose nodes, controllers and clock all scenarios share.
type shared struct {
	config Config
	client *kube.Client
	info   report.Cluster
	// virtual is nil if the cluster runs on the wall clock.
	virtual *clock.Virtual
	// controllers has a deploymentController or a fakeController for each component.
	controllers map[string]engine.Controller
	// admit returns a hook.Skip for a scenario that cannot run here.
	admit func(context.Context, engine.Requirements) error
	// logs returns the logs that belong to no component. It may be nil.
	logs   func() map[string][]byte
	access func() ([]string, error)
	// podLog returns what the program of a controller's pod has printed, and false for any other pod. It is nil where no program is a local process.
	podLog func(pod *kube.Object) ([]byte, bool)
	// intercept is nil where no program's requests can be intercepted.
	intercept func(*crash.Tap, *stale.View)
	// fakeKubernetes is set if fakes replace the controller manager.
	fakeKubernetes bool
	// coreFakes are the fakes of Kubernetes that run here.
	coreFakes []*sim.Model
	// machine is the size of this machine if the nodes' pods run on it, and nil otherwise.
	machine  capacity.Amounts
	presence *lease.Presence
	// closers run in reverse order.
	closers []func(context.Context) error

	mu        sync.Mutex
	sandboxes map[*sharedSandbox]bool
}

func newShared(config Config, client *kube.Client, info report.Cluster) *shared {
	return &shared{config: config, client: client, info: info, controllers: map[string]engine.Controller{}, sandboxes: map[*sharedSandbox]bool{}}
}

// announce tells other runs on the cluster that this one is alive.
func (c *shared) announce(ctx context.Context) (err error) {
	c.presence, err = lease.Announce(ctx, c.client, c.config.Profile.LeaseNamespace, c.config.Run, c.abortAll)
	if err == nil {
		c.closers = append(c.closers, c.presence.Withdraw)
	}
	return err
}

func (c *shared) Info() report.Cluster { return c.info }

func (c *shared) Clock() *clock.Virtual { return c.virtual }

func (c *shared) Namespaced(kind kube.Kind) (bool, error) { return c.client.Namespaced(kind) }

// Parallelism returns a constant, because scenarios on a shared cluster mostly wait and use little of this machine.
func (*shared) Parallelism() int { return 8 }

func (c *shared) Access() ([]string, error) { return c.access() }

func (c *shared) Close(ctx context.Context) error {
	ctx = c.virtual.Attach(ctx)
	var problems []error
	for _, closer := range slices.Backward(c.closers) {
		problems = append(problems, closer(ctx))
	}
	return errors.Join(problems...)
}

// abort fails each running scenario for which affects returns true.
func (c *shared) abort(err error, affects func(*sharedSandbox) bool) {
	c.mu.Lock()
	running := slices.Collect(maps.Keys(c.sandboxes))
	c.mu.Unlock()
	for _, sandbox := range running {
		if affects(sandbox) {
			sandbox.requirements.Observer.OnWatchError(err)
		}
	}
}

func (c *shared) abortAll(err error) { c.abort(err, func(*sharedSandbox) bool { return true }) }

// refuse aborts the scenario that an object belongs to. If object is nil, it aborts all scenarios.
func (c *shared) refuse(object *kube.Object, reason error) {
	c.abort(reason, func(sandbox *sharedSandbox) bool { return object == nil || sandbox.writesTo(object) })
}

// onExit fails the scenarios that need a controller which has exited. Their teardown waits until the controller has restarted.
func (c *shared) onExit(exit *hook.ExitError) {
	c.abort(exit, func(sandbox *sharedSandbox) bool {
		controller := sandbox.controllers[exit.Name]
		if controller != nil {
			controller.used.Store(true)
		}
		return controller != nil
	})
}

func (c *shared) Enter(ctx context.Context, requirements engine.Requirements) (engine.Sandbox, error) {
	if requirements.VirtualClock && c.virtual == nil {
		return nil, hook.Skip("needs a virtual clock, which the simulation has, and the local cluster on Linux for amd64")
	}
	if err := cmp.Or(c.admit(ctx, requirements), c.virtual.Err()); err != nil {
		return nil, err
	}
	asShipped, err := c.neededShipped(requirements)
	if err != nil {
		return nil, err
	}
	for controller := range asShipped {
		requirements.Disruption = cmp.Or(requirements.Disruption, "runs "+controller.component.Name+" as it is shipped")
	}
	room, err := c.roomFor(ctx, requirements)
	if err != nil {
		return nil, err
	}
	done := progress.Waitingf("%s: waiting for its turn", requirements.Name)
	release, err := c.presence.Turn(ctx, requirements.ID, runsAlone(requirements), requirements.Claims, room)
	done()
	if err != nil {
		return nil, err
	}
	if requirements.Disruption == "" {
		if requirements.Disruption = c.findDisruption(ctx, requirements); requirements.Disruption != "" {
			// The scenario needs another kind of turn, and may not be admitted at all.
			if err := release(context.WithoutCancel(ctx)); err != nil {
				return nil, err
			}
			return c.Enter(ctx, requirements)
		}
	}
	if err = c.waitUntilUsable(ctx, requirements); err == nil {
		err = c.checkFreeRoom(ctx, requirements.Room)
	}
	if err != nil {
		if releaseErr := release(context.WithoutCancel(ctx)); releaseErr != nil {
			// The first error may be a skip. It is not wrapped, so that the failed release fails the scenario.
			return nil, fmt.Errorf("%s; %w", err.Error(), releaseErr)
		}
		return nil, err
	}
	sandbox := newSharedSandbox(ctx, c, requirements, release)
	c.mu.Lock()
	c.sandboxes[sandbox] = true
	c.mu.Unlock()
	for controller, needed := range asShipped {
		sandbox.controllers[controller.component.Name].used.Store(true)
		if err := controller.beginShipped(ctx, needed); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot run %s as it is shipped: %w", controller.component.Name, err), sandbox.abandon(ctx))
		}
	}
	if requirements.Crash != nil || requirements.Stale != nil {
		c.intercept(requirements.Crash, requirements.Stale)
	}
	if tap := requirements.Crash; tap != nil {
		// Mark the controller as used, so that teardown waits until it has restarted.
		sandbox.controllers[tap.Component].used.Store(true)
	}
	return sandbox, nil
}

func (c *shared) waitUntilUsable(ctx context.Context, requirements engine.Requirements) error {
	needs := c.config.Components.Named(requirements.Needs...)
	for _, needed := range needs {
		controller, isReal := c.controllers[needed.Name].(*deploymentController)
		if !isReal {
			continue
		}
		if err := controller.waitUntilUsable(ctx, needs); err != nil {
			return err
		}
		if err := controller.requireItems(ctx, requirements.Settings[needed.Name]); err != nil {
			return err
		}
	}
	return nil
}
