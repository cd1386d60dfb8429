package check

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

type findings struct {
	problems, warnings []report.Finding
	notes              []string
}

func addFinding(to *[]report.Finding, id string, at yamlfile.Pos, format string, args ...any) {
	if finding := (report.Finding{ID: id, At: at.String(), Text: fmt.Sprintf(format, args...)}); !slices.Contains(*to, finding) {
		*to = append(*to, finding)
	}
}

// findingID builds an ID from a category and the names of objects. It has no line number, so a profile's entry survives edits of the files.
func findingID(category string, names ...string) string {
	return path.Join(append([]string{category}, names...)...)
}

// fatalf records a problem after which nothing can be measured. It has no ID, so no profile can accept it.
func (f *findings) fatalf(at yamlfile.Pos, format string, args ...any) {
	f.failf("", at, format, args...)
}

func (f *findings) failf(id string, at yamlfile.Pos, format string, args ...any) {
	addFinding(&f.problems, id, at, format, args...)
}

func (f *findings) warnf(id string, at yamlfile.Pos, format string, args ...any) {
	addFinding(&f.warnings, id, at, format, args...)
}

// warnOnce is like warnf, but does nothing if there is already a warning with this ID.
func (f *findings) warnOnce(id string, at yamlfile.Pos, format string, args ...any) {
	if !slices.ContainsFunc(f.warnings, func(earlier report.Finding) bool { return earlier.ID == id }) {
		f.warnf(id, at, format, args...)
	}
}

func (f *findings) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(f.notes, note) {
		f.notes = append(f.notes, note)
	}
}

// suggestion returns "; did you mean ...?" if one of the names is close to the given one, and otherwise "".
func suggestion(name string, names []string) string {
	if text := yamlfile.Suggest(name, slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })); strings.HasPrefix(text, "did you mean") {
		return "; " + text
	}
	return ""
}

// accept removes the findings that the profile accepts, and returns them with their reasons. It reports a problem for an entry of the profile that matches no
// finding, because the entry would hide the finding if it came back.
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
	// Report unmatched entries only if the check is complete. An incomplete check may have stopped before it reached the finding.
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		if r.isComplete && !matched[id] {
			r.fatalf(r.profile.AcceptedAt[id], "the profile accepts the finding %q, and there is no such finding; remove the entry%s", id, suggestion(id, known))
		}
	}
	return accepted
}
