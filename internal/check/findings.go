package check

import (
	"fmt"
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

func addFinding(to *[]report.Finding, at yamlfile.Pos, format string, args ...any) {
	if finding := (report.Finding{At: at.String(), Text: fmt.Sprintf(format, args...)}); !slices.Contains(*to, finding) {
		*to = append(*to, finding)
	}
}

func (f *findings) failf(at yamlfile.Pos, format string, args ...any) {
	addFinding(&f.problems, at, format, args...)
}

func (f *findings) warnf(at yamlfile.Pos, format string, args ...any) {
	addFinding(&f.warnings, at, format, args...)
}

func (f *findings) notef(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

// suggestion is empty unless one of the names is nearly the given one.
func suggestion(name string, names []string) string {
	if text := yamlfile.Suggest(name, slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })); strings.HasPrefix(text, "did you mean") {
		return "; " + text
	}
	return ""
}
