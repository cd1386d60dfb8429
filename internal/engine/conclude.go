package engine

import (
	"errors"
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// conclude compares the golden file, and refuses a pass that proved nothing.
func (r *Run) conclude() error {
	return r.record(report.Step{Name: goldenStep, Verb: goldenStep}, func() (skipped string, err error) {
		golden, at := r.Golden(), r.Pos
		if golden != nil {
			at = golden.Pos
		}
		if golden == nil && !r.options.Update {
			skipped = "the scenario has no golden file"
		}
		return skipped, r.attempt(at, "after the last step", func() error {
			if err := r.settleAndSync(); err != nil {
				return err
			}
			if err := errors.Join(r.checkInvariants(r.ctx), r.checkSomethingWasSeen()); err != nil {
				return err
			}
			if r.options.Update {
				return r.updateGolden()
			}
			if golden != nil {
				return r.compareGolden()
			}
			return nil
		})
	})
}

func (r *Run) settleAndSync() error {
	if err := r.stage.Settle(r.ctx); err != nil {
		return err
	}
	return r.sync(r.ctx, slices.Collect(maps.Keys(r.synced))...)
}

func (r *Run) checkSomethingWasSeen() error {
	comparesGolden := false
	if r.Golden() != nil {
		wanted, _ := r.WantedSummary()
		comparesGolden = len(wanted) > 0 || len(r.summarise()) > 0
	}
	r.sight.Lock()
	defer r.sight.Unlock()
	for _, s := range r.mustExist {
		if !s.everSelected(r.sight) {
			return s.Errorf("count: 0 proved nothing, because there never was a %s; if that is meant, add neverExists: true", s)
		}
	}
	for _, i := range r.invariants {
		for _, kind := range i.kinds {
			if !i.saw[kind] && !i.NeverExists {
				return i.Errorf("the invariant proved nothing, because it never saw a %s; if that is meant, add neverExists: true", kind.Kind)
			}
		}
	}
	switch {
	case r.checked || comparesGolden:
		return nil
	case slices.ContainsFunc(r.result.Steps, func(s report.Step) bool { return s.Verb == string(scenario.Logs) }):
		return hook.Skip("it checks only logs, and none could be read here")
	}
	return errors.New("this run checked nothing: no step that checks has run, and no object was held to a golden file")
}
