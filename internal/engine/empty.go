package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// warnAboutEmptyChecks warns about a pattern whose fields any object matches, and about a check that reads no object.
func warnAboutEmptyChecks(step *scenario.Step, a *assertion, warnings *warnings) {
	if a.check != nil {
		if usage, _ := a.check.Usage(); len(usage.Reads) == 0 && !slices.ContainsFunc([]string{"self", "saved", "nodes"}, a.check.Uses) {
			warnings.add(step.Pos, "this check asks for nothing, because it reads no object: %s", a.check.Source)
		}
		return
	}
	for _, t := range a.tallies {
		if len(t.fields) > 0 && t.matchesAnyObject() {
			fields := strings.Join(slices.Sorted(maps.Keys(t.fields)), " and ")
			warnings.add(t.Pos, "this pattern asks for nothing in %s, so any %s matches it; give the fields that you expect", fields, t.scope.Kind.Kind)
		}
	}
}

// matchesAnyObject reports whether the pattern has only empty maps, none of which has a meaning of its own.
func (s *selection) matchesAnyObject() bool {
	return !hasValue(s.fields) && len(s.differences(&kube.Object{})) == 0
}

// hasValue reports whether a part of a pattern has anything besides maps.
func hasValue(part any) bool {
	fields, isMap := part.(map[string]any)
	return !isMap || slices.ContainsFunc(slices.Collect(maps.Values(fields)), hasValue)
}
