package explore

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// Explorer looks for violations in one component.
type Explorer struct {
	// Stacks take turns, with one batch of histories each. A stack may be listed more than once.
	Stacks []*Stack
	// NewRun prepares runs on the controller that is explored. NewFakeRun, which may be nil, prepares them on its fake.
	NewRun, NewFakeRun NewRun
	Seed               uint64
	// Known has the names of known findings. The explorer counts them, and does not investigate them.
	Known []string
	// OutOfTime reports whether the search has used up its time.
	OutOfTime func() bool
	// OnlyLooks reports whether the search is in its first part, in which it only collects violations. Shrinking can take minutes, so it must not keep
	// the search from looking, and it is much faster for the shortest of several examples.
	OnlyLooks func() bool
	// ShrinkTime limits the shrinking of one violation, so that a rare race does not use up the search's time.
	ShrinkTime time.Duration
	// OnFinding is called for each finding, even if it could not be reproduced. It is never called concurrently.
	OnFinding func(Finding) error

	mu        sync.Mutex
	confirmed map[string]bool
	// waiting has the shortest example of each violation that is not yet investigated.
	waiting map[string]example
	totals  Totals
}

// search is the part of an exploration that belongs to one Stack.
type search struct {
	*Explorer
	stack *Stack
	// fake is nil if the histories are not played on a fake too.
	tested, fake *player
}

// example is a history that ends with a violation.
type example struct {
	outcome
	search *search
}

// Totals count what a search has done.
type Totals struct {
	// Histories and Actions count what was generated and played, and Playing is how long that took. Shrinking is not counted.
	Histories, Actions int
	Playing            time.Duration
	// Violations maps the name of each violation to the number of histories that ended with it.
	Violations map[string]int
	// Agreed counts the histories in which the fake behaved like the real controller, up to the end or the first violation. Refused counts the histories that
	// use something that the fake does not model.
	Agreed, Refused int
	// LeftOut counts the optional actions that the cluster did not accept. Actions does not include them.
	LeftOut int
}

// Run plays at least one batch of histories, and continues until OutOfTime returns true.
func (e *Explorer) Run(ctx context.Context) (Totals, error) {
	e.confirmed, e.waiting, e.totals = map[string]bool{}, map[string]example{}, Totals{Violations: map[string]int{}}
	for batch := 0; batch == 0 || !e.OutOfTime(); batch++ {
		stack := *e.Stacks[batch%len(e.Stacks)]
		if batch == 0 && stack.Lanes > 1 {
			// Start with short histories without disruptions. Their violations shrink much faster, because such runs can share the cluster.
			stack.Length, stack.Disruptions = stack.Length*2/3, func(*rand.Rand) []Action { return nil }
		}
		facts, err := newFactReader(stack.Facts)
		if err != nil {
			return e.totals, err
		}
		s := &search{Explorer: e, stack: &stack, tested: &player{stack: &stack, facts: facts, newRun: e.NewRun, isKnown: e.isKnown}}
		if e.NewFakeRun != nil && !stack.Real {
			s.fake = &player{stack: &stack, facts: facts, newRun: e.NewFakeRun, isKnown: e.isKnown}
		}
		if err := s.runBatch(ctx, stack.generate(rand.New(rand.NewPCG(e.Seed, uint64(batch))))); err != nil {
			return e.totals, err
		}
		if !e.OnlyLooks() {
			if err := e.investigateAll(ctx); err != nil {
				return e.totals, err
			}
		}
	}
	return e.totals, e.investigateAll(ctx)
}

func (e *Explorer) isKnown(name string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.confirmed[name] || slices.Contains(e.Known, name)
}

func (e *search) runBatch(ctx context.Context, histories []history) error {
	began := time.Now()
	outcomes, err := e.compare(ctx, histories...)
	if err != nil {
		return err
	}
	e.totals.Playing += time.Since(began)
	for _, o := range outcomes {
		e.count(o)
		if other, seen := e.waiting[o.name()]; o.violation != nil && !e.isKnown(o.name()) && (!seen || len(o.history) < len(other.history)) {
			e.waiting[o.name()] = example{o, e}
		}
	}
	progress.Say("%d histories have been checked", e.totals.Histories)
	return nil
}

// investigateAll investigates the waiting violations, the simplest first. It does several in parallel, because on the wall clock most of the time is spent
// waiting. The cluster still runs histories with a restart one at a time.
func (e *Explorer) investigateAll(ctx context.Context) error {
	examples := slices.SortedFunc(maps.Values(e.waiting), func(a, b example) int {
		return cmp.Or(len(a.history.shared())-len(b.history.shared()), len(a.history)-len(b.history), cmp.Compare(a.name(), b.name()))
	})
	clear(e.waiting)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(3, e.Stacks[0].Lanes))
	for _, o := range examples {
		group.Go(func() error {
			progress.Say("shrinking %s, which showed after %d steps", o.name(), len(o.history))
			finding, err := o.search.investigate(ctx, o.outcome)
			if err != nil {
				return err
			}
			e.mu.Lock()
			defer e.mu.Unlock()
			e.confirmed[o.name()] = finding.Confirmed != nil
			return e.OnFinding(finding)
		})
	}
	return group.Wait()
}

func (e *search) count(o outcome) {
	e.totals.Histories++
	e.totals.LeftOut += len(o.leftOut)
	e.totals.Actions += len(o.history.actions())
	if o.violation != nil {
		e.totals.Violations[o.name()]++
	}
	switch {
	case o.refused:
		e.totals.Refused++
	case e.fake != nil && (o.violation == nil || o.violation.Property != Agreement):
		e.totals.Agreed++
	}
}

// compare plays histories, and then replays each on the fake, if there is one. If the two disagree, that replaces any later violation in the outcome.
func (e *search) compare(ctx context.Context, histories ...history) ([]outcome, error) {
	outcomes, err := e.tested.play(ctx, histories...)
	if err != nil || e.fake == nil {
		return outcomes, err
	}
	plays, ctx := errgroup.WithContext(ctx)
	plays.SetLimit(4)
	for i, real := range outcomes {
		if len(real.states) == 0 {
			continue
		}
		plays.Go(func() error {
			faked, err := e.fake.play(ctx, real.history.through(real.history.actions()[len(real.states)-1]))
			if err == nil {
				outcomes[i] = withVerdictOnFake(real, faked[0])
			}
			return err
		})
	}
	return outcomes, plays.Wait()
}

func withVerdictOnFake(real, faked outcome) outcome {
	for i, got := range faked.states {
		differences := slices.DeleteFunc(real.states[i].differences(got), func(f objectFact) bool { return f.Unique })
		if len(differences) > 0 {
			real.violation = new(disagreement(differences[0], real.states[i][differences[0]]))
			real.history = real.history.through(real.history.actions()[i])
			return real
		}
	}
	// The fake broke a rule that the real controller kept, so the proof passes on the real one only.
	if faked.violation != nil {
		real.violation = &Violation{Property: Agreement, Rule: "fake-" + faked.violation.Rule, Proof: faked.violation.Proof, save: faked.violation.save}
		real.history = faked.history
	}
	real.refused = faked.refused
	return real
}
