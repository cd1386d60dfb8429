package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const (
	goldenStep = "golden"
	// An object with this annotation set to "false" stays out of the summary.
	goldenAnnotation = "seatrial.test/golden"
)

func (r *Run) summaries() []component.Summary {
	all := slices.Clone(r.options.Components.CoreSummaries)
	for _, c := range r.needs {
		all = append(all, c.Summaries...)
	}
	return all
}

func (r *Run) summaryKinds() (kinds []kube.Kind) {
	for _, summary := range r.summaries() {
		kinds = append(kinds, summary.Kind)
	}
	return kinds
}

// entry summarises one object, or returns nil.
func (r *Run) entry(summary component.Summary, object *kube.Object) scenario.Entry {
	entry := summary.Settled(object)
	if entry == nil {
		return nil
	}
	if entry["kind"] = object.GetKind(); entry["name"] == nil {
		entry["name"] = object.GetName()
		if prefix := object.GetGenerateName(); prefix != "" {
			entry["name"] = prefix + "*"
		}
	}
	return r.withoutID(entry).(map[string]any)
}

func (r *Run) withoutID(value any) any {
	switch v := value.(type) {
	case string:
		return strings.ReplaceAll(v, r.id, "ID")
	case map[string]any:
		result := make(map[string]any, len(v))
		for key, field := range v {
			result[r.withoutID(key).(string)] = r.withoutID(field)
		}
		return result
	}
	return value
}

func (r *Run) summarise() (entries []scenario.Entry) {
	r.sight.Lock()
	defer r.sight.Unlock()
	for _, summary := range r.summaries() {
		start := len(entries)
		for _, object := range r.sight.owned(summary.Kind) {
			if entry := r.entry(summary, object); entry != nil && object.GetAnnotations()[goldenAnnotation] != "false" {
				entries = append(entries, entry)
			}
		}
		slices.SortStableFunc(entries[start:], func(a, b scenario.Entry) int {
			return strings.Compare(fmt.Sprint(a["name"], a), fmt.Sprint(b["name"], b))
		})
	}
	return entries
}

func (r *Run) compareGolden() error {
	wanted, found := r.WantedSummary()
	if !found {
		return errors.New("the golden file has no summary for this run; write it with --update")
	}
	limit := r.options.Profile.Timeouts.Step.Time()
	what := func() string { return "the golden file:" + diffEntries(wanted, r.summarise()) }
	equal, err := r.wait(r.ctx, limit, what, func() (bool, error) { return diffEntries(wanted, r.summarise()) == "", nil })
	if equal || err != nil {
		return err
	}
	return hook.Failf("the summary differs from the golden file; if it is right, rewrite the file with --update%s", diffEntries(wanted, r.summarise()))
}

func diffEntries(wanted, got []scenario.Entry) string {
	surplus := map[string]int{}
	for _, entry := range wanted {
		surplus[scenario.EntryLine(entry)]--
	}
	for _, entry := range got {
		surplus[scenario.EntryLine(entry)]++
	}
	var diff strings.Builder
	for _, line := range slices.Sorted(maps.Keys(surplus)) {
		diff.WriteString(strings.Repeat("\n  want "+line, max(-surplus[line], 0)) + strings.Repeat("\n  got  "+line, max(surplus[line], 0)))
	}
	return diff.String()
}

// updateGolden takes the summary once it has stood still, which at rest it has.
func (r *Run) updateGolden() error {
	const quiet = 3 * time.Second
	entries := r.summarise()
	deadline := r.stage.Now().Add(r.options.Profile.Timeouts.Step.Time())
	for moved := !r.stage.Virtual(); moved; {
		if r.stage.Now().After(deadline) {
			return errors.New("the summary keeps changing, so it cannot be a golden file")
		}
		var err error
		moved, err = r.wait(r.ctx, quiet, func() string { return "waiting for the summary to stand still" }, func() (bool, error) {
			return diffEntries(entries, r.summarise()) != "", nil
		})
		if err != nil {
			return err
		}
		entries = r.summarise()
	}
	return r.UpdateGolden(entries)
}
