package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// controls starts and stops the components that a scenario needs.
type controls struct {
	sandbox  Sandbox
	needs    []*component.Component
	waiter   *waiter
	timeline *timeline
	states   map[string]*controllerState
}

type controllerState struct {
	Controller
	stopped bool
	// settings last from one start to the next, as a Deployment's would.
	settings map[string]any
}

// startRequest is what a start or restart step asks for.
type startRequest struct {
	component string
	// settings are added to those of earlier starts.
	settings   map[string]any
	kill, wait bool
	limit      time.Duration
}

func newStartRequest(step *scenario.Step, vars expr.Vars, defaultLimit time.Duration) (startRequest, error) {
	limit, err := step.Timeout.Eval(vars, defaultLimit)
	if err != nil {
		return startRequest{}, err
	}
	settings, err := renderMap(step.With, vars)
	return startRequest{component: step.Component, settings: settings, kill: step.Kill, wait: step.Waits(), limit: limit}, err
}

func (c *controls) state(name string) *controllerState {
	if c.states[name] == nil {
		c.states[name] = &controllerState{Controller: c.sandbox.Controller(name), settings: map[string]any{}}
	}
	return c.states[name]
}

// stop returns without waiting for the component to be gone.
func (c *controls) stop(ctx context.Context, name string, kill bool) error {
	state := c.state(name)
	state.stopped = true
	c.timeline.mark(name, name, "stopped")
	return state.Stop(ctx, kill)
}

func (c *controls) stopAndWait(ctx context.Context, name string, kill bool, limit time.Duration) error {
	if err := c.stop(ctx, name, kill); err != nil {
		return err
	}
	return c.awaitStop(ctx, name, limit)
}

func (c *controls) awaitStop(ctx context.Context, name string, limit time.Duration) error {
	return c.await(ctx, limit, name+" has stopped", c.state(name).AwaitStop)
}

// start restarts a running component if its settings change. Otherwise it only waits until that one is ready.
func (c *controls) start(ctx context.Context, request startRequest) error {
	name := request.component
	state := c.state(name)
	settings := maps.Clone(state.settings)
	maps.Copy(settings, request.settings)
	if err := c.checkSettings(name, settings); err != nil {
		return err
	}
	if !state.stopped && !reflect.DeepEqual(settings, state.settings) {
		return c.restart(ctx, request)
	}
	if state.stopped {
		if err := c.awaitStop(ctx, name, request.limit); err != nil {
			return err
		}
		state.stopped = false
		state.settings = settings
		if err := state.Start(ctx, settings); err != nil {
			return err
		}
	}
	if request.wait {
		if err := c.await(ctx, request.limit, name+" works", state.AwaitStart); err != nil {
			return err
		}
	}
	c.timeline.mark(name, name, "started")
	return nil
}

func (c *controls) restart(ctx context.Context, request startRequest) error {
	if err := c.stopAndWait(ctx, request.component, request.kill, request.limit); err != nil {
		return err
	}
	// The other controllers go on while this one is down.
	if err := c.sandbox.Settle(ctx); err != nil {
		return err
	}
	return c.start(ctx, request)
}

// checkSettings checks the results of expressions. Literals were checked when the scenario was loaded.
func (c *controls) checkSettings(name string, settings map[string]any) error {
	target := c.needs[slices.IndexFunc(c.needs, func(needed *component.Component) bool { return needed.Name == name })]
	if err := target.CheckValues(settings); err != nil {
		return err
	}
	release, given := settings[scenario.ReleaseSetting]
	if !given {
		return nil
	}
	_, err := target.Profile.ReleaseNamed(fmt.Sprint(release))
	return err
}

// await makes a failed assertion of a wait that takes longer than the limit.
func (c *controls) await(ctx context.Context, limit time.Duration, condition string, wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer c.waiter.announce("waiting until " + condition)()
	err := wait(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return hook.Failf("not true within %s: %s: %v", limit, condition, err)
	}
	return err
}
