package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Findings collects what a check has to say. Each finding and note counts once.
type Findings struct {
	Problems, Warnings []report.Finding
	Notes              []string
}

// AddFinding appends a finding to a list that does not have it yet.
func AddFinding(to *[]report.Finding, id string, at yamlfile.Pos, format string, args ...any) {
	if finding := (report.Finding{ID: id, At: at.String(), Text: fmt.Sprintf(format, args...)}); !slices.Contains(*to, finding) {
		*to = append(*to, finding)
	}
}

// FindingID builds an ID from a category and the names of objects. It has no line number, so a profile's entry survives edits of the files.
func FindingID(category string, names ...string) string {
	return path.Join(append([]string{category}, names...)...)
}

// Fatalf records a problem after which nothing can be measured. It has no ID, so no profile can accept it.
func (f *Findings) Fatalf(at yamlfile.Pos, format string, args ...any) {
	f.Failf("", at, format, args...)
}

// Failf records a problem.
func (f *Findings) Failf(id string, at yamlfile.Pos, format string, args ...any) {
	AddFinding(&f.Problems, id, at, format, args...)
}

// Warnf records a warning.
func (f *Findings) Warnf(id string, at yamlfile.Pos, format string, args ...any) {
	AddFinding(&f.Warnings, id, at, format, args...)
}

// WarnOnce is like Warnf, but does nothing if there is already a warning with this ID.
func (f *Findings) WarnOnce(id string, at yamlfile.Pos, format string, args ...any) {
	if !slices.ContainsFunc(f.Warnings, func(earlier report.Finding) bool { return earlier.ID == id }) {
		f.Warnf(id, at, format, args...)
	}
}

// Notef records an assumption.
func (f *Findings) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(f.Notes, note) {
		f.Notes = append(f.Notes, note)
	}
}

// Suggestion returns "; did you mean ...?" if one of the names is close to the given one, and otherwise "".
func Suggestion(name string, names []string) string {
	if text := yamlfile.Suggest(name, slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })); strings.HasPrefix(text, "did you mean") {
		return "; " + text
	}
	return ""
}

// Add appends other findings.
func (f *Findings) Add(other Findings) {
	f.Problems, f.Warnings, f.Notes = append(f.Problems, other.Problems...), append(f.Warnings, other.Warnings...), append(f.Notes, other.Notes...)
}
