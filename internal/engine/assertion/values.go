package assertion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// These constants limit how many of an expression's values a failure prints, and how long each line is.
const (
	MaxValues   = 8
	longestLine = 300
)

// Values explains why an expression is false, by showing the values that it read.
type Values struct {
	Check    *expr.Expr
	Subjects Subjects
	Secrets  *redact.Secrets
}

// Fields returns a line for each field that the expression reads from an object through a variable. It never shows the values of a Secret.
func (v Values) Fields(object *kube.Object, variable string) (lines []string) {
	for _, path := range v.pathsInto(object.GroupVersionKind(), variable) {
		values := match.ValuesAt(object.Object, path)
		shown := []string{"absent"}
		switch {
		case len(values) == 0:
		case object.GroupVersionKind() == kube.Secret && !IsPublic(path):
			shown = []string{redact.Hidden}
		default:
			shown = v.show(values...)
		}
		lines = append(lines, shorten(match.ShowPath(path)+" is "+strings.Join(shown, ", ")))
	}
	return lines
}

// IsPublic reports whether a path into a Secret cannot reveal its data. Annotations are not public, because one may hold a copy of the data.
func IsPublic(path []string) bool {
	return path[0] == "type" || path[0] == "metadata" && len(path) > 1 && path[1] != "annotations"
}

// pathsInto returns the paths that the expression reads in a kind. It skips a path that is a prefix of another.
func (v Values) pathsInto(kind kube.Kind, variable string) (paths [][]string) {
	usage, _ := v.Check.Usage()
	references := slices.DeleteFunc(slices.Concat(slices.Concat(usage.Reads, usage.ImpliedReads)...), func(r expr.Reference) bool { return r.Root != variable })
	places := slices.DeleteFunc(v.Subjects.Places(references), func(p Place) bool { return p.Kind != kind || len(p.Path) == 0 })
	for _, p := range places {
		continues := func(other Place) bool {
			return len(other.Path) > len(p.Path) && slices.Equal(other.Path[:len(p.Path)], p.Path)
		}
		if !slices.ContainsFunc(places, continues) && !slices.ContainsFunc(paths, func(path []string) bool { return slices.Equal(path, p.Path) }) {
			paths = append(paths, p.Path)
		}
	}
	return paths
}

// Operands returns a line for each computed side of a comparison. It returns none if they might be computed from a Secret.
func (v Values) Operands(vars expr.Vars) (lines []string) {
	if v.mayReadSecret() {
		return nil
	}
	for _, operand := range v.Check.Operands(vars) {
		lines = append(lines, operand.Source+" is "+shorten(v.show(operand.Value)[0]))
	}
	return lines
}

func (v Values) mayReadSecret() bool {
	kinds := slices.Clone(v.Subjects.Self)
	for _, list := range v.Subjects.Lists {
		kinds = append(kinds, list)
	}
	if v.Check.Uses("saved") {
		for _, saved := range v.Subjects.Saved {
			kinds = append(kinds, saved...)
		}
	}
	return slices.ContainsFunc(kinds, func(s Subject) bool { return s.Kind == kube.Secret })
}

// show formats values. It redacts secrets before any text is truncated, because a part of a secret would not be recognized later.
func (v Values) show(values ...any) (shown []string) {
	for _, value := range values[:min(len(values), MaxValues)] {
		shown = append(shown, match.Show(v.Secrets.Scrub(value)))
	}
	if len(values) > MaxValues {
		shown = append(shown, fmt.Sprintf("and %d more", len(values)-MaxValues))
	}
	return shown
}

func shorten(line string) string {
	if len(line) <= longestLine {
		return line
	}
	return strings.ToValidUTF8(line[:longestLine], "") + "..."
}
