package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// assertions makes the assertions of expect and hold steps.
type assertions struct {
	resolver  *resolver
	saved     *savedObjects
	negatives *negatives
	absences  *absences
	warnings  *warnings
	// mustHaveExisted are the selections of `count: 0`, which proves nothing about a pattern that never selects anything.
	mustHaveExisted []*selection
}

// forStep returns what a step asserts with its objects, count, check and same.
func (f *assertions) forStep(ctx context.Context, step *scenario.Step, vars expr.Vars) (*assertion, error) {
	a, err := f.forPatterns(ctx, step.Objects, vars)
	if err != nil {
		return nil, err
	}
	a.check = step.CheckExpr
	a.needsFreshStatus = step.Verb == scenario.Expect
	a.count, err = step.Count.Eval(vars, anyCount)
	if err != nil {
		return nil, fmt.Errorf("count: %w", err)
	}
	if err := a.subjects.check(a.check, vars); err != nil {
		return nil, err
	}
	for _, t := range a.tallies {
		if err := checkConditionPatterns(t.selection, a.count); err != nil {
			return nil, err
		}
	}
	warnAboutEmptyChecks(step, a, f.warnings)
	if err := f.followNamespaces(ctx, step, a); err != nil {
		return nil, err
	}
	f.noteNegatives(step, a)
	if step.Same != "" {
		a.sameName = step.Same
		a.same, err = f.saved.byUID(step.Same)
	}
	return a, err
}

// followNamespaces lets the final checks see whether the namespace of a pattern with neverExists has ever existed.
func (f *assertions) followNamespaces(ctx context.Context, step *scenario.Step, a *assertion) error {
	for _, scope := range a.scopes {
		if step.NeverExists && scope.Namespace != "" && !f.resolver.cache.ownership.ownsNamespace(scope.Namespace) {
			return f.resolver.watches.followIfReadable(ctx, kube.Namespace, "")
		}
	}
	return nil
}

// noteNegatives keeps what must be checked at the end of the scenario, for the step to have proved something.
func (f *assertions) noteNegatives(step *scenario.Step, a *assertion) {
	f.negatives.addCheck(step.Pos, a.check, a.subjects, a.vars, a.count == 0, step.NeverExists)
	for _, t := range a.tallies {
		if a.count != 0 {
			f.negatives.addAbsentKeys(t.selection)
			continue
		}
		f.negatives.addPattern(t.selection, step.NeverExists)
		t.allNodes = step.NeverExists
		if !step.NeverExists {
			f.mustHaveExisted = append(f.mustHaveExisted, t.selection)
		}
	}
	if a.count == 0 && step.NeverExists {
		f.absences.watch(step, a)
	}
}

// forAborts returns the assertion whose patterns end an expect when one of them matches.
func (f *assertions) forAborts(ctx context.Context, step *scenario.Step, vars expr.Vars) (*assertion, error) {
	a, err := f.forPatterns(ctx, step.Aborts, vars)
	if err != nil {
		return nil, err
	}
	for _, t := range a.tallies {
		if err := checkConditionPatterns(t.selection, 0); err != nil {
			return nil, err
		}
		t.allNodes = true
		f.negatives.addPattern(t.selection, false)
	}
	return a, nil
}

// forPatterns returns the assertion that each pattern selects something, and that all of it matches.
func (f *assertions) forPatterns(ctx context.Context, patterns []scenario.Object, vars expr.Vars) (*assertion, error) {
	selections, err := f.resolver.selections(ctx, patterns, vars)
	if err != nil {
		return nil, err
	}
	a := &assertion{scopes: scopesOf(selections), count: anyCount, vars: maps.Clone(vars), selected: map[types.UID]int{}}
	a.subjects.saved = f.saved.kinds
	for _, s := range selections {
		if !slices.Contains(a.subjects.self, s.subject()) {
			a.subjects.self = append(a.subjects.self, s.subject())
		}
		a.tallies = append(a.tallies, &tally{selection: s, verdicts: map[types.UID]verdict{}})
	}
	return a, nil
}

// checkNotVacuous reports a `count: 0` whose pattern never selected an object.
func (f *assertions) checkNotVacuous() error {
	for _, s := range f.mustHaveExisted {
		if !s.everSelected() {
			return s.Errorf("count: 0 proved nothing, because there never was a %s; if that is meant, add neverExists: true", s)
		}
	}
	return nil
}
