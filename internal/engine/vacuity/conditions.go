package vacuity

import (
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const conditionTypePath = "status.conditions[].type"

// conditionsOf returns the entries of status.conditions in an object or a pattern.
func conditionsOf(document map[string]any) (conditions []map[string]any) {
	for _, entry := range match.ValuesAt(document, []string{"status", "conditions", match.Item}) {
		if fields, isMap := entry.(map[string]any); isMap {
			conditions = append(conditions, fields)
		}
	}
	return conditions
}

// hasTypeAlone reports whether a condition in a pattern has a type but no status, reason or message. Such a condition matches any status.
func hasTypeAlone(condition map[string]any) bool {
	return condition["type"] != nil && condition["status"] == nil && condition["reason"] == nil && condition["message"] == nil
}

// checkConditionPatterns returns an error if a condition in a pattern has a status and no type, because a condition of any type could match it.
// It allows such a condition with count: 0, as in "no condition is False", or if a reason or a message identifies it.
// Neither exception applies if another condition has only a type, because a stray YAML dash has then split one condition in two.
func checkConditionPatterns(s *assertion.Selection, count scenario.Count) error {
	conditions := conditionsOf(s.Fields)
	isSplit := slices.ContainsFunc(conditions, hasTypeAlone)
	for _, condition := range conditions {
		if condition["type"] != nil || condition["status"] == nil {
			continue
		}
		if isSplit {
			return s.Errorf("one condition has a type and no status, and another has a status and no type; remove the dash that splits them")
		}
		if !count.IsNone() && condition["reason"] == nil && condition["message"] == nil {
			return s.Errorf("a condition has a status and no type, so any condition that is %v matches it; give its type", condition["status"])
		}
	}
	return nil
}

// warnAboutFalseConditions warns if an assertion asked only for the type of a condition, and matched one that is not True.
func warnAboutFalseConditions(a assertion.Spec, selected []*kube.Object, warn Warn) {
	if a.Count.IsNone() {
		return
	}
	inCheck, matcher := typesAloneIn(a), assertion.New(a)
	for _, t := range a.Selections {
		types := slices.Clone(inCheck)
		for _, condition := range conditionsOf(t.Fields) {
			if hasTypeAlone(condition) {
				types = append(types, condition["type"])
			}
		}
		for _, object := range selected {
			if len(types) == 0 || !matcher.Matches(t, object) {
				continue
			}
			for _, found := range conditionsOf(object.Object) {
				if status := found["status"]; slices.Contains(types, found["type"]) && (status == "False" || status == "Unknown") {
					warn(t.Pos, `the condition %v is asked for without a status, and matched although it is %v; add status: "True" or "%[2]v"`, found["type"], status)
				}
			}
		}
	}
}

// typesAloneIn returns the condition types that a check looks for, if it reads nothing else of any condition.
func typesAloneIn(a assertion.Spec) (types []any) {
	if a.Check == nil {
		return nil
	}
	usage, _ := a.Check.Usage()
	for _, read := range slices.Concat(slices.Concat(usage.Reads, usage.ImpliedReads)...) {
		if path := match.ShowPath(read.Path); strings.HasPrefix(path, "status.conditions[].") && path != conditionTypePath {
			return nil
		}
	}
	for _, comparison := range usage.Comparisons {
		for _, field := range comparison.Fields {
			if field.Root == "self" && match.ShowPath(field.Path) == conditionTypePath && !comparison.Negative {
				types = append(types, comparison.Values(a.Vars)...)
			}
		}
	}
	return slices.DeleteFunc(types, func(value any) bool { return match.TypeOf(value) != "string" })
}
