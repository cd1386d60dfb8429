package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// Limits on what a failure prints of the values that an expression saw.
const (
	valuesShown = 8
	longestLine = 300
)

// valuesSeen explains why an expression is false, by the values that it read.
type valuesSeen struct {
	check    *expr.Expr
	subjects subjects
	secrets  *secrets
}

// fields has a line for each field that the expression reads from an object through a variable. It never shows the values of a Secret.
func (v valuesSeen) fields(object *kube.Object, variable string) (lines []string) {
	for _, path := range v.pathsInto(object.GroupVersionKind(), variable) {
		values := match.ValuesAt(object.Object, path)
		shown := []string{"absent"}
		switch {
		case len(values) == 0:
		case object.GroupVersionKind() == kube.Secret && !isPublic(path):
			shown = []string{hidden}
		default:
			shown = v.show(values...)
		}
		lines = append(lines, shorten(match.ShowPath(path)+" is "+strings.Join(shown, ", ")))
	}
	return lines
}

// isPublic reports whether a path into a Secret cannot lead to its data. An annotation may hold a copy of that.
func isPublic(path []string) bool {
	return path[0] == "type" || path[0] == "metadata" && len(path) > 1 && path[1] != "annotations"
}

// pathsInto leaves out the paths that only lead to longer ones.
func (v valuesSeen) pathsInto(kind kube.Kind, variable string) (paths [][]string) {
	usage, _ := v.check.Usage()
	references := slices.DeleteFunc(slices.Concat(slices.Concat(usage.Reads, usage.ImpliedReads)...), func(r expr.Reference) bool { return r.Root != variable })
	places := slices.DeleteFunc(v.subjects.places(references), func(p place) bool { return p.kind != kind || len(p.path) == 0 })
	for _, p := range places {
		continues := func(other place) bool {
			return len(other.path) > len(p.path) && slices.Equal(other.path[:len(p.path)], p.path)
		}
		if !slices.ContainsFunc(places, continues) && !slices.ContainsFunc(paths, func(path []string) bool { return slices.Equal(path, p.path) }) {
			paths = append(paths, p.path)
		}
	}
	return paths
}

// operands has a line for each computed side of a comparison. It has none if these might be computed from a Secret.
func (v valuesSeen) operands(vars expr.Vars) (lines []string) {
	if v.mayReadSecret() {
		return nil
	}
	for _, operand := range v.check.Operands(vars) {
		lines = append(lines, operand.Source+" is "+shorten(v.show(operand.Value)[0]))
	}
	return lines
}

func (v valuesSeen) mayReadSecret() bool {
	kinds := slices.Clone(v.subjects.self)
	for _, list := range v.subjects.lists {
		kinds = append(kinds, list)
	}
	if v.check.Uses("saved") {
		for _, saved := range v.subjects.saved {
			kinds = append(kinds, saved...)
		}
	}
	return slices.ContainsFunc(kinds, func(s subject) bool { return s.kind == kube.Secret })
}

// show hides secrets before anything is cut short, because a part of one would not be recognised later.
func (v valuesSeen) show(values ...any) (shown []string) {
	for _, value := range values[:min(len(values), valuesShown)] {
		shown = append(shown, match.Show(v.secrets.scrub(value)))
	}
	if len(values) > valuesShown {
		shown = append(shown, fmt.Sprintf("and %d more", len(values)-valuesShown))
	}
	return shown
}

func shorten(line string) string {
	if len(line) <= longestLine {
		return line
	}
	return strings.ToValidUTF8(line[:longestLine], "") + "..."
}
