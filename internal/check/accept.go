package check

import (
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// accept removes the findings that the profile accepts, and returns them with their reasons.
// An entry that matches no finding is a problem, because it could hide that finding if it came back.
func (r *Result) accept() (accepted []report.Accepted) {
	entries, matched := r.profile.AcceptedFindings, map[string]bool{}
	var known []string
	lists := []*[]report.Finding{&r.problems, &r.warnings}
	for _, each := range r.rows {
		lists = append(lists, &each.failed)
	}
	for i, list := range lists {
		*list = slices.DeleteFunc(*list, func(f report.Finding) bool {
			reason, isAccepted := entries[f.ID]
			if known = append(known, f.ID); !isAccepted || f.ID == "" {
				return false
			}
			if row := i - 2; row >= 0 {
				f.Text = "the " + r.rows[row].String() + " " + f.Text
			}
			accepted, matched[f.ID] = append(accepted, report.Accepted{Finding: f, Reason: reason}), true
			return true
		})
	}
	// After an incomplete check, an entry may be for a finding that was not reached.
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		if r.isComplete && !matched[id] {
			r.fatalf(r.profile.AcceptedAt[id], "the profile accepts the finding %q, and there is no such finding; remove the entry%s", id, suggestion(id, known))
		}
	}
	return accepted
}
