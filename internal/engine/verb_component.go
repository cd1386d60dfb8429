package engine

import (
	"context"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// runStart starts or restarts a component with the step's settings.
func runStart(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) (err error) {
	request := startRequest{subject: subjectOf(step), replicas: step.Replicas, kill: step.Kill, wait: step.Waits()}
	if request.timeout, err = step.Timeout.Eval(vars, e.options.Profile.Timeouts.Start.Time()); err != nil {
		return err
	}
	if request.settings, err = renderMap(step.With, vars); err != nil {
		return err
	}
	if step.Leader {
		return e.session.components.replaceLeader(ctx, request)
	}
	if step.Verb == scenario.Restart {
		return e.session.components.restart(ctx, request)
	}
	return e.session.components.start(ctx, request)
}

// runStop stops or kills a component.
func runStop(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	timeout, err := step.Timeout.Eval(vars, e.options.Profile.Timeouts.Start.Time())
	if err != nil {
		return err
	}
	if !step.Waits() {
		return e.session.components.stop(ctx, subjectOf(step), step.Kill)
	}
	return e.session.components.stopAndWait(ctx, subjectOf(step), step.Kill, timeout)
}

// warnAboutComponentStep warns about a start, stop or restart that tests less than it seems to.
func warnAboutComponentStep(e *execution, step *scenario.Step, vars expr.Vars) {
	if step.Component == "" {
		return
	}
	c := e.options.Components.Named(step.Component)[0]
	template, namesRelease := step.With[scenario.ReleaseSetting]
	if !e.session.isFake(c.Name) {
		// Ignore a render error, because the step itself reports it.
		if name, err := expr.Render(template, vars); template != nil && err == nil {
			warnAboutSharedManifests(e, step, c, fmt.Sprint(name))
		}
		return
	}
	flag := "--real=" + c.Name
	if !c.CanRun(c.Profile.Release) {
		flag += "=PATH"
	}
	if namesRelease {
		e.warn(step.Pos, "release means nothing to the fake %s, which has one version; use %s to test an upgrade", c.Name, flag)
	}
	if step.Kill && !step.Leader {
		e.warn(step.Pos, "kill means nothing to the fake %s, which always stops between two passes; use %s for a SIGKILL", c.Name, flag)
	}
}

// warnAboutSharedManifests warns if another release is started without its own manifests.
// The scenario then passes without an upgrade of any CRD, role or webhook.
func warnAboutSharedManifests(e *execution, step *scenario.Step, c *component.Component, name string) {
	release, err := c.Profile.ReleaseNamed(name)
	if err != nil || name == "" || name == profile.CurrentRelease || c.CheckManifests(name, release) != nil {
		return
	}
	reason := c.SharesManifests(release)
	if e.session.cluster.Info().Existing {
		reason = "on an existing cluster only the image changes"
	}
	if reason != "" {
		e.warn(step.Pos, "the release %s of %s runs with manifests of the release under test, so no upgrade of those CRDs, roles or webhooks is tested; %s", name, c.Name, reason)
	}
}
