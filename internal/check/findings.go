package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// findings is what a check has to say besides its table.
type findings struct {
	problems, warnings []report.Finding
	notes              []string
}

func addFinding(to *[]report.Finding, id string, at yamlfile.Pos, format string, args ...any) {
	if finding := (report.Finding{ID: id, At: at.String(), Text: fmt.Sprintf(format, args...)}); !slices.Contains(*to, finding) {
		*to = append(*to, finding)
	}
}

// findingID names a finding by its kind and its subject, and not by its line, so that a profile can accept it.
func findingID(kind string, subject ...string) string {
	return path.Join(append([]string{kind}, subject...)...)
}

// refusef notes a problem that leaves nothing to measure. It has no ID, so no profile can accept it.
func (f *findings) refusef(at yamlfile.Pos, format string, args ...any) {
	f.failf("", at, format, args...)
}

func (f *findings) failf(id string, at yamlfile.Pos, format string, args ...any) {
	addFinding(&f.problems, id, at, format, args...)
}

func (f *findings) warnf(id string, at yamlfile.Pos, format string, args ...any) {
	addFinding(&f.warnings, id, at, format, args...)
}

// warnOnce is warnf for what is true of many lines. It names only the first.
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

// suggestion is empty unless one of the names is nearly the given one.
func suggestion(name string, names []string) string {
	if text := yamlfile.Suggest(name, slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })); strings.HasPrefix(text, "did you mean") {
		return "; " + text
	}
	return ""
}
