package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// NewRun prepares a scenario to run on one cluster. The run saves evidence of a failure only if isReported is set.
type NewRun func(spec scenario.Spec, isReported bool) (*engine.Run, error)

// controllerFails is the Rule of the violation in which the component exits or does not start, or its fake never comes to rest.
const controllerFails = "controller-fails"

// player plays histories on one cluster.
type player struct {
	stack   *Stack
	facts   factReader
	newRun  NewRun
	isKnown func(name string) bool
}

// play runs histories in parallel, as one scenario. They must have the same shared actions.
func (p *player) play(ctx context.Context, histories ...history) (outcomes []outcome, err error) {
	all := rounds(histories)
	run, err := p.newRun(p.stack.scenarioOf(histories, all), false)
	if err != nil {
		return nil, err
	}
	lanes := p.newTrackers(run, histories)
	run.Begin(ctx)
	defer func() {
		failedBefore := run.Stopped()
		run.End()
		if result := run.Result(); !failedBefore && result.Status == report.Failed {
			err = errors.Join(err, errors.New(result.Reason))
		}
	}()
	p.waitForRest(run, lanes)
	for i, r := range all {
		if run.Stopped() || !slices.ContainsFunc(all[i:], func(later round) bool { return len(acting(lanes, later)) > 0 }) {
			break
		}
		p.waitForRest(run, playRound(run, lanes, r))
	}
	if run.Stopped() {
		err = recordStop(run, lanes)
	}
	return lists.Map(lanes, func(t *tracker) outcome { return t.outcome }), errors.Join(err, context.Cause(ctx))
}

// playRound runs the steps of a round, and returns the lanes that have acted.
func playRound(run *engine.Run, lanes []*tracker, r round) (active []*tracker) {
	if action := r[0]; action != nil && action.shared {
		active = acting(lanes, r)
		for _, t := range active {
			t.begin(action)
		}
		run.Step()
		return active
	}
	for i, t := range lanes {
		switch action := r[i]; {
		case action == nil:
		case t.violation != nil:
			run.LeaveOut()
		case !action.IsOptional:
			run.Step()
			t.begin(action)
			active = append(active, t)
		case run.Try() != nil:
			t.leaveOut(action)
		default:
			t.begin(action)
			active = append(active, t)
		}
	}
	return active
}

func (p *player) newTrackers(run *engine.Run, histories []history) (lanes []*tracker) {
	id, namespace := run.Names()
	for i, h := range histories {
		suffix := laneAt(i, len(histories)).suffix
		t := &tracker{outcome: outcome{history: h}, player: p, id: id + suffix, namespace: namespace + suffix, alone: suffix == ""}
		t.begin(h[max(len(h.setup())-1, 0)])
		lanes = append(lanes, t)
	}
	return lanes
}

// acting returns the lanes that act in a round and have no violation yet.
func acting(lanes []*tracker, r round) (active []*tracker) {
	for i, t := range lanes {
		if r[i] != nil && t.violation == nil {
			active = append(active, t)
		}
	}
	return active
}

// waitForRest samples the session's objects until each lane is at rest or has a violation, or the run stops. It cannot use Session.WaitUnlessAtRest, because a
// lane is at rest once its facts stop changing, even if a controller keeps writing other fields.
func (p *player) waitForRest(run *engine.Run, lanes []*tracker) {
	run.BetweenSteps(func(ctx context.Context, session *engine.Session) error {
		for _, kind := range p.stack.Kinds {
			if err := session.WatchKind(ctx, kind); err != nil {
				return err
			}
		}
		interval := p.stack.Quiet / 4
		for elapsed := interval; slices.ContainsFunc(lanes, func(t *tracker) bool { return !t.atRest }); elapsed += interval {
			if err := session.Sleep(ctx, interval); err != nil {
				return err
			}
			objects := session.Objects().Owned(p.stack.Kinds...)
			for _, t := range lanes {
				if err := t.sample(objects, elapsed); err != nil {
					return err
				}
			}
			lanes = slices.DeleteFunc(slices.Clone(lanes), func(t *tracker) bool { return t.violation != nil })
		}
		for _, t := range lanes {
			t.end()
		}
		return nil
	})
}

// showsDefect reports whether a run stopped because of the controller, and not because of a mistake in the scenario.
func showsDefect(run *engine.Run) bool { return run.FailedAssertion() || run.FakesDidNotConverge() }

// recordStop records in each lane why the run stopped. It returns an error if the cluster refused a step, because that is a bug in the stack's actions.
func recordStop(run *engine.Run, lanes []*tracker) error {
	result := run.Result()
	if !result.Unmodelled && !showsDefect(run) {
		return fmt.Errorf("a history could not be played: %s", result.Reason)
	}
	for _, t := range lanes {
		t.refused = result.Unmodelled
		if t.violation == nil && !t.refused {
			t.fail(Violation{Property: Progress, Rule: controllerFails, Proof: Step{Name: "the controller goes on running", Hold: namespaceOf(Lane{})}})
		}
	}
	return nil
}
