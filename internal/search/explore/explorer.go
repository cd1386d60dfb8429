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
	// Stage runs scenarios on the controller that is explored. Fake, which may be nil, runs them on its fake.
	Stage, Fake Stage
	Seed        uint64
	// Known names findings that are only counted.
	Known []string
	// IsLate reports whether the budget is spent.
	IsLate func() bool
	// OnFinding hears of each finding, also of one that did not repeat. Calls do not overlap.
	OnFinding func(Finding) error

	subject, fake *player

	mu        sync.Mutex
	confirmed map[string]bool
	totals    Totals
}

// Totals count what a search has done.
type Totals struct {
	// Histories and Actions are those that were invented and played, which took Playing. Shrinking is not counted.
	Histories, Actions int
	Playing            time.Duration
	// Violations has the number of histories that ended with each, by its name.
	Violations map[string]int
	// Agreed counts the histories on which the fake agreed until their end or their violation. It Refused a part of others.
	Agreed, Refused int
}

// Run plays at least one batch of histories, and more until it is late.
func (e *Explorer) Run(ctx context.Context) (Totals, error) {
	facts, err := newFactReader(e.Stack.Facts)
	if err != nil {
		return Totals{}, err
	}
	e.confirmed, e.totals = map[string]bool{}, Totals{Violations: map[string]int{}}
	e.subject = &player{stack: e.Stack, facts: facts, stage: e.Stage, isKnown: e.isKnown}
	e.fake = &player{stack: e.Stack, facts: facts, stage: e.Fake, isKnown: e.isKnown}
	for batch := uint64(0); err == nil && (batch == 0 || !e.IsLate()); batch++ {
		stack := *e.Stack
		if batch == 0 && stack.Lanes > 1 {
			// A violation is shrunk much sooner if its history is short and needs no turn on the cluster, so those come first.
			stack.Length, stack.Disturb = stack.Length*2/3, func(*rand.Rand) []Action { return nil }
		}
		err = e.runBatch(ctx, stack.invent(rand.New(rand.NewPCG(e.Seed, batch))))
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
	trials, err := e.compare(ctx, histories...)
	if err != nil {
		return err
	}
	e.totals.Playing += time.Since(began)
	shortest := map[string]trial{}
	for _, t := range trials {
		e.count(t)
		if other, seen := shortest[t.name()]; t.violation != nil && !e.isKnown(t.name()) && (!seen || len(t.history) < len(other.history)) {
			shortest[t.name()] = t
		}
	}
	progress.Say("%d histories have been judged", e.totals.Histories)
	return e.studyAll(ctx, slices.SortedFunc(maps.Values(shortest), func(a, b trial) int {
		return cmp.Or(len(a.history.shared())-len(b.history.shared()), len(a.history)-len(b.history), cmp.Compare(a.name(), b.name()))
	}))
}

// studyAll runs several studies at once, because most of each is waiting. The cluster makes those with a restart take turns.
func (e *Explorer) studyAll(ctx context.Context, trials []trial) error {
	studies, ctx := errgroup.WithContext(ctx)
	studies.SetLimit(min(3, e.Stack.Lanes))
	for _, t := range trials {
		studies.Go(func() error {
			progress.Say("studying %s, which showed after %d steps", t.name(), len(t.history))
			finding, err := e.study(ctx, t)
			if err != nil {
				return err
			}
			e.mu.Lock()
			defer e.mu.Unlock()
			e.confirmed[t.name()] = finding.Confirmed != nil
			return e.OnFinding(finding)
		})
	}
	return studies.Wait()
}

func (e *Explorer) count(t trial) {
	e.totals.Histories++
	e.totals.Actions += len(t.history.actions())
	if t.violation != nil {
		e.totals.Violations[t.name()]++
	}
	switch {
	case t.refused:
		e.totals.Refused++
	case e.Fake != nil && (t.violation == nil || t.violation.Property != Agreement):
		e.totals.Agreed++
	}
}

// compare plays histories, and then each again on the fake, if there is one. A disagreement comes before any later violation.
func (e *Explorer) compare(ctx context.Context, histories ...history) ([]trial, error) {
	trials, err := e.subject.play(ctx, histories...)
	if err != nil || e.Fake == nil {
		return trials, err
	}
	plays, ctx := errgroup.WithContext(ctx)
	plays.SetLimit(4)
	for i, real := range trials {
		if len(real.states) == 0 {
			continue
		}
		plays.Go(func() error {
			faked, err := e.fake.play(ctx, real.history.through(real.history.actions()[len(real.states)-1]))
			if err == nil {
				trials[i] = withVerdictOnFake(real, faked[0])
			}
			return err
		})
	}
	return trials, plays.Wait()
}

func withVerdictOnFake(real, faked trial) trial {
	for i, got := range faked.states {
		differences := slices.DeleteFunc(real.states[i].differences(got), func(s subject) bool { return s.Unique })
		if len(differences) > 0 {
			real.violation = new(disagreement(differences[0], real.states[i][differences[0]]))
			real.history = real.history.through(real.history.actions()[i])
			return real
		}
	}
	// The fake broke a promise that the real controller kept, so the proof passes on the real one only.
	if faked.violation != nil {
		real.violation = &Violation{Property: Agreement, Rule: "fake-" + faked.violation.Rule, Proof: faked.violation.Proof, before: faked.violation.before}
		real.history = faked.history
	}
	real.refused = faked.refused
	return real
}
