package engine

import (
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

var verbs = map[scenario.Verb]func(*Run, *scenario.Step) error{
	scenario.Apply: (*Run).apply, scenario.Reject: (*Run).reject, scenario.Patch: (*Run).patch, scenario.Delete: (*Run).delete,
	scenario.Expect: (*Run).expect, scenario.Hold: (*Run).hold, scenario.Logs: (*Run).logs, scenario.Validate: (*Run).validate,
	scenario.Start: (*Run).start, scenario.Stop: (*Run).stop, scenario.Restart: (*Run).restart, scenario.Node: (*Run).changeNode,
}

// carryOut runs a step, or says why it is skipped.
func (r *Run) carryOut(step *scenario.Step) (skipped string, err error) {
	saved := &match.Schema{Fields: r.savedSchemas, Open: true}
	if err := errors.Join(checkFields(step.WhenExpr, saved, rootedAt("saved")), checkFields(step.CheckExpr, saved, rootedAt("saved"))); err != nil {
		return "", err
	}
	switch wanted, err := isWanted(step, r.vars); {
	case err != nil:
		return "", fmt.Errorf("when: %w", err)
	case !wanted:
		return "left out, because this is false: " + step.WhenExpr.Source, nil
	case step.Verb == scenario.Logs && !r.venue.Info().RunsContainers:
		_, err := r.selections(step.Objects)
		return "no containers run on this cluster", err
	}
	// Controllers are faster than whoever acts next, but an observer sees what they do on the way.
	if step.Verb != scenario.Expect && step.Verb != scenario.Hold {
		if err := r.stage.Settle(r.ctx); err != nil {
			return "", err
		}
	}
	if err := verbs[step.Verb](r, step); err != nil {
		return "", err
	}
	r.checked = r.checked || step.Verb.Checks()
	return "", r.checkInvariants(r.ctx)
}
