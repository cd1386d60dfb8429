package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// control is a component that the scenario has started or stopped.
type control struct {
	Controller
	stopped bool
	// settings last from one start to the next, as a Deployment's would.
	settings map[string]any
}

func (r *Run) control(name string) *control {
	if r.controls[name] == nil {
		r.controls[name] = &control{Controller: r.stage.Controller(name), settings: map[string]any{}}
	}
	return r.controls[name]
}

func (r *Run) startLimit(step *scenario.Step) (time.Duration, error) {
	return step.Timeout.Eval(r.vars, r.options.Profile.Timeouts.Start.Time())
}

func (r *Run) stop(step *scenario.Step) error {
	limit, err := r.startLimit(step)
	if err != nil {
		return err
	}
	return r.stopComponent(step, limit, step.Waits())
}

func (r *Run) stopComponent(step *scenario.Step, limit time.Duration, wait bool) error {
	c := r.control(step.Component)
	c.stopped = true
	r.timeline.mark(step.Component, step.Component, "stopped")
	if err := c.Stop(r.ctx, step.Kill); err != nil || !wait {
		return err
	}
	return r.await(limit, step.Component+" has stopped", c.AwaitStop)
}

func (r *Run) restart(step *scenario.Step) error {
	limit, err := r.startLimit(step)
	if err == nil {
		err = r.stopComponent(step, limit, true)
	}
	if err == nil {
		// The others go on while it is down.
		err = r.stage.Settle(r.ctx)
	}
	if err != nil {
		return err
	}
	return r.start(step)
}

// start of a component that runs already restarts it if that changes its settings, and otherwise only waits until it works.
func (r *Run) start(step *scenario.Step) error {
	limit, limitErr := r.startLimit(step)
	given, err := expr.Render(step.With, r.vars)
	if err = errors.Join(limitErr, err); err != nil {
		return err
	}
	c := r.control(step.Component)
	settings := maps.Clone(c.settings)
	maps.Copy(settings, given.(map[string]any))
	if err := r.checkSettings(step.Component, settings); err != nil {
		return err
	}
	if !c.stopped && !reflect.DeepEqual(settings, c.settings) {
		return r.restart(step)
	}
	if c.stopped {
		if err := r.await(limit, step.Component+" has stopped", c.AwaitStop); err != nil {
			return err
		}
		c.stopped, c.settings = false, settings
		if err := c.Start(r.ctx, settings); err != nil {
			return err
		}
	}
	if step.Waits() {
		err = r.await(limit, step.Component+" works", c.AwaitStart)
	}
	if err == nil {
		r.timeline.mark(step.Component, step.Component, "started")
	}
	return err
}

// checkSettings does for the values of expressions what loading did for literals.
func (r *Run) checkSettings(name string, settings map[string]any) error {
	c := r.options.Components.Named(name)[0]
	for key, value := range settings {
		if example, ok := c.Settings[key]; ok && reflect.TypeOf(example) != reflect.TypeOf(value) {
			return fmt.Errorf("with.%s is %#v; want a value like %#v", key, value, example)
		}
	}
	if release, ok := settings[component.ReleaseSetting]; ok {
		if _, err := c.Profile.ReleaseNamed(fmt.Sprint(release)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) await(limit time.Duration, what string, wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(r.ctx, limit)
	defer cancel()
	defer progress.Waitingf("%s: waiting until %s", r.FullName(), what)()
	err := wait(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return hook.Failf("not true within %s: %s: %v", limit, what, err)
	}
	return err
}
