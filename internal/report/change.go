package report

import (
	"regexp"
	"slices"
)

// Change holds the differences between the check of an old configuration and the check of a new one.
type Change struct {
	// OldRelease and NewRelease are the releases of the scheduler with which the two sides were measured.
	OldRelease string `json:"oldRelease"`
	NewRelease string `json:"newRelease"`
	// Compared is set if both sides have rows.
	Compared bool `json:"compared"`
	// Rows and Workloads are those that differ.
	Rows      []RowChange      `json:"rows,omitempty"`
	Workloads []WorkloadChange `json:"workloads,omitempty"`
	// Unmeasured and UnmeasuredWorkloads are the rows and workloads that look the same on both sides, but lack a measurement.
	Unmeasured          []QueueRow        `json:"unmeasured,omitempty"`
	UnmeasuredWorkloads []WorkloadVerdict `json:"unmeasuredWorkloads,omitempty"`
	// Fields are the changes in the files whose effect the rows may not show.
	Fields []FieldChange `json:"fields,omitempty"`
	// OldProblems are the problems that only the old side has, and NewProblems those that only the new side has.
	OldProblems []Finding `json:"oldProblems,omitempty"`
	NewProblems []Finding `json:"newProblems,omitempty"`
	// Gaps describe what could not be compared. If there is any gap, the report never claims that nothing changes.
	Gaps []string `json:"gaps,omitempty" redact:"true"`
	// Assumptions say how to read the rows that differ.
	Assumptions []string `json:"assumptions,omitempty" redact:"true"`
}

// RowChange is a row that differs. Old is nil for a new row, and New is nil for one that is gone.
type RowChange = pair[QueueRow]

// WorkloadChange is a workload whose verdict differs.
type WorkloadChange = pair[WorkloadVerdict]

type pair[T any] struct {
	Old *T `json:"old,omitempty"`
	New *T `json:"new,omitempty"`
}

// FieldChange is a field that has changed. If Field is empty, the whole object was added or removed.
// The old or new value and its position are empty if that side does not have the field.
type FieldChange struct {
	Object string `json:"object" redact:"true"`
	Field  string `json:"field,omitempty" redact:"true"`
	Old    string `json:"old,omitempty" redact:"true"`
	New    string `json:"new,omitempty" redact:"true"`
	OldAt  string `json:"oldAt,omitempty"`
	At     string `json:"at,omitempty"`
}

// unmeasuredCell matches a cell that has a note in place of a measurement.
var unmeasuredCell = regexp.MustCompile(`not measured|^held\b|runs elsewhere|if provisioned|quota only|no limit`)

// Compare returns the measurements that differ between two checks.
func Compare(old, now *Queues) *Change {
	change := &Change{Compared: len(old.Rows) > 0 && len(now.Rows) > 0, OldProblems: findingsOnlyIn(old.Problems, now.Problems), NewProblems: findingsOnlyIn(now.Problems, old.Problems)}
	if len(now.Rows) == 0 {
		// The new check stopped early because its configuration was rejected, so an old problem that it does not report may still exist.
		change.OldProblems = nil
		change.Gaps = append(change.Gaps, "The new configuration could not be measured.")
		return change
	}
	if len(old.Rows) == 0 && len(old.Problems) > 0 {
		change.Gaps = append(change.Gaps, "The old configuration could not be measured, so no row is compared.")
		return change
	}
	for _, row := range pairUp(old.Rows, now.Rows, func(r QueueRow) [3]string { return [3]string{r.Namespace, r.LocalQueue, r.Flavor} }) {
		if row.Old == nil || row.New == nil || !slices.Equal(row.Old.Cells(), row.New.Cells()) {
			change.Rows = append(change.Rows, row)
		} else if slices.ContainsFunc(row.New.measured(), unmeasuredCell.MatchString) {
			change.Unmeasured = append(change.Unmeasured, *row.New)
		}
	}
	for _, workload := range pairUp(old.Workloads, now.Workloads, func(w WorkloadVerdict) [3]string { return [3]string{w.Kind, w.Namespace, w.Name} }) {
		if workload.Old == nil || workload.New == nil || workload.Old.Verdict != workload.New.Verdict {
			change.Workloads = append(change.Workloads, workload)
		} else if unmeasuredCell.MatchString(workload.New.Verdict) {
			change.UnmeasuredWorkloads = append(change.UnmeasuredWorkloads, *workload.New)
		}
	}
	return change
}

// IsEmpty reports whether it is certain that nothing changes.
func (c *Change) IsEmpty() bool {
	return c.Compared && c.OldRelease == c.NewRelease && len(c.Rows)+len(c.Workloads)+len(c.Fields)+len(c.OldProblems)+len(c.NewProblems)+len(c.Gaps) == 0
}

// pairUp pairs the items that have the same key, in the new order. Those that are gone come last.
func pairUp[T any, K comparable](before, after []T, key func(T) K) (pairs []pair[T]) {
	unpaired := map[K][]*T{}
	for i := range before {
		unpaired[key(before[i])] = append(unpaired[key(before[i])], &before[i])
	}
	for i := range after {
		each, k := pair[T]{New: &after[i]}, key(after[i])
		if len(unpaired[k]) > 0 {
			each.Old, unpaired[k] = unpaired[k][0], unpaired[k][1:]
		}
		pairs = append(pairs, each)
	}
	for i := range before {
		if slices.Contains(unpaired[key(before[i])], &before[i]) {
			pairs = append(pairs, pair[T]{Old: &before[i]})
		}
	}
	return pairs
}

// findingsOnlyIn returns the findings that are in these and not in others. It ignores positions, which differ between two checkouts.
func findingsOnlyIn(these, others []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(these), func(f Finding) bool {
		return slices.ContainsFunc(others, func(other Finding) bool { return f.Text == other.Text || f.ID != "" && f.ID == other.ID })
	})
}
