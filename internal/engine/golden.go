package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// goldenStep names the final checks in reports and known failures.
const goldenStep = "golden"

// goldenFile compares the summary of a scenario's objects with its golden file, or writes it there.
type goldenFile struct {
	run        scenario.Run
	summariser *summariser
	waiter     *waiter
	timeout    time.Duration
	// steady is how long the summary must stay the same to count as settled.
	steady time.Duration
}

// comparesSomething reports whether there is a golden file, and it or the summary has an entry.
func (g goldenFile) comparesSomething() (bool, error) {
	if g.run.Golden() == nil {
		return false, nil
	}
	wanted, _ := g.run.WantedSummary()
	got, err := g.summariser.summarise()
	return len(wanted) > 0 || len(got) > 0, err
}

func (g goldenFile) compare(ctx context.Context) error {
	wanted, found := g.run.WantedSummary()
	if !found {
		return errors.New("the golden file has no summary for this run; write it with --update")
	}
	clock := g.waiter.clock
	deadline := clock.Now().Add(g.timeout)
	headline := "the summary differs from the golden file"
	for {
		diff, err := g.awaitEqual(ctx, max(deadline.Sub(clock.Now()), 0), wanted)
		if err != nil {
			return err
		}
		if diff != "" {
			return hook.Failf("%s; if it is right, rewrite the file with --update%s", headline, diff)
		}
		changed, err := g.changesWithin(ctx, g.steady, wanted)
		if !changed || err != nil {
			return err
		}
		headline = fmt.Sprintf("the summary equalled the golden file for less than %s, and now differs", g.steady)
		if clock.Now().After(deadline) {
			return hook.Failf("the summary keeps changing, and never equals the golden file for %s", g.steady)
		}
	}
}

// awaitEqual returns the differences that are left at the limit.
func (g goldenFile) awaitEqual(ctx context.Context, limit time.Duration, wanted []scenario.Entry) (diff string, _ error) {
	describe := func() string {
		diff, _ := g.diff(wanted)
		return "the golden file:" + diff
	}
	_, err := g.waiter.until(ctx, limit, describe, func() (_ bool, err error) {
		diff, err = g.diff(wanted)
		return diff == "", err
	})
	return diff, err
}

// update writes the summary once it has settled.
func (g goldenFile) update(ctx context.Context) error {
	clock := g.waiter.clock
	deadline := clock.Now().Add(g.timeout)
	for !clock.Now().After(deadline) {
		entries, err := g.summariser.summarise()
		if err != nil {
			return err
		}
		changed, err := g.changesWithin(ctx, g.steady, entries)
		if err != nil {
			return err
		}
		if !changed {
			return g.run.UpdateGolden(entries)
		}
	}
	return errors.New("the summary keeps changing, so it cannot be a golden file")
}

func (g goldenFile) changesWithin(ctx context.Context, period time.Duration, entries []scenario.Entry) (bool, error) {
	return g.waiter.until(ctx, period, func() string { return "waiting for the summary to stand still" }, func() (bool, error) {
		diff, err := g.diff(entries)
		return diff != "", err
	})
}

// diff has a line for each entry that is missing from the summary, and for each that should not be in it.
func (g goldenFile) diff(wanted []scenario.Entry) (string, error) {
	got, err := g.summariser.summarise()
	if err != nil {
		return "", err
	}
	surplus := map[string]int{}
	for _, entry := range wanted {
		surplus[scenario.EntryLine(entry)]--
	}
	for _, entry := range got {
		surplus[scenario.EntryLine(entry)]++
	}
	var diff strings.Builder
	for _, line := range slices.Sorted(maps.Keys(surplus)) {
		diff.WriteString(strings.Repeat("\n  want "+line, max(-surplus[line], 0)))
		diff.WriteString(strings.Repeat("\n  got  "+line, max(surplus[line], 0)))
	}
	return diff.String(), nil
}
