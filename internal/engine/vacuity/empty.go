package vacuity

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// warnAboutEmptyChecks warns about a pattern whose fields any object matches, and about a check that reads no object.
func warnAboutEmptyChecks(step *scenario.Step, a assertion.Spec, warn Warn) {
	if a.Check != nil {
		if usage, _ := a.Check.Usage(); len(usage.Reads) == 0 && !slices.ContainsFunc([]string{"self", "saved", "nodes"}, a.Check.Uses) {
			warn(step.Pos, "this check asks for nothing, because it reads no object: %s", a.Check.Source)
		}
		return
	}
	for _, t := range a.Selections {
		if len(t.Fields) > 0 && matchesAnyObject(t) {
			fields := strings.Join(slices.Sorted(maps.Keys(t.Fields)), " and ")
			warn(t.Pos, "this pattern asks for nothing in %s, so any %s matches it; give the fields that you expect", fields, t.Scope.Kind.Kind)
		}
	}
}

// matchesAnyObject reports whether the pattern contains only empty maps, and even an empty object matches them.
func matchesAnyObject(s *assertion.Selection) bool {
	return !hasValue(s.Fields) && len(s.Differences(&kube.Object{})) == 0
}

// hasValue reports whether a part of a pattern has anything besides maps.
func hasValue(part any) bool {
	fields, isMap := part.(map[string]any)
	return !isMap || slices.ContainsFunc(slices.Collect(maps.Values(fields)), hasValue)
}
