package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine/own"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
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
	// stopped has the names of the controllers that are stopped.
	stopped sets.Set[string]
	// settings last from one start to the next, as a Deployment's would.
	settings map[string]any
}

// subject is a component, or only one of its controllers.
type subject struct{ component, only string }

func subjectOf(step *scenario.Step) subject { return subject{step.Component, step.Deployment} }

func (s subject) String() string { return path.Join(s.component, s.only) }

// startRequest is what a start or restart step asks for.
type startRequest struct {
	subject
	// settings are added to those of earlier starts.
	settings map[string]any
	// replicas is 0 if they stay as they are.
	replicas   int32
	kill, wait bool
	timeout    time.Duration
	// isRestart is set if the controllers were stopped only to be started. It then does not matter if an operator has started them first.
	isRestart bool
}

func (c *components) state(name string) *componentState {
	if c.states[name] == nil {
		c.states[name] = &componentState{Controller: c.session.sandbox.Controller(name), stopped: sets.New[string](), settings: map[string]any{}}
	}
	return c.states[name]
}

// needed returns a component that the session needs, or nil.
func (c *components) needed(name string) *component.Component {
	return lists.Find(c.session.needs, func(needed *component.Component) bool { return needed.Name == name })
}

// controllersOf returns the names of a subject's controllers. A fake without a Deployment counts as one controller without a name.
func (c *components) controllersOf(s subject) []string {
	if names := c.needed(s.component).ControllerNames(); s.only == "" && len(names) > 0 {
		return names
	}
	return []string{s.only}
}

// stop stops a subject, and does not wait until it is gone.
func (c *components) stop(ctx context.Context, s subject, kill bool) error {
	state := c.state(s.component)
	state.stopped.Insert(c.controllersOf(s)...)
	c.onChange(s.String(), "stopped")
	return state.Stop(ctx, s.only, kill)
}

func (c *components) stopAndWait(ctx context.Context, s subject, kill bool, timeout time.Duration) error {
	if err := c.stop(ctx, s, kill); err != nil {
		return err
	}
	return c.waitForStop(ctx, s, timeout)
}

func (c *components) waitForStop(ctx context.Context, s subject, timeout time.Duration) error {
	return c.waitUntil(ctx, timeout, s.String()+" has stopped", func(ctx context.Context) error { return c.state(s.component).WaitForStop(ctx, s.only) })
}

// start starts the stopped controllers of a subject, and restarts the running ones if the settings change. Otherwise it only waits until they are ready.
func (c *components) start(ctx context.Context, request startRequest) error {
	state, controllers := c.state(request.component), c.controllersOf(request.subject)
	settings := maps.Clone(state.settings)
	maps.Copy(settings, request.settings)
	if err := c.checkSettings(request.component, settings); err != nil {
		return err
	}
	if !state.stopped.HasAll(controllers...) && (request.replicas != 0 || !reflect.DeepEqual(settings, state.settings)) {
		return c.restart(ctx, request)
	}
	if request.replicas != 0 {
		if err := state.SetReplicas(request.only, request.replicas); err != nil {
			return err
		}
	}
	if state.stopped.HasAny(controllers...) {
		if err := c.waitForStop(ctx, request.subject, request.timeout); err != nil && (!request.isRestart || !errors.Is(err, ErrScaledUp)) {
			return err
		}
		state.stopped.Delete(controllers...)
		state.settings = settings
		if err := state.Start(ctx, request.only, settings); err != nil {
			return err
		}
	}
	if request.wait {
		isReady := func(ctx context.Context) error { return state.WaitForStart(ctx, request.only) }
		if err := c.waitUntil(ctx, request.timeout, request.String()+" works", isReady); err != nil {
			return err
		}
	}
	c.onChange(request.String(), "started")
	return nil
}

func (c *components) restart(ctx context.Context, request startRequest) error {
	if err := c.stopAndWait(ctx, request.subject, request.kill, request.timeout); err != nil && !errors.Is(err, ErrScaledUp) {
		return err
	}
	request.isRestart = true
	// Let the other controllers act while this one is down.
	if err := c.session.Settle(ctx); err != nil {
		return err
	}
	return c.start(ctx, request)
}

// checkStillStopped returns an error if somebody has started a controller that the scenario has stopped. Its checks would then mean something else.
func (c *components) checkStillStopped(ctx context.Context, timeout time.Duration) error {
	for _, name := range slices.Sorted(maps.Keys(c.states)) {
		for _, only := range sets.List(c.states[name].stopped) {
			if err := c.waitForStop(ctx, subject{name, only}, timeout); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayHaveStoppedServerOf reports whether a stopped controller may be the one that serves a polled scope.
// A Metric's namespace names its controller. Any controller may serve an aggregated API, because components do not declare that.
func (c *components) mayHaveStoppedServerOf(scope kube.Scope) bool {
	owner, only, _ := strings.Cut(scope.Namespace, "/")
	for name, state := range c.states {
		if state.stopped.Len() > 0 && (scope.Kind != scenario.Metric || name == owner && (only == "" || state.stopped.Has(only))) {
			return true
		}
	}
	return false
}

// replaceLeader deletes the leader's pod, and waits until another pod leads and the controller has all its replicas again.
func (c *components) replaceLeader(ctx context.Context, request startRequest) error {
	state := c.state(request.component)
	var waitForNext func(context.Context) error
	err := c.waitUntil(ctx, request.timeout, request.String()+" has a leader", func(ctx context.Context) (err error) {
		waitForNext, err = state.DeleteLeader(ctx, request.only, request.kill)
		return err
	})
	if err != nil {
		return err
	}
	c.onChange(request.String(), "without a leader")
	if request.wait {
		if err := c.waitUntil(ctx, request.timeout, "another pod of "+request.String()+" leads", waitForNext); err != nil {
			return err
		}
	}
	return c.start(ctx, request)
}

// checkSettings validates the settings after their expressions are evaluated. Literal values were validated when the scenario was loaded.
func (c *components) checkSettings(name string, settings map[string]any) error {
	target := c.needed(name)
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
