package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// NewRun prepares a scenario to run on one cluster. Only a run whose failure is reported saves evidence.
type NewRun func(spec scenario.Spec, isReported bool) (*engine.Run, error)

// controllerFails is the rule of a history that ends because the component exits or does not start, or because its fake never comes to rest.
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
	spec, ends := p.stack.scenarioOf(histories, all)
	run, err := p.newRun(spec, false)
	if err != nil {
		return nil, err
	}
	lanes := p.newLanes(run, histories)
	run.Begin(ctx)
	defer func() {
		failedBefore := run.Stopped()
		run.End()
		if result := run.Result(); !failedBefore && result.Status == report.Failed {
			err = errors.Join(err, errors.New(result.Reason))
		}
	}()
	err = p.awaitRest(run, lanes)
	for i := 0; i < len(all) && err == nil && !run.Stopped(); i++ {
		if !slices.ContainsFunc(all[i:], func(r round) bool { return len(acting(lanes, r)) > 0 }) {
			break
		}
		active := acting(lanes, all[i])
		for _, l := range active {
			l.begin(all[i][slices.Index(lanes, l)])
		}
		run.Advance(ends[i])
		err = p.awaitRest(run, active)
	}
	if err == nil && run.Stopped() {
		err = recordStop(run, lanes)
	}
	for _, l := range lanes {
		outcomes = append(outcomes, l.outcome)
	}
	return outcomes, errors.Join(err, context.Cause(ctx))
}

func (p *player) newLanes(run *engine.Run, histories []history) (lanes []*lane) {
	id, namespace := run.Names()
	for i, h := range histories {
		suffix := laneAt(i, len(histories)).suffix
		l := &lane{outcome: outcome{history: h}, player: p, id: id + suffix, namespace: namespace + suffix, alone: suffix == ""}
		l.begin(h[max(len(h.setup())-1, 0)])
		lanes = append(lanes, l)
	}
	return lanes
}

// acting returns the lanes that act in a round and are still checked.
func acting(lanes []*lane, r round) (active []*lane) {
	for i, l := range lanes {
		if r[i] != nil && l.violation == nil {
			active = append(active, l)
		}
	}
	return active
}

// awaitRest returns when each of the lanes is at rest or has a violation, or the run has stopped.
func (p *player) awaitRest(run *engine.Run, lanes []*lane) error {
	tick := p.stack.Quiet / 4
	for elapsed := time.Duration(0); slices.ContainsFunc(lanes, func(l *lane) bool { return !l.atRest }); {
		var objects []*kube.Object
		run.BetweenSteps(func(ctx context.Context, session *engine.Session) error {
			for _, kind := range p.stack.Kinds {
				if err := session.WatchKind(ctx, kind); err != nil {
					return err
				}
			}
			err := session.Sleep(ctx, tick)
			for _, kind := range p.stack.Kinds {
				objects = append(objects, session.Objects().Owned(kind)...)
			}
			return err
		})
		if run.Stopped() {
			return nil
		}
		elapsed += tick
		for _, l := range lanes {
			if err := l.look(objects, elapsed); err != nil {
				return err
			}
		}
		lanes = slices.DeleteFunc(slices.Clone(lanes), func(l *lane) bool { return l.violation != nil })
	}
	for _, l := range lanes {
		l.end()
	}
	return nil
}

// showsDefect reports whether the controller, and not the scenario, is why a run has stopped.
func showsDefect(run *engine.Run) bool { return run.FailedAssertion() || run.Restless() }

// recordStop notes in each lane why the run has stopped. A step that the cluster refuses is a mistake in the stack's actions, so it is an error.
func recordStop(run *engine.Run, lanes []*lane) error {
	result := run.Result()
	if !result.Unmodelled && !showsDefect(run) {
		return fmt.Errorf("a history could not be played: %s", result.Reason)
	}
	for _, l := range lanes {
		l.refused = result.Unmodelled
		if l.violation == nil && !l.refused {
			l.fail(Violation{Property: Progress, Rule: controllerFails, Proof: Step{Name: "the controller goes on running", Hold: namespaceOf(Lane{})}})
		}
	}
	return nil
}
