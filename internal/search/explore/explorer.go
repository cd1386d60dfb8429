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

// Explorer is one search.
type Explorer struct {
	Stack *Stack
	// NewRun prepares runs on the controller that is explored. NewFakeRun, which may be nil, prepares them on its fake.
	NewRun, NewFakeRun NewRun
	Seed               uint64
	// Known names findings that are only counted.
	Known []string
	// IsLate reports whether the budget is spent.
	IsLate func() bool
	// OnFinding is called for each finding, also for one that did not repeat. Calls do not overlap.
	OnFinding func(Finding) error

	tested, fake *player

	mu        sync.Mutex
	confirmed map[string]bool
	totals    Totals
}

// Totals count what a search has done.
type Totals struct {
	// Histories and Actions were generated and played, and Playing is how long that took. Shrinking is not counted.
	Histories, Actions int
	Playing            time.Duration
	// Violations has the number of histories that ended with each, by its name.
	Violations map[string]int
	// Agreed counts the histories on which the fake agreed up to their end or their violation.
	// Refused counts those of which the fake refused a part.
	Agreed, Refused int
}

// Run plays at least one batch of histories, and more until the budget is spent.
func (e *Explorer) Run(ctx context.Context) (Totals, error) {
	facts, err := newFactReader(e.Stack.Facts)
	if err != nil {
		return Totals{}, err
	}
	e.confirmed, e.totals = map[string]bool{}, Totals{Violations: map[string]int{}}
	e.tested = &player{stack: e.Stack, facts: facts, newRun: e.NewRun, isKnown: e.isKnown}
	e.fake = &player{stack: e.Stack, facts: facts, newRun: e.NewFakeRun, isKnown: e.isKnown}
	for batch := uint64(0); err == nil && (batch == 0 || !e.IsLate()); batch++ {
		stack := *e.Stack
		if batch == 0 && stack.Lanes > 1 {
			// A violation is shrunk much sooner if its history is short and can share the cluster with other runs, so those come first.
			stack.Length, stack.Disruptions = stack.Length*2/3, func(*rand.Rand) []Action { return nil }
		}
		err = e.runBatch(ctx, stack.generate(rand.New(rand.NewPCG(e.Seed, batch))))
	}
	return e.totals, err
}

func (e *Explorer) isKnown(name string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.confirmed[name] || slices.Contains(e.Known, name)
}

func (e *Explorer) runBatch(ctx context.Context, histories []history) error {
	began := time.Now()
	outcomes, err := e.compare(ctx, histories...)
	if err != nil {
		return err
	}
	e.totals.Playing += time.Since(began)
	shortest := map[string]outcome{}
	for _, o := range outcomes {
		e.count(o)
		if other, seen := shortest[o.name()]; o.violation != nil && !e.isKnown(o.name()) && (!seen || len(o.history) < len(other.history)) {
			shortest[o.name()] = o
		}
	}
	progress.Say("%d histories have been checked", e.totals.Histories)
	return e.investigateAll(ctx, slices.SortedFunc(maps.Values(shortest), func(a, b outcome) int {
		return cmp.Or(len(a.history.shared())-len(b.history.shared()), len(a.history)-len(b.history), cmp.Compare(a.name(), b.name()))
	}))
}

// investigateAll handles several violations in parallel, because most of the time goes to waiting.
// The cluster runs those with a restart one at a time.
func (e *Explorer) investigateAll(ctx context.Context, outcomes []outcome) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(3, e.Stack.Lanes))
	for _, o := range outcomes {
		group.Go(func() error {
			progress.Say("shrinking %s, which showed after %d steps", o.name(), len(o.history))
			finding, err := e.investigate(ctx, o)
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

func (e *Explorer) count(o outcome) {
	e.totals.Histories++
	e.totals.Actions += len(o.history.actions())
	if o.violation != nil {
		e.totals.Violations[o.name()]++
	}
	switch {
	case o.refused:
		e.totals.Refused++
	case e.NewFakeRun != nil && (o.violation == nil || o.violation.Property != Agreement):
		e.totals.Agreed++
	}
}

// compare plays histories, and then each again on the fake, if there is one. A disagreement replaces any later violation.
func (e *Explorer) compare(ctx context.Context, histories ...history) ([]outcome, error) {
	outcomes, err := e.tested.play(ctx, histories...)
	if err != nil || e.NewFakeRun == nil {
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
