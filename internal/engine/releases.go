package engine

import (
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// warnOfSharedManifests notes a step that starts another release without that release's manifests.
// The scenario then passes without an upgrade of any CRD, role or webhook.
func (s *session) warnOfSharedManifests(step *scenario.Step, vars expr.Vars) {
	if step.Component == "" || step.With[scenario.ReleaseSetting] == nil || s.isFake(step.Component) {
		return
	}
	// The step itself reports these errors.
	rendered, renderErr := expr.Render(step.With[scenario.ReleaseSetting], vars)
	name, c := fmt.Sprint(rendered), s.options.Components.Named(step.Component)[0]
	release, err := c.Profile.ReleaseNamed(name)
	if renderErr != nil || err != nil || name == "" || name == profile.CurrentRelease || c.CheckManifests(name, release) != nil {
		return
	}
	reason := c.SharesManifests(release)
	if s.info().Existing {
		reason = "on an existing cluster only the image changes"
	}
	if reason != "" {
		s.warnings.add(step.Pos, "the release %s of %s runs with manifests of the release under test, so no upgrade of those CRDs, roles or webhooks is tested; %s", name, c.Name, reason)
	}
}
