package assertion

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Failure returns a failure that describes why the assertion is false now.
func (a *Assertion) Failure(headline string) *hook.Failure {
	var objects []*kube.Object
	lines := []string{headline}
	for _, t := range a.tallies {
		if !t.holds(a.Count) {
			text, shown := a.describe(t)
			lines, objects = append(lines, text...), append(objects, shown...)
		}
	}
	if !a.isSame() {
		gone := slices.DeleteFunc(slices.Clone(a.Same), func(o *kube.Object) bool { return a.selected[o.GetUID()] > 0 })
		added := a.objects(func(r result) bool { return !a.same.Has(r.object.GetUID()) })
		lines = append(lines, fmt.Sprintf("  not the objects saved as %s: gone: %s; new: %s", a.SameName, kube.ListNames(gone), kube.ListNames(added)))
		objects = slices.Concat(objects, gone, added)
	}
	return &hook.Failure{Message: strings.Join(lines, "\n"), Objects: objects}
}

// Blame says how an object makes the assertion false. It returns "" if the object does not.
func (a *Assertion) Blame(object *kube.Object) string {
	for _, t := range a.tallies {
		switch r, isSelected := t.results[object.GetUID()]; {
		case !isSelected || t.holds(a.Count) || !a.isCulprit(t, r):
		case r.matches():
			return "matches"
		default:
			return "differs in " + r.wrong[0]
		}
	}
	return ""
}

// isCulprit reports whether an object is a cause of the failure. Those are the matching objects if too many match, and otherwise the mismatching ones.
func (a *Assertion) isCulprit(t *tally, r result) bool {
	return r.matches() == (a.Count.Given && t.matching > a.Count.Max)
}

func (a *Assertion) describe(t *tally) (lines []string, shown []*kube.Object) {
	if len(t.results) == 0 {
		return []string{"  " + t.DescribeNone()}, nil
	}
	if a.Count.Given {
		lines = append(lines, fmt.Sprintf("  %s: want %s to match, got %d of %d", t.Selection, a.Count, t.matching, len(t.results)))
	}
	results := slices.DeleteFunc(slices.Collect(maps.Values(t.results)), func(r result) bool { return !a.isCulprit(t, r) })
	slices.SortFunc(results, func(a, b result) int { return kube.ByName(a.object, b.object) })
	for _, r := range results[:min(len(results), kube.MaxListed)] {
		shown = append(shown, r.object)
		line := "  " + kube.Describe(r.object)
		if t.Scope.Kind == scenario.Metric {
			line += fmt.Sprintf("{%s}", labels.Set(r.object.GetLabels()))
		}
		if r.matches() {
			line += " matches"
		}
		lines = append(lines, line)
		for _, wrong := range r.wrong {
			lines = append(lines, "    "+wrong)
		}
		if r.checked {
			values := Values{Check: a.Check, Subjects: a.Subjects, Secrets: a.Secrets}
			for _, value := range slices.Concat(values.Fields(r.object, "self"), values.Operands(a.Vars.With("self", r.object.Object))) {
				lines = append(lines, "      "+value)
			}
		}
	}
	if len(results) > kube.MaxListed {
		lines = append(lines, fmt.Sprintf("  and %d more", len(results)-kube.MaxListed))
	}
	return lines, shown
}
