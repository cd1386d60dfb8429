package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/engine/evidence"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// goldenStep names the final checks in reports and known failures.
const goldenStep = "golden"

// finalChecksStep names the final checks of a feature, which has no golden file.
const finalChecksStep = "final checks"

// goldenFile compares the summary of a scenario's objects with the golden file, or writes the summary to that file.
type goldenFile struct {
	run        scenario.Run
	session    *Session
	summarizer *evidence.Summarizer
	timeout    time.Duration
	// steady is how long the summary must stay the same to count as settled.
	steady time.Duration
}

// comparesSomething reports whether a golden file exists, and either the file or the current summary has at least one entry.
func (g goldenFile) comparesSomething() (bool, error) {
	if g.run.Golden() == nil {
		return false, nil
	}
	wanted, _ := g.run.WantedSummary()
	got, err := g.summarizer.Summarize(g.session.cache.Owned)
	return len(wanted) > 0 || len(got) > 0, err
}

func (g goldenFile) compare(ctx context.Context) error {
	wanted, found := g.run.WantedSummary()
	if !found {
		return errors.New("the golden file has no summary for this run; write it with --update")
	}
	deadline := g.session.Now().Add(g.timeout)
	headline := "the summary differs from the golden file"
	for {
		diff, err := g.waitUntilEqual(ctx, max(deadline.Sub(g.session.Now()), 0), wanted)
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
		if g.session.Now().After(deadline) {
			return hook.Failf("the summary keeps changing, and never equals the golden file for %s", g.steady)
		}
	}
}

// waitUntilEqual waits until the summary equals wanted. It returns the differences that remain after the timeout.
func (g goldenFile) waitUntilEqual(ctx context.Context, timeout time.Duration, wanted []scenario.Entry) (diff string, _ error) {
	describe := func() string {
		diff, _ := g.diff(wanted)
		return "the golden file:" + diff
	}
	_, err := g.session.Wait(ctx, timeout, describe, func() (_ bool, err error) {
		diff, err = g.diff(wanted)
		return diff == "", err
	})
	return diff, err
}

// update writes the summary once it has settled.
func (g goldenFile) update(ctx context.Context) error {
	deadline := g.session.Now().Add(g.timeout)
	for !g.session.Now().After(deadline) {
		entries, err := g.summarizer.Summarize(g.session.cache.Owned)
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
	return g.session.Wait(ctx, period, func() string { return "waiting for the summary to stand still" }, func() (bool, error) {
		diff, err := g.diff(entries)
		return diff != "", err
	})
}

// diff returns a line for each wanted entry that the summary lacks, and a line for each unexpected entry.
func (g goldenFile) diff(wanted []scenario.Entry) (string, error) {
	got, err := g.summarizer.Summarize(g.session.cache.Owned)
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
