package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// End removes what the scenario made and restores what it changed. It may be called again.
func (r *Run) End() {
	if r.torn || r.life == nil {
		return
	}
	r.torn = true
	defer r.endLife(nil)
	defer r.abort(nil)
	r.checkKnown()
	if r.stage != nil {
		r.result.Tracks = r.timeline.close()
		r.stopJudging()
		if err := errors.Join(r.tearDown(), r.within(r.stage.Leave)); err != nil {
			r.fail(fmt.Sprintf("%s: teardown: %v", r.Pos, err))
		}
	}
	r.result.Seconds = time.Since(r.started).Round(time.Millisecond).Seconds()
}

func (r *Run) stopJudging() {
	r.sight.Lock()
	defer r.sight.Unlock()
	r.sight.listeners, r.invariants = nil, nil
}

// tearDown goes on after an error, since each part that works leaves less behind.
func (r *Run) tearDown() error {
	keep := r.options.Keep && r.result.Status == report.Failed
	if r.stage.Virtual() && r.stage.Settle(r.life) != nil {
		// A world that has ended acts no more. Its objects go with its control plane.
		keep = true
	}
	var problems []error
	do := func(work ...func(context.Context) error) {
		for _, part := range slices.Backward(work) {
			problems = append(problems, guard(func() error { return part(r.life) }))
		}
	}
	problems = append(problems, r.within(r.restoreNodes), r.restoreComponents(false))
	if !keep {
		do(r.before...)
		problems = append(problems, r.within(r.removeObjects))
		do(r.after...)
	} else if !r.venue.Info().Simulated {
		r.result.Reason += "\nkept:     namespace " + r.namespace + "; --sweep removes it"
	} else if r.options.Keep {
		r.result.Reason += "\nkept:     only the evidence, since a simulated cluster ends with the run"
	}
	return errors.Join(append(problems, r.restoreComponents(true))...)
}

func (r *Run) within(work func(context.Context) error) error {
	// Waits inside have the same limit and the better message, so they must end first.
	ctx, cancel := context.WithTimeout(r.life, r.options.Profile.Timeouts.Teardown.Time()+evidenceLimit)
	defer cancel()
	return guard(func() error { return work(ctx) })
}

func (r *Run) restoreNodes(ctx context.Context) error {
	var problems []error
	for _, name := range r.nodes {
		problems = append(problems, undo.Restore(ctx, r.client, kube.NewObject(kube.Node, "", name)))
	}
	return errors.Join(problems...)
}

// restoreComponents comes before deletion for those that hold finalizers, and after it for those with a ledger.
func (r *Run) restoreComponents(withLedger bool) error {
	var problems []error
	for _, c := range r.needs {
		if r.needsRestoring(c) && c.Ledger == withLedger {
			done := progress.Waitingf("%s: restoring %s", r.FullName(), c.Name)
			problems = append(problems, r.within(r.stage.Controller(c.Name).Restore))
			done()
		}
	}
	return errors.Join(problems...)
}

func (r *Run) needsRestoring(c *component.Component) bool {
	control := r.controls[c.Name]
	switch {
	case c.Ledger:
		return !r.stage.Virtual() && len(r.outside) > 0
	case control == nil, r.exited == c.Name:
		return r.exited == c.Name
	}
	return control.stopped || !r.stage.Virtual()
}

func (r *Run) removeObjects(ctx context.Context) error {
	var doomed []*kube.Object
	var problems []error
	for _, written := range slices.Backward(r.outside) {
		object, err := r.client.Get(ctx, written.GroupVersionKind(), written.GetNamespace(), written.GetName())
		if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || err == nil && !r.made[object.GetUID()] && labelsOf(object)[kube.ScenarioLabel] != r.id {
			continue
		}
		if err == nil {
			doomed, err = append(doomed, object), r.client.Delete(ctx, object)
		}
		problems = append(problems, err)
	}
	return errors.Join(append(problems, r.awaitRemoval(ctx, doomed))...)
}

// awaitRemoval has watches of its own, because the sight's may be what ended the scenario.
func (r *Run) awaitRemoval(ctx context.Context, doomed []*kube.Object) error {
	limit := r.options.Profile.Timeouts.Teardown.Time()
	defer progress.Waitingf("%s: waiting for the end of %s", r.FullName(), names(doomed))()
	if r.stage.Virtual() {
		gone, err := r.stage.Wait(ctx, limit, nil, func() bool { return len(r.sight.stillThere(doomed)) == 0 })
		if gone || err != nil {
			return err
		}
		return r.client.ExplainStuck(ctx, r.sight.stillThere(doomed))
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := r.client.Remove(waiting, doomed...)
	if errors.Is(err, context.DeadlineExceeded) {
		return r.client.ExplainStuck(ctx, doomed)
	}
	return err
}
