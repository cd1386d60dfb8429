package engine

import (
	"cmp"
	"fmt"
	"path"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Requirements returns what the scenario needs from its cluster. It considers every step, unless the step's `when` is known to be false.
func (r *Run) Requirements() Requirements {
	c, preview := r.config, newPreview(r.Run, r.initialVars(r.cluster.Info().RunsContainers))
	requirements := Requirements{
		Name: c.FullName(), ID: c.id, Namespace: c.namespace, Needs: c.Needs, Without: c.Without, Real: c.Real, VirtualClock: c.VirtualClock,
		Releases: map[string][]string{}, Faults: c.options.Faults, Crash: c.options.Crash, Stale: c.options.Stale, Settings: c.NeedsSettings,
	}
	claims := newClaims(c.id, preview, r.cluster.Namespaced)
	for _, step := range c.AllSteps() {
		if !preview.mayRun(step) {
			continue
		}
		requirements.Changes = append(requirements.Changes, preview.changesOf(step, c.id)...)
		requirements.Reads = append(requirements.Reads, preview.readsOf(step)...)
		switch step.Verb {
		case scenario.Apply, scenario.Reject:
			if step.Write == scenario.Patch || step.Write == scenario.Delete {
				break
			}
			claims.addStep(step)
			if preview.writesNode(step) {
				requirements.Disruption = cmp.Or(requirements.Disruption, addsANode)
			}
		case scenario.Node:
			requirements.Disruption = cmp.Or(requirements.Disruption, "changes a node")
			change, _ := step.NodeTemplate.(map[string]any)
			requirements.FailsNode = requirements.FailsNode || change["failed"] != nil
		case scenario.Start, scenario.Stop, scenario.Restart:
			requirements.Disruption = cmp.Or(requirements.Disruption, fmt.Sprintf("%ss %s", step.Verb, path.Join(step.Component, step.Deployment)))
			requirements.StepSettings = append(requirements.StepSettings, StepSettings{step, renderLeaves(step.With, preview.stepVars(step))})
			if step.Leader || step.Replicas > 1 {
				requirements.Elections = append(requirements.Elections, step.Component)
			}
			if release, err := expr.Render(step.With[scenario.ReleaseSetting], preview.stepVars(step)); err == nil && release != nil {
				requirements.Releases[step.Component] = append(requirements.Releases[step.Component], fmt.Sprint(release))
			}
		default:
		}
	}
	if c.Disruptive {
		requirements.Disruption = cmp.Or(requirements.Disruption, "is a disruptive feature")
	}
	if tap := c.options.Crash; tap != nil {
		requirements.Disruption = cmp.Or(requirements.Disruption, "crashes "+tap.Component)
	}
	if view := c.options.Stale; view != nil {
		requirements.Disruption = cmp.Or(requirements.Disruption, "holds back events from "+view.Name)
	}
	for _, needed := range c.needs {
		if needed.RestartAfterUse {
			requirements.Disruption = cmp.Or(requirements.Disruption, "ends with a restart of "+needed.Name)
		}
	}
	requirements.Claims = claims.list()
	requirements.Exclusive = c.Exclusive || claims.unknownKind
	return requirements
}
