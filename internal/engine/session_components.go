package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine/own"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// components starts and stops the components that a session needs.
type components struct {
	session *Session
	states  map[string]*componentState
	// onChange is called when a component has been started or stopped.
	onChange func(name, state string)
}

type componentState struct {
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
	timeout    time.Duration
}

func (c *components) state(name string) *componentState {
	if c.states[name] == nil {
		c.states[name] = &componentState{Controller: c.session.sandbox.Controller(name), settings: map[string]any{}}
	}
	return c.states[name]
}

// stop stops a component, and does not wait until it is gone.
func (c *components) stop(ctx context.Context, name string, kill bool) error {
	state := c.state(name)
	state.stopped = true
	c.onChange(name, "stopped")
	return state.Stop(ctx, kill)
}

func (c *components) stopAndWait(ctx context.Context, name string, kill bool, timeout time.Duration) error {
	if err := c.stop(ctx, name, kill); err != nil {
		return err
	}
	return c.waitForStop(ctx, name, timeout)
}

func (c *components) waitForStop(ctx context.Context, name string, timeout time.Duration) error {
	return c.waitUntil(ctx, timeout, name+" has stopped", c.state(name).WaitForStop)
}

// start starts a stopped component, and restarts a running one if its settings change. Otherwise it only waits until the component is ready.
func (c *components) start(ctx context.Context, request startRequest) error {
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
		if err := c.waitForStop(ctx, name, request.timeout); err != nil {
			return err
		}
		state.stopped = false
		state.settings = settings
		if err := state.Start(ctx, settings); err != nil {
			return err
		}
	}
	if request.wait {
		if err := c.waitUntil(ctx, request.timeout, name+" works", state.WaitForStart); err != nil {
			return err
		}
	}
	c.onChange(name, "started")
	return nil
}

func (c *components) restart(ctx context.Context, request startRequest) error {
	if err := c.stopAndWait(ctx, request.component, request.kill, request.timeout); err != nil {
		return err
	}
	// Let the other controllers act while this one is down.
	if err := c.session.Settle(ctx); err != nil {
		return err
	}
	return c.start(ctx, request)
}

// checkSettings validates the settings after their expressions are evaluated. Literal values were validated when the scenario was loaded.
func (c *components) checkSettings(name string, settings map[string]any) error {
	target := c.session.needs[slices.IndexFunc(c.session.needs, func(needed *component.Component) bool { return needed.Name == name })]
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

// waitUntil returns a failed assertion if the wait takes longer than the timeout.
func (c *components) waitUntil(ctx context.Context, timeout time.Duration, condition string, wait func(context.Context) error) error {
	ctx, cancel := clock.WithTimeout(ctx, timeout)
	defer cancel()
	defer c.session.announcef("waiting until %s", condition)()
	err := wait(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return hook.Failf("not true within %s: %s: %v", timeout, condition, err)
	}
	return err
}

// restore restores the needed components whose RestartAfterUse field equals restartAfterUse.
func (c *components) restore(ctx context.Context, t *own.Teardown, restartAfterUse bool) (errs error) {
	for _, needed := range c.session.needs {
		if needed.RestartAfterUse == restartAfterUse {
			done := c.session.announcef("restoring %s", needed.Name)
			errs = errors.Join(errs, t.Stage(ctx, c.session.sandbox.Controller(needed.Name).Restore))
			done()
		}
	}
	return errs
}
